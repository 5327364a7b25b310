// The arena's lobby: starting a match, and the open challenges.

import { button, byId, div, el, fill, matchPath, span } from "../site/dom.js";
import { challengesOf, drawList, followBoards } from "../site/live-list.js";
import { goTo } from "../site/presses.js";
import { findMatch, interruptedSearch } from "../site/search.js";
import { client, me, withPlayer } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { attempt, toastOnNextPage } from "../site/toasts.js";
import { action } from "../site/widgets.js";
import { storedKeys } from "./keyring.js";
import { openingBuilder } from "./opening-builder.js";
import { keyDisplay } from "./recovery.js";
import { enterMatch, sealingError, sealOpening } from "./sealing.js";
import { glossary } from "./widgets.js";

const RATED = "The house bot is unrated. The rest are rated.";
const PAIRED_FIRST = "You were paired before the search could be stopped, so this is a rated match.";
const WORDS = { unavailable: "The search has stopped, because the server is not answering." };

function startButtons(builder) {
  const status = el("p", { className: "quiet", role: "status" }, RATED);
  const pairing = button("Quick pairing", toggleSeeking, { ariaPressed: "false" });
  // Its `isPaired` resolves when the server has ended it, which may be well after the player has asked for that.
  let search = null;
  let isCreating = false;

  function draw() {
    const isStopping = search?.stop.signal.aborted;
    pairing.ariaPressed = String(Boolean(search) && !isStopping);
    builder.element.inert = isCreating || Boolean(search);
    if (!search) status.textContent = RATED;
    else
      status.textContent = isStopping ? "Stopping the search…" : "Looking for a rated match. Press it again to stop.";
  }

  function stopSearch() {
    search?.stop.abort();
    draw();
    return search?.isPaired;
  }

  function toggleSeeking({ detail: clicks }) {
    if (clicks > 1 || isCreating) return;
    if (search) stopSearch();
    else attempt(seek);
  }

  async function challenge(options) {
    // One plan opens one match, however slow the first press is.
    if (isCreating) return;
    const opening = builder.chosen();
    isCreating = true;
    try {
      if (await stopSearch()) return;
      await requirePlayer();
      await enterMatch(await client.createMatch("arena", { ...(await sealOpening(opening)), ...options }), opening);
    } finally {
      isCreating = false;
      draw();
    }
  }

  async function seek() {
    const opening = builder.chosen();
    await requirePlayer();
    const stop = new AbortController();
    search = { stop, isPaired: attempt(() => find(opening, stop.signal), WORDS) };
    draw();
    await search.isPaired;
    search = null;
    draw();
  }

  addEventListener("pagehide", stopSearch);
  if (interruptedSearch("arena")) attempt(seek);
  const playBot = async () => challenge({ opponent: (await client.describeGame("arena")).bots[0].id });
  const buttons = [
    action("Play the house bot", playBot, "primary"),
    pairing,
    action("Invite by link", () => challenge({ private: true })),
    action("Post a challenge", () => challenge({})),
  ];
  return div("card controls", div("ways", buttons), status);
}

async function find(opening, signal) {
  const match = await findMatch("arena", await sealOpening(opening), { signal });
  if (signal.aborted) toastOnNextPage(PAIRED_FIRST);
  // If the accepting fails, the match is still theirs, and its page offers that again.
  await enterMatch(match, opening).catch(() => goTo(matchPath(match.id, "arena")));
  return true;
}

async function showOpen() {
  const open = await challengesOf("arena", isForMe);
  drawList(byId("open"), open.map(entry), "Nobody is waiting.");
}

/** A tournament takes its players to their matches itself. */
function isForMe({ view, tournament }) {
  return !tournament && (!view.opponent || view.opponent === me()?.id);
}

function entry({ id, seats: [challenger], view }) {
  const who = el("span", {}, el("bdi", {}, challenger.name), " ", span("quiet", `${view.clans[0]}, rated`));
  const link = el("a", { className: "button", href: `/m/${id}` }, challenger.id === me()?.id ? "View" : "Accept");
  return el("li", { className: "row spread" }, who, link);
}

const start = byId("start");
const builder = openingBuilder("lobby");
if (sealingError) fill(start, el("p", { className: "warning" }, sealingError), builder.element);
else {
  fill(start, builder.element);
  start.after(startButtons(builder));
}
start.hidden = false;
// Beside the form there is room for the rules. Above it, they open on request.
byId("how").open = matchMedia("(width >= 56rem)").matches;
byId("keys").before(glossary());
withPlayer(() => {
  followBoards(["arena"], showOpen);
  fill(byId("keys"), storedKeys().length > 0 && keyDisplay(storedKeys()));
});
