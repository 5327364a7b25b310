// The client's calls for blocks, chat, reports and notices. index.d.ts describes each.

import { newCommandId } from "./commands.js";

export const withSocialCalls = (Base) =>
  class extends Base {
    #transport;

    constructor(transport) {
      super(transport);
      this.#transport = transport;
    }

    async block(playerId) {
      await this.#transport.text("PUT", ["blocks", playerId]);
    }

    async unblock(playerId) {
      await this.#transport.text("DELETE", ["blocks", playerId]);
    }

    blocks(page) {
      return this.#transport.items(["blocks"], page);
    }

    say(matchId, text, { room } = {}) {
      return this.#transport.post(["matches", matchId, "chat"], { text, room }, newCommandId());
    }

    async followChat(matchId, { room = "players", after = 0 } = {}) {
      return this.#transport.connected().follow({ chat: matchId, room }, after);
    }

    report({ player, match, party, room, line, reason, comment }) {
      return this.#transport.post(["reports"], { player, match, party, room, line, reason, comment }, newCommandId());
    }

    notices({ board, ...page } = {}) {
      return this.#transport.items(board ? ["games", board, "notices"] : ["notices"], page);
    }

    async follow({ board = null, after = null } = {}) {
      return this.#transport.connected().follow({ board }, after);
    }
  };
