// The player's unfinished games however old, those that need them first, and then their latest results.

import { byId, div, span } from "../site/dom.js";
import { drawList, throttled } from "../site/live-list.js";
import { onNotice } from "../site/notices.js";
import { client } from "../site/session.js";
import { entry } from "./entry.js";
import { statusFor } from "./summary.js";
import { withdrawButton } from "./withdraw.js";

// Finished games fill the list up to this length.
const SHOWN = 8;
const PAGE = 50;
// A match with a running clock sends no notice when the turn changes, so the list is also polled.
const READ_EVERY_MS = 10_000;

export function showMine(player) {
  const refresh = throttled(async () => {
    const matches = await matchesFor(player.id);
    const ranked = matches.map((match) => ({ match, ...statusFor(match, player.id) })).sort((a, b) => a.rank - b.rank);
    const shown = ranked.filter(({ rank }, index) => rank < 3 || index < SHOWN);
    const rows = shown.map(({ match, rank, text }) => {
      const status = span(rank ? "quiet" : "badge", text);
      const withdraw = withdrawButton(match, player.id, refresh);
      return entry(match, withdraw ? div("waiting", status, withdraw) : status);
    });
    byId("mine").hidden = !rows.length;
    drawList(document.querySelector("#mine ul"), rows, "");
  });
  onNotice(refresh);
  setInterval(() => document.hidden || refresh(), READ_EVERY_MS);
  refresh();
}

async function matchesFor(playerId) {
  const lists = await Promise.all([challengesToMe(), client.matchesOf(playerId, { limit: PAGE })]);
  if (lists[1].length === PAGE) lists.push(await allWith(playerId, "running"), await allWith(playerId, "open"));
  const latest = new Map();
  for (const match of lists.flat()) if (match.seq >= (latest.get(match.id)?.seq ?? 0)) latest.set(match.id, match);
  return [...latest.values()];
}

async function allWith(playerId, status) {
  const matches = [];
  // A page is short if one of its matches has just ended, so only an empty one is the last.
  for (let offset = 0; ; offset += PAGE) {
    const page = await client.matchesOf(playerId, { status, offset, limit: PAGE });
    if (!page.length) return matches;
    matches.push(...page);
  }
}

async function challengesToMe() {
  const notices = [];
  for (let offset = 0; notices.length === offset; offset += PAGE) {
    notices.push(...(await client.notices({ offset, limit: PAGE })));
  }
  const over = new Set(notices.filter(({ kind }) => kind !== "challenge").map(({ match }) => match));
  const waiting = notices.filter(
    ({ match, deadline_ms }) => !over.has(match) && (deadline_ms ?? Infinity) > client.serverNowMs(),
  );
  const matches = await Promise.all(
    waiting.slice(0, SHOWN).map(({ match }) => client.getMatch(match).catch(() => null)),
  );
  return matches.filter((match) => match?.status === "open");
}
