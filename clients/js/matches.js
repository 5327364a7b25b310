// The client's calls for games, and for finding, playing and exporting their matches. index.d.ts describes each.

import { newCommandId } from "./commands.js";
import { Refused, unavailable } from "./refused.js";

const TICKET_WAIT_MS = 5000;
const EXPORT_POLL_MS = 250;

export const withMatchCalls = (Base) =>
  class extends Base {
    #transport;

    constructor(transport) {
      super(transport);
      this.#transport = transport;
    }

    describeGame(game) {
      return this.#transport.get(["games", game]);
    }

    rules(game) {
      return this.#transport.get(["games", game, "rules"]);
    }

    challenges(game, page) {
      return this.#transport.items(["games", game, "challenges"], page);
    }

    liveMatches(game, page) {
      return this.#transport.items(["games", game, "live"], page);
    }

    matchesOf(playerId, page) {
      return this.#transport.items(["players", playerId, "matches"], page);
    }

    createMatch(game, options, { commandId, versions } = {}) {
      return this.#transport.post(["matches"], { game, options, versions }, commandId ?? newCommandId());
    }

    async findMatch(game, options, { party, minRating, maxRating, versions, signal, onTicket } = {}) {
      signal?.throwIfAborted();
      const request = { game, options, party, min_rating: minRating, max_rating: maxRating, versions };
      const ticket = await this.#transport.post(["tickets"], request, newCommandId());
      onTicket?.(ticket.id);
      return this.#matchOf(ticket, signal);
    }

    async waitForMatch(ticketId, { signal } = {}) {
      return this.#matchOf(await this.#transport.get(["tickets", ticketId]), signal);
    }

    rematch(matchId, options) {
      return this.#transport.post(["matches", matchId, "rematch"], { options });
    }

    getRematch(matchId) {
      return this.#transport.get(["matches", matchId, "rematch"]);
    }

    invitation(matchId) {
      return this.#transport.get(["matches", matchId, "invitation"]);
    }

    getMatch(matchId, { at } = {}) {
      return this.#transport.get(["matches", matchId], { at });
    }

    export(matchId, name) {
      return this.#transport.text("GET", ["matches", matchId, name]);
    }

    async exportMatches(game, name, { timeoutMs = 300_000, partial = false } = {}) {
      const parts = ["exports", game, name];
      const untilMs = performance.now() + timeoutMs;
      let text = "";
      for (let offset = 0; offset !== null; ) {
        let job = await this.#transport.json("POST", parts, { query: { offset } });
        while (job.status !== "ready") {
          if (performance.now() > untilMs)
            throw unavailable("The export is not ready yet. Is `turnkeep jobs` running?");
          await new Promise((resolve) => setTimeout(resolve, EXPORT_POLL_MS));
          job = await this.#transport.get(parts);
        }
        const file = await this.#transport.text("GET", [...parts, "file"]);
        // Another device of the player's may have replaced this request with its own.
        if (job.offset === offset && JSON.stringify(await this.#transport.get(parts)) === JSON.stringify(job)) {
          if (job.left_out && !partial)
            throw new Refused("export_incomplete", `${job.left_out} of the matches could not be written.`);
          text += file;
          offset = job.next_offset;
        }
      }
      return text;
    }

    async command(matchId, name, params, options) {
      return this.#transport.connected().command(matchId, name, params, options);
    }

    async watch(matchId) {
      return this.#transport.connected().watch(matchId);
    }

    query(matchId, name, params) {
      return this.#transport.post(["matches", matchId, "queries", name], params ?? {});
    }

    async #matchOf(ticket, signal) {
      const parts = ["tickets", ticket.id];
      // The poll below then gets the outcome, which is a pairing if that came first.
      const cancel = () => this.#transport.json("DELETE", parts).catch(() => {});
      if (signal?.aborted) cancel();
      signal?.addEventListener("abort", cancel);
      try {
        while (ticket.status === "waiting") ticket = await this.#transport.get(parts, { wait_ms: TICKET_WAIT_MS });
      } finally {
        signal?.removeEventListener("abort", cancel);
      }
      if (ticket.status === "paired") return this.getMatch(ticket.match);
      signal?.throwIfAborted();
      throw new Refused("not_paired", `The ticket ended as ${ticket.status}.`);
    }
  };
