// What the page does with the server key, as a studio's back end would.

import { newCommandId } from "./client/commands.js";
import { Gateways } from "./client/gateways.js";
import { Http } from "./client/http.js";
import { Client } from "./client/index.js";
import { path } from "./client/transport.js";
import { requireSavedRules } from "./saves.js";

export const TIMEOUT_MS = 15_000;
const PAGE_ITEMS = 50;
const TOKEN_LIFE_MS = 24 * 3600 * 1000;
const NAMES = ["Ann", "Bob", "Cat", "Dev", "Eve", "Fay", "Gus", "Hal"];

const http = new Http(new Gateways(location.origin), TIMEOUT_MS);

export class Backend {
  #key = null;

  games() {
    return everyItem((query) => http.json("GET", "/v1/games", { query }), 0);
  }

  /** Each of `seats` may have a `bot` or `personal` options. With none, the game's refusal says how many it needs. */
  async createMatch(game, options, setup, seats) {
    await requireSavedRules();
    const create = async (chosen) => {
      const players = await Promise.all(chosen.map(({ bot }, seat) => bot ?? this.#player(seat)));
      const own = chosen.flatMap(({ personal }, seat) => (personal ? [[players[seat], personal]] : []));
      return this.#post(["matches"], { game, players, options, setup, personal: Object.fromEntries(own) });
    };
    if (seats.length > 0) return create(seats);
    try {
      return await create([{}, {}]);
    } catch (error) {
      if (error.code !== "wrong_player_count") throw error;
      return create(Array(Number(/\d+/.exec(error.detail)[0])).fill({}));
    }
  }

  async openLobby(game, options) {
    return this.as(await this.#player(0), (client) => client.createMatch(game, options));
  }

  /** The first made-up player who has no seat joins. */
  async join(match, params) {
    for (let number = 0; ; number++) {
      const player = await this.#player(number);
      if (match.seats.some((seated) => seated?.id === player)) continue;
      try {
        return await this.as(player, (client) => client.command(match.id, "join", params));
      } catch (error) {
        if (error.code !== "removed") throw error;
      }
    }
  }

  async as(playerId, act) {
    await requireSavedRules();
    const client = new Client(location.origin, { token: await this.tokenFor(playerId), patienceMs: TIMEOUT_MS });
    try {
      return await act(client);
    } finally {
      client.close();
    }
  }

  match(matchId, at) {
    return this.#get(["matches", matchId], { at });
  }

  logFrom(matchId, offset) {
    return everyItem((query) => this.#get(["matches", matchId, "log"], query), offset);
  }

  async command(matchId, name, params) {
    await requireSavedRules();
    return this.#post(["matches", matchId, "commands", name], params);
  }

  async tokenFor(playerId) {
    return (await this.#post(["players", playerId, "tokens"], { expires_in_ms: TOKEN_LIFE_MS })).token;
  }

  async #player(number) {
    const name = NAMES[number] ?? `Player ${number}`;
    return (await this.#post(["players"], { external_id: `playground-seat-${number}`, name })).id;
  }

  #get(parts, query) {
    return this.#call("GET", parts, { query });
  }

  #post(parts, body) {
    return this.#call("POST", parts, { body, key: newCommandId() });
  }

  async #call(method, parts, request) {
    const send = () => http.json(method, path(["server", ...parts]), { ...request, token: this.#key });
    try {
      if (this.#key) return await send();
    } catch (error) {
      // A server that makes its own key has a new one after a restart.
      if (error.code !== "invalid_token") throw error;
    }
    this.#key = (await http.json("POST", "/playground/key")).key;
    return send();
  }
}

async function everyItem(readPage, offset) {
  const items = [];
  while (true) {
    const page = await readPage({ offset: offset + items.length, limit: PAGE_ITEMS });
    items.push(...page.items);
    if (page.items.length < PAGE_ITEMS) return items;
  }
}
