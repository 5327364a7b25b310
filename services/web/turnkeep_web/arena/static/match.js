// Follows a match, and keeps its page in step.

import { byId, div, el, fill, hint, setText, span } from "../site/dom.js";
import { followInvitation } from "../site/invitations.js";
import { MatchRatings } from "../site/match-ratings.js";
import { action, drawControls } from "../site/presses.js";
import { Rematch } from "../site/rematch.js";
import { client, me } from "../site/session.js";
import { setTitle } from "../site/title.js";
import { attempt, toast } from "../site/toasts.js";
import { clockTime, commandAt, keepWatching } from "../site/watching.js";
import { showTournament } from "../tournaments/match-banner.js";
import { invitationPanel, panelFor } from "./panels.js";
import { keyDisplay } from "./recovery.js";
import { rules } from "./rules.js";
import { preview, reveal, sealingError, secretOf } from "./sealing.js";
import { Stage } from "./stage.js";
import { keepWatched, watchedRound } from "./watched-rounds.js";
import { formatDuration, glossary, unspentCards } from "./widgets.js";

const TICK_MS = 500;

const root = byId("match");
const { id } = root.dataset;
const title = document.title;
const stage = new Stage();
const ratings = new MatchRatings(showRatings);
const headline = el("h2", { id: "headline", tabIndex: -1, "aria-live": "polite" });
const rated = el("span", { id: "rated" });
const clock = el("span", { role: "timer" });
const held = el("p", { id: "held", className: "quiet", role: "status", hidden: true });
const ratingNote = div("stack");
const body = div("card stack");
const controls = el("div", { className: "card row controls", tabIndex: -1 });
const resigning = el("div", { className: "stack", tabIndex: -1 });
const extras = div("stack");
const layout = div(
  "stack",
  div("card state", div("row spread", headline, span("row quiet", rated, clock)), held),
  div(
    "stack arena",
    div("stack", stage.element, ratingNote, body, controls),
    div("stack", stage.log, extras, resigning),
  ),
);

// The newest state, and what has been computed for it. `draw` stops early if a newer turn has arrived.
let turn = null;
let watch = null;
let drawnFor = null;
let invitation = null;
let rematch = null;
let hasWarnedOfCards = false;
let wasRunning = false;

function onChange(changed) {
  watch = changed;
  invitation?.stop();
  const { match } = watch;
  showTournament(match, watch, awaitedIn(match) === me()?.id);
  ratings.follow(match);
  // A reconnection repeats the match, and must not take away a form that is in use.
  const state = JSON.stringify([me()?.id, match]);
  if (state === drawnFor) return;
  drawnFor = state;
  if (match.view.ruleset_version === rules.version) return attempt(() => draw(match));
  if (!hasWarnedOfCards) toast("This match is played with other cards than this page knows.", { isError: true });
  hasWarnedOfCards = true;
}

/** A private challenge cannot be read until its seat is taken, nor a withdrawn one at all. */
function onHidden() {
  turn = drawnFor = null;
  invitation?.stop();
  invitation = followInvitation(id, (current) => {
    if (!layout.isConnected) fill(root, layout);
    stage.element.hidden = stage.log.hidden = true;
    fill(extras, current.status === "open" && glossary());
    fill(resigning);
    showRated(current.rated ?? null);
    showPanel(invitationPanel(current, watchAgain));
  });
}

function awaitedIn({ status, view }) {
  if (status !== "open") return view.to_move;
  return view.phase === "seal" ? view.players[0] : view.opponent;
}

async function draw(match) {
  const own = { match, isLate: isLate(match), redraw: () => attempt(() => draw(turn.match)) };
  turn = own;
  const { view } = match;
  if (view.box && !sealingError) own.secret = await attempt(() => secretOf(match));
  if (own.secret && view.phase === "reveal" && !own.isLate)
    own.outcome = await attempt(() => preview(match, own.secret));
  if (turn !== own) return;
  // The last reveal leaves nothing to choose. Another device may send it first.
  if (own.outcome?.result && (await attempt(() => reveal(match, own.secret, null).catch(unlessOvertaken)))) return;
  if (turn !== own) return;

  const rounds = roundsOf(own);
  if (!layout.isConnected) fill(root, layout);
  stage.element.hidden = stage.log.hidden = !match.seats[1];
  const hadFocus = [body, controls].some((part) => part.contains(document.activeElement));
  const shown = stage.show(match, rounds);
  if (rounds.length) showPanel({ headline: `Round ${rounds.length}` });
  const isSeated = view.players.includes(me()?.id);
  // A player who has scrolled down to their hand would be left in the log, below the last round and Rematch.
  if (isSeated && wasRunning && match.status === "ended") scrollTo(0, 0);
  wasRunning = match.status === "running";
  fill(extras, unspentCards(match, rounds, me()?.id), glossary(), own.secret && keyDisplay([own.secret.key]));
  const resign = () => confirm("Resign this match?") && commandAt(match, "resign");
  drawControls(resigning, isSeated && match.status === "running" && action("Resign", resign));
  setTitle(awaitedIn(match) === me()?.id ? `Your turn · ${title}` : title);
  showRatings();
  await shown;
  if (turn !== own) return;
  if (isSeated && match.places && !match.tournament)
    rematch ??= new Rematch(match, () => turn?.isShown && showPanel(panelFor(turn, rematch)));
  own.isShown = true;
  showPanel(panelFor(own, rematch));
  if (hadFocus) headline.focus({ preventScroll: true });
}

function unlessOvertaken(error) {
  if (!["stale_seq", "match_ended"].includes(error.code)) throw error;
  return true;
}

/** The match's rounds, and after them the one that the challenger has watched but not revealed. */
function roundsOf(own) {
  const { match, outcome, secret } = own;
  const { traces, plans } = match.view;
  const previewed = outcome && { trace: outcome.trace, plans: [secret.plan.join(), plans.at(-1)[1]] };
  if (previewed) keepWatched(match, previewed);
  own.unrevealed = previewed ?? watchedRound(match);
  return traces.map((trace, index) => ({ trace, plans: plans[index] })).concat(own.unrevealed ?? []);
}

function showPanel(content) {
  fill(headline, content.headline);
  fill(body, content.body);
  drawControls(controls, content.controls);
  showClock();
}

function showRatings() {
  if (!turn) return;
  showRated(ratings.isRated);
  stage.showRatings([0, 1].map((side) => ratings.label(side)));
  const note = ratings.note(turn.match.view.players.indexOf(me()?.id));
  fill(ratingNote, note, turn.match.status === "ended" && turn.unrevealed && hint(unrevealedNote(turn.match)));
}

function unrevealedNote({ view }) {
  return `The match ended before you revealed round ${view.traces.length + 1}, so only you see it, and it did not count.`;
}

function showRated(isRated) {
  setText(rated, isRated === null ? "" : isRated ? "Rated" : "Unrated");
}

/** A challenge expires at a fixed time, whatever happens to the clocks. */
function timeOf({ status }) {
  return status === "open" ? { nowMs: client.serverNowMs(), why: "" } : clockTime(watch);
}

function isLate(match) {
  return match.view.deadline_ms !== null && timeOf(match).nowMs > match.view.deadline_ms;
}

function showClock() {
  const isRunning = turn && turn.match.status !== "ended" && !turn.isLate;
  // A tournament's deadline comes sooner, and its own line shows it.
  clock.hidden = !isRunning || Boolean(turn.match.tournament?.deadline_ms);
  const { nowMs, why } = timeOf(turn?.match ?? {});
  clock.textContent = isRunning ? `${formatDuration(turn.match.view.deadline_ms - nowMs)} left` : "";
  const text = isRunning ? why : "";
  setText(held, text);
  held.hidden = !text;
}

// A deadline passes without a frame.
setInterval(() => {
  if (turn && turn.isLate !== isLate(turn.match)) turn.redraw();
  showClock();
}, TICK_MS);
const watchAgain = keepWatching(id, onChange, onHidden);
