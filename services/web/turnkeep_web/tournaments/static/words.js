// Text for a tournament's terms, its progress and its results.

import { el, guestMark, playerLink } from "../site/dom.js";

const FORMATS = { swiss: "Swiss", arena: "Arena", knockout: "Knockout" };
const VARIANTS = { chess960: "Chess960", "king-capture": "King capture" };
const ENDINGS = { finished: "Finished", cancelled: "Cancelled", no_pairing: "Finished early" };
const ORDINALS = new Intl.PluralRules("en", { type: "ordinal" });
const DAY_MS = 86_400_000;

export const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function ordinal(rank) {
  return rank + { one: "st", two: "nd", few: "rd", other: "th" }[ORDINALS.select(rank)];
}

export function points(value) {
  return String(+value.toFixed(2)).replace(/(^0)?\.5$/, "½");
}

export function duration(seconds) {
  if (seconds % 3600 === 0) return `${seconds / 3600} h`;
  return seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
}

export function timeLeft(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours ? `${hours} h ${minutes} min` : `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

export function describeTerms(tournament) {
  const { format, rounds, duration_s, best_of } = tournament;
  const length = { swiss: rounds && count(rounds, "round"), arena: duration_s && duration(duration_s) }[format];
  const parts = [...describeGame(tournament), FORMATS[format] ?? format, length, best_of > 1 && `best of ${best_of}`];
  return parts.filter(Boolean).join(" · ");
}

function describeGame({ game, options: { variant, clock, rated, fen } }) {
  if (game !== "chess") return [game === "arena" ? "Card arena" : game];
  return [VARIANTS[variant] ?? "Chess", clockText(clock), rated ? "rated" : "casual", fen && "from a set position"];
}

function clockText(clock) {
  if (!clock) return "no clock";
  if (clock.days) return `${count(clock.days, "day")} a move`;
  return `${+(clock.initial_s / 60).toFixed(2)}+${clock.increment_s ?? 0}`;
}

export function describeEntrants({ entrants, team_size }) {
  return count(entrants, team_size > 1 ? "team" : "player").replace(" ", "\u00a0");
}

export function progress({ status, format, round, rounds, starts_ms, end_reason }) {
  if (status === "ended") return ENDINGS[end_reason] ?? "Not played";
  if (status === "open") return starts_ms ? "Open for entry" : "Waiting for the organiser to start";
  if (format === "arena") return "Running";
  return round ? `Round ${round}${rounds ? ` of ${rounds}` : ""}` : "Pairing round 1";
}

/** What comes next by the clock, or "". */
export function countdown({ status, round, rounds, starts_ms, ends_ms, next_round_ms }, nowMs) {
  if (status === "open" && starts_ms) {
    if (starts_ms - nowMs > DAY_MS) return `Starts ${MOMENT.format(starts_ms)}`;
    return starts_ms > nowMs ? `Starts in ${timeLeft(starts_ms - nowMs)}` : "About to start";
  }
  if (status !== "running") return "";
  if (ends_ms) return ends_ms > nowMs ? `${timeLeft(ends_ms - nowMs)} left` : "Counting the last results";
  return next_round_ms > nowMs && round !== rounds ? `Next round in ${timeLeft(next_round_ms - nowMs)}` : "";
}

export function isLastRound({ round, rounds }) {
  return round === rounds;
}

/** In a knockout, `points` is the last round that was won, and the tie-break is below 1 once a series is lost. */
export function isOut({ tournament: { format, round }, you }) {
  if (format !== "knockout" || !you || you.match) return false;
  return you.points < round - 1 || (you.games > 0 && you.tiebreaks[0] < 1);
}

/** A side's result in a match, as a score sheet has it. Larger tables show places. */
export function resultOf({ status, entrants, places, forfeited }, side) {
  if (status !== "played") return "";
  if (entrants.length > 2) return forfeited.includes(side) ? "forfeit" : ordinal(places[side]);
  return points(shareOf({ places, forfeited }, side));
}

/** For a played match of two sides. */
export function shareOf({ places, forfeited }, side) {
  return forfeited.includes(side) ? 0 : (1 + Math.sign(places[1 - side] - places[side])) / 2;
}

export function describeResult(match) {
  const text = { playing: "Playing", void: "Void", uncounted: "Not counted" }[match.status];
  const results = match.entrants.map((_, side) => resultOf(match, side));
  return text ?? results.join(results.length > 2 ? ", " : "–");
}

export function nameOf(entrant) {
  return el("span", { className: "name" }, el("bdi", {}, entrant.name), guestMark(entrant));
}

export function namesOf(entrants) {
  return entrants.map((entrant, index) => [index ? " v " : "", nameOf(entrant)]);
}

export function linksTo(players) {
  return players.map((player, index) => [index ? ", " : "", playerLink(player)]);
}
