// The client's calls for the documents that a game keeps for each player. index.d.ts describes each.

import { newCommandId } from "./commands.js";

export const withPlayerDataCalls = (Base) =>
  class extends Base {
    #transport;

    constructor(transport) {
      super(transport);
      this.#transport = transport;
    }

    playerData(game, playerId) {
      return this.#transport.items(["players", playerId, "data", game]);
    }

    getDocument(game, playerId, document) {
      return this.#transport.get(["players", playerId, "data", game, document]);
    }

    putDocument(game, playerId, document, value, { ifVersion } = {}) {
      const request = { body: { value, if_version: ifVersion }, key: newCommandId() };
      return this.#transport.json("PUT", ["players", playerId, "data", game, document], request);
    }
  };
