// Takes a player to their next game, once: they may then go back to the standings and stay there.

import { el, matchPath } from "../site/dom.js";
import { client } from "../site/session.js";
import { readStored, writeStored } from "../site/storage.js";
import { flagTitle } from "../site/title.js";
import { retryDuringOutages, toast, whenVisible } from "../site/toasts.js";

const VISITED = "tournament.visited";
const KEPT_VISITS = 20;
const READY = "Your game is ready";
const MAX_SHOWN_MS = 600_000;
// Leaving these loses nothing that the player has typed or is playing.
const READING_PAGES = /^\/(t|t\/tournament-\w+|(p|ladders|board)\/.+)?$/;

const announced = new Set();
let isLeaving = false;
// The browser's Back button can restore this page as it was left.
addEventListener("pageshow", () => {
  isLeaving = false;
});

const visited = () => readStored(VISITED, "sessionStorage") ?? [];

export function noteVisit(match) {
  if (!visited().includes(match)) writeStored(VISITED, [match, ...visited()].slice(0, KEPT_VISITS), "sessionStorage");
}

/** A tournament's page opens a game even in a hidden tab, whose title must then say so. */
export function flagIfUnseen({ id, status }) {
  if (document.hidden && status !== "ended" && !visited().includes(id)) flagTitle(READY);
}

export function goToGame(match, game) {
  if (isLeaving || visited().includes(match)) return;
  isLeaving = true;
  location.assign(matchPath(match, game));
}

export function onRoundNotice(notice) {
  if (notice.match) announce(notice, () => READING_PAGES.test(location.pathname));
  else toast(el("a", { href: notice.path }, notice.text));
}

/** For a notice that came before this page loaded. The player has chosen the page, so they are not taken from it. */
export function recallRound(notice) {
  if (notice?.match && client.serverNowMs() - notice.at_ms < MAX_SHOWN_MS) announce(notice, () => false);
}

async function announce({ tournament: id, match, game, text }, mayLeave) {
  if (announced.has(match)) return;
  announced.add(match);
  const isNew = () => !visited().includes(match) && !location.pathname.endsWith(match);
  // A notice may be an old one, so the tournament is asked.
  const readIfDue = async () => {
    const tournament = isNew() && (await retryDuringOutages(() => client.tournaments.get(id)));
    return tournament?.you?.match === match && isNew() ? tournament : null;
  };
  let tournament = await readIfDue();
  if (!tournament) return;
  flagTitle(READY);
  // Otherwise every hidden tab would open the game.
  if (document.hidden) tournament = await whenVisible().then(readIfDue);
  if (!tournament) return;
  if (mayLeave() && !document.querySelector("dialog[open]")) return goToGame(match, game);
  const shownMs = Math.min(tournament.no_show_s * 1000, MAX_SHOWN_MS);
  toast(el("a", { href: matchPath(match, game) }, text), { shownMs });
}
