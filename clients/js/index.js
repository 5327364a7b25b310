export { Client } from "./client.js";
export { Refused } from "./refused.js";
