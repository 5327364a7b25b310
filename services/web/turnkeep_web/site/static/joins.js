// Tells a player, by a toast and the tab's title, that a game which they were waiting for has its opponent.

import { onRoundNotice } from "../tournaments/next-game.js";
import { el, matchPath } from "./dom.js";
import { client, me } from "./session.js";
import { flagTitle } from "./title.js";
import { toast } from "./toasts.js";

const SHOWN_MS = 30_000;
const POLL_EVERY_MS = 5000;
// As long as a game with a clock of minutes stays posted.
const POLL_FOR_MS = 3_600_000;
const READ = 20;

const announced = new Set();

export function announceJoin(match) {
  const others = match.seats.filter((seat) => seat && seat.id !== me()?.id);
  // A tournament tells of its own games, and a house bot joins at once.
  const isExpected = match.tournament || others.every(({ id }) => id.startsWith("housebot"));
  if (match.status !== "running" || isExpected || announced.has(match.id)) return;
  announced.add(match.id);
  const name = el("bdi", {}, others.map((seat) => seat.name).join(", "));
  const isMine = match.seats[0]?.id === me()?.id;
  const forTwo = isMine ? [name, " has joined your game."] : ["Your game against ", name, " has started."];
  const text = match.seats.length > 2 ? `Your match of ${match.game} has started.` : forTwo;
  if (location.pathname.endsWith(match.id)) toast(el("span", {}, text));
  else toast(el("a", { href: matchPath(match.id, match.game) }, text), { shownMs: SHOWN_MS });
  flagTitle("Opponent found");
}

/** The notice may be an old one, so the match is read. A match's own page hears of it from its watch. */
export async function onStartedNotice({ match: id }) {
  if (location.pathname.endsWith(id)) return;
  const match = await client.getMatch(id).catch(() => null);
  if (match) announceJoin(match);
}

/**
 * A hidden tab follows no notices, so that they are pushed instead.
 * It reads them while a posted game waits, or if one of the player's tournaments has not ended.
 */
export async function pollWhileHidden(afterId) {
  const matches = await client.matchesOf(me().id, { limit: READ }).catch(() => []);
  const waiting = new Set(matches.filter(({ status }) => status === "open").map(({ id }) => id));
  const tournaments = await client.tournaments.ofPlayer(me().id, { limit: READ }).catch(() => []);
  const isInTournament = tournaments.some(({ status }) => status !== "ended");
  const untilMs = Date.now() + POLL_FOR_MS;
  while (document.hidden && Date.now() < untilMs) {
    for (const notice of await client.notices({ limit: READ }).catch(() => [])) {
      if (notice.id <= afterId) continue;
      waiting.delete(notice.match);
      if (notice.kind === "started" && !announced.has(notice.match)) onStartedNotice(notice);
      if (notice.kind === "round" && notice.match) onRoundNotice(notice);
    }
    if (!waiting.size && !isInTournament) return;
    await new Promise((resolve) => setTimeout(resolve, POLL_EVERY_MS));
  }
}
