// The client's calls for parties. index.d.ts describes each.

import { newCommandId } from "./commands.js";
import { path } from "./transport.js";

export class Parties {
  #http;
  #token;
  #follow;

  /** `token()` gives the player's current token, and `follow(address)` follows an inbox on the socket. */
  constructor(http, token, follow) {
    this.#http = http;
    this.#token = token;
    this.#follow = follow;
  }

  create({ maxSize } = {}) {
    return this.#request("POST", [], { max_size: maxSize });
  }

  async mine() {
    return (await this.#request("GET", [])).items[0] ?? null;
  }

  get(partyId) {
    return this.#request("GET", [partyId]);
  }

  join(partyId) {
    return this.#request("POST", [partyId, "join"]);
  }

  async leave(partyId) {
    await this.#http.text("POST", path(["parties", partyId, "leave"]), { token: this.#token(), key: newCommandId() });
  }

  invite(partyId, player) {
    return this.#request("POST", [partyId, "invite"], { player });
  }

  remove(partyId, player) {
    return this.#request("POST", [partyId, "remove"], { player });
  }

  promote(partyId, player) {
    return this.#request("POST", [partyId, "promote"], { player });
  }

  choose(partyId, game, options) {
    return this.#request("PUT", [partyId, "options", game], { options });
  }

  say(partyId, text) {
    return this.#request("POST", [partyId, "chat"], { text });
  }

  async follow(partyId) {
    return this.#follow({ party: partyId });
  }

  async #request(method, parts, body) {
    const key = method === "GET" ? undefined : newCommandId();
    return this.#http.json(method, path(["parties", ...parts]), { token: this.#token(), body, key });
  }
}
