// What all of the client's calls share: the token, HTTP requests and the socket.

import { Connection } from "./connection.js";
import { Gateways } from "./gateways.js";
import { Http } from "./http.js";
import { Listeners } from "./observable.js";
import { Refused } from "./refused.js";
import { Tokens } from "./tokens.js";

export class Transport {
  #token;
  #patienceMs;
  #traceparent;
  #gateways;
  #connection = null;
  #state = "disconnected";
  #stateListeners = new Listeners();
  #clockOffsetMs = 0;
  #closed = null;

  constructor(urls, token, patienceMs, traceparent) {
    if (!(patienceMs > 0)) throw new RangeError(`patienceMs must be above 0, and is ${patienceMs}.`);
    this.#token = typeof token === "function" ? new Tokens(token) : token;
    this.#patienceMs = patienceMs;
    this.#traceparent = traceparent;
    this.#gateways = new Gateways(urls);
    this.http = new Http(this.#gateways, patienceMs, traceparent);
  }

  get token() {
    return this.#token instanceof Tokens ? this.#token.latest : this.#token;
  }

  /** A token, a source of tokens, or null. */
  get credential() {
    return this.#token;
  }

  get connectionState() {
    return this.#state;
  }

  onConnectionState(listener) {
    return this.#stateListeners.add(listener);
  }

  serverNowMs() {
    return Math.round(Date.now() + this.#clockOffsetMs);
  }

  close() {
    this.#closed ??= new Refused("closed", "This client has been closed.");
    this.http.close(this.#closed);
    this.#connection?.fail(this.#closed);
    if (this.#token instanceof Tokens) this.#token.close(this.#closed);
  }

  connected() {
    if (this.#closed) throw this.#closed;
    // A ban may have ended since it closed the socket.
    if (this.#connection && !this.#connection.isBanned) return this.#connection;
    const observer = {
      onState: (state) => this.#setState(state),
      serverNowMs: () => this.serverNowMs(),
      onTime: (serverMs) => {
        this.#clockOffsetMs = serverMs - Date.now();
      },
    };
    const connection = new Connection(this.#gateways, this.#token, this.#patienceMs, observer, this.#traceparent);
    this.#connection = connection;
    this.#setState("connecting");
    return connection;
  }

  #setState(state) {
    if (state === this.#state) return;
    this.#state = state;
    this.#stateListeners.emit(state);
  }

  setToken(token) {
    const [connection, earlier] = [this.#connection, this.#token];
    const closed = new Refused("closed", "The client has signed in or out since.");
    this.#token = token;
    this.#connection = null;
    connection?.fail(closed);
    if (earlier instanceof Tokens) earlier.close(closed);
  }

  async json(method, parts, request) {
    return this.http.json(method, path(parts), { token: this.#token, ...request });
  }

  async text(method, parts) {
    return this.http.text(method, path(parts), { token: this.#token });
  }

  get(parts, query) {
    return this.json("GET", parts, { query });
  }

  post(parts, body, key) {
    return this.json("POST", parts, { body, key });
  }

  async items(parts, { offset, limit, season, status } = {}) {
    return (await this.get(parts, { offset, limit, season, status })).items;
  }
}

export function path(parts) {
  return `/v1/${parts.map(String).map(segment).join("/")}`;
}

function segment(part) {
  // Each would lead to another route: fetch resolves dots, and the gateway decodes a slash before it routes.
  if (["", ".", ".."].includes(part) || part.includes("/"))
    throw new Refused("invalid_request", `"${part}" is not an id or a name.`, { status: 422 });
  return encodeURIComponent(part);
}
