// The client's calls for ladders, ratings and seasons. index.d.ts describes each.

export const withRatingCalls = (Base) =>
  class extends Base {
    #transport;

    constructor(transport) {
      super(transport);
      this.#transport = transport;
    }

    ladders(game, page) {
      return this.#transport.items(["games", game, "ladders"], page);
    }

    ratings(playerId, page) {
      return this.#transport.items(["players", playerId, "ratings"], page);
    }

    pastRatings(playerId, page) {
      return this.#transport.items(["players", playerId, "seasons"], page);
    }

    seasons(ladder, page) {
      return this.#transport.items(["ladders", ladder, "seasons"], page);
    }

    ladder(ladder, page) {
      return this.#transport.items(["ladders", ladder], page);
    }

    standing(ladder, playerId, { season } = {}) {
      return this.#transport.get(["ladders", ladder, "players", playerId], { season });
    }

    ladderAround(ladder, playerId, { limit, season } = {}) {
      return this.#transport.items(["ladders", ladder, "players", playerId, "around"], { limit, season });
    }

    ratingHistory(ladder, playerId, page) {
      return this.#transport.items(["ladders", ladder, "players", playerId, "history"], page);
    }

    matchRatings(matchId) {
      return this.#transport.get(["matches", matchId, "ratings"]);
    }

    uncountedMatches(ladder, playerId, page) {
      return this.#transport.items(["ladders", ladder, "players", playerId, "uncounted"], page);
    }

    factions(ladder, page) {
      return this.#transport.items(["ladders", ladder, "factions"], page);
    }
  };
