// The line above a tournament's match: the way back, who is about to forfeit, and what comes next for the player.

import { byId, el, matchPath, redraw } from "../site/dom.js";
import { me } from "../site/session.js";
import { clockTime } from "../site/watching.js";
import { followTournament } from "./following.js";
import { flagIfUnseen, goToGame, noteVisit } from "./next-game.js";
import { countdown, isLastRound, isOut, progress, timeLeft } from "./words.js";

const TICK_MS = 250;
// The result stays in view for this long, though the next game has begun.
const RESULT_MS = 2000;

let shown = null;
let state = null;
let stayUntilMs = 0;

/** `isAwaited` says whether the match waits for this player. It does nothing for a match that is in no tournament. */
export function showTournament(match, watch, isAwaited) {
  if (!match.tournament) return;
  if (shown && shown.match.status !== match.status) stayUntilMs = performance.now() + RESULT_MS;
  const isFirst = !shown;
  shown = { match, watch, isAwaited };
  if (isFirst) {
    if (match.seats.some((seat) => seat && seat.id === me()?.id) || isAwaited) flagIfUnseen(match);
    noteVisit(match.id);
    followTournament(match.tournament.id, (changed) => {
      state = changed;
    });
    setInterval(draw, TICK_MS);
  }
  draw();
}

export function backToTournament({ tournament }) {
  return el("a", { className: "button primary", href: `/t/${tournament.id}` }, "Back to the tournament");
}

function draw() {
  const { match } = shown;
  const next = state?.you?.match !== match.id && state?.you?.match;
  if (next && performance.now() > stayUntilMs) goToGame(next, match.game);
  const round = state && state.tournament.format !== "arena" ? `Round ${match.tournament.round} · ` : "";
  const name = el("bdi", {}, state?.tournament.name ?? "Tournament");
  const back = el("a", { href: `/t/${match.tournament.id}` }, "← ", round, name);
  const onward = next && el("a", { href: matchPath(next, match.game) }, "Go to my game");
  redraw(byId("event"), back, onward || deadline() || el("span", {}, afterwards()));
  byId("event").hidden = false;
}

function deadline() {
  const { match, watch, isAwaited } = shown;
  if (match.status === "ended" || !match.tournament.deadline_ms) return null;
  const left = timeLeft(match.tournament.deadline_ms - clockTime(watch).nowMs);
  const text = isAwaited ? `Play in ${left} or forfeit` : `Waiting for a move: ${left}`;
  return el("span", { role: "timer", className: isAwaited ? "urgent" : "" }, text);
}

function afterwards() {
  if (!state) return "";
  const { tournament, you } = state;
  const isOver = shown.match.status === "ended";
  if (tournament.status === "ended") return isOver ? progress(tournament) : "Over: this game scores nothing";
  if (isOver && you) {
    if (you.status === "removed" || isOut(state)) return "You are out";
    if (you.status !== "active") return "You are paused";
    if (isLastRound(tournament)) return "Waiting for the last games";
  }
  return countdown(tournament, clockTime(shown.watch).nowMs) || (isOver && you ? "Waiting for your next game" : "");
}
