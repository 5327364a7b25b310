// The client's calls for what the player is notified of while away. index.d.ts describes each.

import { path } from "./transport.js";

const BASE = "/v1/notifications";

export class Notifications {
  #http;
  #token;

  constructor(http, token) {
    this.#http = http;
    this.#token = token;
  }

  get() {
    return this.#http.json("GET", BASE, { token: this.#token() });
  }

  choose(settings) {
    return this.#http.json("PUT", `${BASE}/settings`, { token: this.#token(), body: settings });
  }

  subscribe(subscription) {
    const { endpoint, keys } = subscription.toJSON?.() ?? subscription;
    return this.#http.json("POST", `${BASE}/push`, { token: this.#token(), body: { endpoint, keys } });
  }

  async subscriptions() {
    return (await this.#http.json("GET", `${BASE}/push`, { token: this.#token() })).items;
  }

  async unsubscribe(subscriptionId) {
    await this.#http.text("DELETE", path(["notifications", "push", subscriptionId]), { token: this.#token() });
  }
}
