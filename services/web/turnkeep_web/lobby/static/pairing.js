// Quick pairing: one press starts looking for an opponent, and another stops. A change of terms starts a new search.

import { byId } from "../site/dom.js";
import { goTo } from "../site/presses.js";
import { findMatch, interruptedSearch } from "../site/search.js";
import { requirePlayer } from "../site/sign-in.js";
import { readStored, writeStored } from "../site/storage.js";
import { attempt, toastOnNextPage } from "../site/toasts.js";

const RATED = "pairing.rated";
const WORDS = { unavailable: "The search has stopped, because the server is not answering." };

const status = byId("seeking");
const rated = byId("rated");
const choices = [...document.querySelectorAll("#pairing button")];

// What the player has asked for, and the search that the server knows of. They differ until it has confirmed a change.
let wanted = null;
let search = null;
let searching = null;

/** Resolves once the search has ended, to whether it was paired first. */
export function stopSearch() {
  return want(null);
}

function want(choice) {
  wanted = choice && { choice, isRated: rated.checked };
  if (search) search.stop.abort();
  else searching = searchWhileWanted();
  draw();
  return searching;
}

async function searchWhileWanted() {
  let match;
  while (wanted) {
    search = { terms: wanted, stop: new AbortController() };
    draw();
    match = await attempt(() => find(search), WORDS);
    const wasChanged = wanted !== search.terms;
    if (match) await enter(match, wasChanged);
    if (match || !wasChanged) wanted = null;
  }
  search = null;
  draw();
  return Boolean(match);
}

function find({ terms: { choice, isRated }, stop }) {
  const clock = { initial_s: Number(choice.dataset.initial), increment_s: Number(choice.dataset.increment) };
  const terms = { index: choices.indexOf(choice), isRated };
  return findMatch("chess", { clock, rated: isRated, lobby: false }, { terms, signal: stop.signal });
}

async function enter(match, wasChanged) {
  if (wasChanged) {
    toastOnNextPage(`You were paired before the search could be stopped, so this is ${describe(search.terms)}.`);
  }
  search.isPaired = true;
  draw();
  await goTo(`/m/${match.id}`);
}

function describe({ choice, isRated }) {
  return `a ${isRated ? "rated" : "casual"} ${choice.querySelector("b").textContent} game`;
}

function statusText() {
  if (!search) return `Choose a time control for a ${rated.checked ? "rated" : "casual"} game near your rating.`;
  if (search.isPaired) return "An opponent is found. Opening the game…";
  if (search.terms !== wanted) return `Stopping the search for ${describe(search.terms)}…`;
  return `Looking for an opponent for ${describe(wanted)}. Press it again to stop.`;
}

function draw() {
  for (const choice of choices) choice.ariaPressed = String(choice === wanted?.choice);
  status.textContent = statusText();
}

for (const choice of choices) {
  choice.onclick = async ({ detail }) => {
    // The second click of a double click would stop the search.
    if (detail <= 1 && (await attempt(requirePlayer))) want(wanted?.choice === choice ? null : choice);
  };
}
const resumed = interruptedSearch("chess")?.terms;
rated.checked = resumed?.isRated ?? readStored(RATED) ?? rated.checked;
rated.onchange = () => {
  writeStored(RATED, rated.checked);
  want(wanted?.choice ?? null);
};
addEventListener("pagehide", stopSearch);
want(choices[resumed?.index] ?? null);
