// The running matches, and the search for a player and theirs.

import { byId, div, el, fill, hint, redraw, setText, span } from "../site/dom.js";
import { keep, recalled } from "./address.js";
import { request } from "./api.js";
import { withBan } from "./chosen-player.js";
import { matchButton } from "./match.js";
import { drawTable, Pager, timeOf } from "./tables.js";

const pages = new Pager("live-back", "live-forward", 10);
const SHOWN_PLAYERS = 50;

let lastSearch = 0;

byId("search").onsubmit = () => search(byId("search-text").value.trim());

export async function refreshLive() {
  const { items, size, is_whole } = await pages.fetch("live");
  const lacking = is_whole ? "" : " Any that release 0.1 began are not listed yet.";
  setText(byId("live-size"), `${size} running, newest first.${lacking}`);
  const rows = items.map((match) => [
    [matchButton(match.id), div("quiet", kindOf(match))],
    match.players.map((player) => div("", withBan(player))),
    timeOf(match.changed_ms),
  ]);
  drawTable("live", rows, "No match is running.");
}

export function resumeSearch() {
  byId("search-text").value = recalled("player") ?? "";
  return search(byId("search-text").value);
}

async function search(text) {
  const thisSearch = ++lastSearch;
  keep({ player: text });
  fill(byId("found"), text && hint("Searching…"));
  if (!text) return;
  let found = { players: [], hasMore: false };
  let query = { q: text };
  while (query) {
    const part = await request("GET", "players", query).catch((error) => ({ error }));
    if (thisSearch !== lastSearch) return;
    if (!part.error) found = merged(found, part);
    query = part.next_before_ms ? { q: text, before_ms: part.next_before_ms } : null;
    const list = found.players.length > 0 && el("ul", { className: "rows" }, found.players.map(result));
    redraw(byId("found"), el("div", {}, list), remarks(found, part));
  }
}

/** The shortest names come first, as in each part, so a whole name in an old match is not crowded out. */
function merged({ players, hasMore }, { items, size }) {
  const all = [...new Map([...players, ...items].map((player) => [player.id, player])).values()];
  all.sort((one, other) => other.exact - one.exact || one.name.length - other.name.length);
  return { players: all.slice(0, SHOWN_PLAYERS), hasMore: hasMore || Math.max(size, all.length) > SHOWN_PLAYERS };
}

function remarks({ players, hasMore }, { error, next_before_ms, is_whole }) {
  if (error) return el("p", { className: "error" }, `The search did not finish. ${error.message}`);
  if (next_before_ms) return hint("Searching older matches…");
  return [
    players.length === 0 && hint("No account has this name or id, and nobody in a listed match has such a name."),
    hasMore && hint("There are more. Type more of the name."),
    !is_whole && hint("Matches that release 0.1 began are not listed yet."),
  ];
}

function result(player) {
  const line = (match) => {
    const others = match.players.filter(({ id }) => id !== player.id).map(({ name }) => [", ", el("bdi", {}, name)]);
    return div("", matchButton(match.id), " ", span("quiet", kindOf(match), others));
  };
  const matches = player.running.length > 0 ? player.running.map(line) : div("quiet", "In no running match.");
  return el("li", {}, withBan(player), matches);
}

function kindOf(match) {
  return match.private ? `${match.game}, private` : match.game;
}
