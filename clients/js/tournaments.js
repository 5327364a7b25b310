// The client's calls for tournaments. index.d.ts describes each.

import { newCommandId } from "./commands.js";
import { path } from "./transport.js";

// Few enough for one request's time limit.
const EXPORTED_AT_ONCE = 100;

export class Tournaments {
  #http;
  #token;
  #follow;

  /** `token()` gives the player's current token, and `follow(address)` follows an inbox on the socket. */
  constructor(http, token, follow) {
    this.#http = http;
    this.#token = token;
    this.#follow = follow;
  }

  create(terms, { commandId } = {}) {
    return this.#post([], terms, commandId);
  }

  async list({ status, game, offset, limit } = {}) {
    return (await this.#get([], { status, game, offset, limit })).items;
  }

  async ofPlayer(playerId, { offset, limit } = {}) {
    const request = { token: this.#token(), query: { offset, limit } };
    return (await this.#http.json("GET", path(["players", playerId, "tournaments"]), request)).items;
  }

  get(id) {
    return this.#get([id]);
  }

  join(id, { options, party } = {}) {
    return this.#post([id, "join"], { options, party });
  }

  leave(id, { ifOpen } = {}) {
    return this.#post([id, "leave"], { if_open: ifOpen });
  }

  start(id) {
    return this.#post([id, "start"]);
  }

  cancel(id) {
    return this.#post([id, "cancel"]);
  }

  invite(id, players) {
    return this.#post([id, "invite"], { players });
  }

  remove(id, entrant) {
    return this.#post([id, "remove"], { entrant });
  }

  correct(id, number, places, { revision } = {}) {
    return this.#post([id, "correct"], { number, places, revision });
  }

  async standings(id, { offset, limit } = {}) {
    return (await this.#get([id, "standings"], { offset, limit })).items;
  }

  standing(id, playerId) {
    return this.#get([id, "standings", playerId]);
  }

  matches(id, { round, status, offset, limit } = {}) {
    return this.#get([id, "matches"], { round, status, offset, limit });
  }

  async log(id, { offset, limit } = {}) {
    return (await this.#get([id, "log"], { offset, limit })).items;
  }

  async export(id, name, { round } = {}) {
    const part = (query) => this.#http.text("GET", path(["tournaments", id, name]), { token: this.#token(), query });
    if (name === "trf") return part();
    const { pairings } = await this.get(id);
    let text = "";
    for (let offset = 0; offset <= pairings; offset += EXPORTED_AT_ONCE) {
      text += await part({ round, offset, limit: EXPORTED_AT_ONCE });
    }
    return text;
  }

  async follow(id) {
    return this.#follow({ tournament: id });
  }

  async #get(parts, query) {
    return this.#http.json("GET", path(["tournaments", ...parts]), { token: this.#token(), query });
  }

  async #post(parts, body, key) {
    const request = { token: this.#token(), body, key: key ?? newCommandId() };
    return this.#http.json("POST", path(["tournaments", ...parts]), request);
  }
}
