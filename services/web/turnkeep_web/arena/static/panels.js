// The panel for each phase of a match, as this viewer sees it: a headline, a body and controls.
// Every command names the state that its button was drawn for.

import { el, guestMark, hint, matchPath } from "../site/dom.js";
import { deadLink } from "../site/invitations.js";
import { action, goTo } from "../site/presses.js";
import { client, me } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { attempt } from "../site/toasts.js";
import { commandAt } from "../site/watching.js";
import { invitationLink } from "../site/widgets.js";
import { backToTournament } from "../tournaments/match-banner.js";
import { openingBuilder } from "./opening-builder.js";
import { planBuilder } from "./plan-builder.js";
import { keyForm } from "./recovery.js";
import { namesIn } from "./rules.js";
import { accept, enterMatch, reveal, sealingError, sealOpening } from "./sealing.js";

const HOW = { hp: "on HP", knockout: "by a knockout", forfeit: "by forfeit", resign: "by resignation" };
const NOT_WITHDRAWN = { stale_seq: "Not withdrawn: the challenge was accepted or changed before that arrived." };
const NOT_ACCEPTED = { stale_seq: "Not accepted: the challenge was taken or changed before that arrived." };

/** `turn` has `match`, `isLate`, `redraw`, and for the challenger `secret` and perhaps the round's `outcome`. */
export function panelFor(turn, rematch) {
  const { match, isLate } = turn;
  if (match.status === "ended") return ended(turn, rematch);
  if (match.status === "open" && match.tournament) return paired(turn);
  if (match.status === "open" && isLate) return { headline: "This challenge has expired", controls: backLink() };
  if (match.status === "open") return open(turn);
  if (isLate) return late(match);
  if (match.view.to_move !== me()?.id) return waiting(turn);
  return match.view.phase === "play" ? answering(match) : revealing(turn);
}

/** For a match that the visitor may not read. `afterwards` runs when they have tried to accept. */
export function invitationPanel(invitation, afterwards) {
  if (invitation.status !== "open") {
    const { headline, body } = deadLink(invitation, "/arena");
    return { headline, body: body[0], controls: body.slice(1) };
  }
  const headline = [nameOf(invitation.inviter), ` invites you, playing ${invitation.match.view.clans[0]}`];
  return { headline, ...accepting(invitation.match, afterwards) };
}

function accepting(match, afterwards) {
  const builder = openingBuilder(match.id);
  const take = async () => {
    const opening = builder.chosen();
    const player = await requirePlayer();
    // The challenger, who has opened their own link before signing in, is shown their challenge instead.
    if (player.id !== match.view.players[0]) await attempt(() => accept(match, opening), NOT_ACCEPTED);
    afterwards?.();
  };
  return { body: builder.element, controls: [action("Accept the challenge", take, "primary")] };
}

function open({ match, secret }) {
  const { id, seats, view } = match;
  if (seats[0].id === me()?.id) {
    const withdraw = () => attempt(() => commandAt(match, "resign").then(() => goTo("/arena")), NOT_WITHDRAWN);
    const body = [ownPlan(secret?.plan), !view.opponent && invitationLink(matchPath(id, "arena"))];
    return { headline: "Waiting for an opponent", body, controls: action("Withdraw", withdraw) };
  }
  if (view.opponent && view.opponent !== me()?.id)
    return {
      headline: "This challenge is for one player",
      body: hint("If that is you, sign in."),
      controls: backLink(),
    };
  const { body, controls } = accepting(match);
  const decline = view.opponent && action("Decline", () => commandAt(match, "decline"));
  return { headline: [nameOf(seats[0]), ` challenges you with ${view.clans[0]}`], body, controls: [controls, decline] };
}

/** Neither side is offered a way out, since withdrawing or declining would be a forfeit. */
function paired({ match, secret }) {
  const { id, seats, view, tournament } = match;
  const isSealed = view.phase !== "seal";
  if (!isSealed && seats[0].id === me()?.id) {
    const send = async (opening) => commandAt(match, "seal_opening", await sealOpening(opening));
    return { headline: "Your cards for this match", ...sealingForm(id, "Seal these cards", send) };
  }
  const waitingFor = isSealed
    ? "Waiting for the second player's cards"
    : ["Waiting for ", nameOf(seats[0]), " to seal"];
  if (view.opponent !== me()?.id) return { headline: waitingFor, body: ownPlan(secret?.plan, tournament) };
  const builder = openingBuilder(id);
  if (!isSealed) return { headline: waitingFor, body: [hint("You can lay your plan meanwhile."), builder.element] };
  return {
    headline: ["You play ", nameOf(seats[0]), `, who has ${view.clans[0]}`],
    body: builder.element,
    controls: action("Play with these cards", () => accept(match, builder.chosen()), "primary"),
  };
}

function sealingForm(place, label, send) {
  if (sealingError) return { body: el("p", { className: "warning" }, sealingError) };
  const builder = openingBuilder(place);
  return { body: builder.element, controls: action(label, () => send(builder.chosen()), "primary") };
}

function waiting({ match: { seats, view, tournament }, secret }) {
  const mover = seats[view.phase === "reveal" ? 0 : 1];
  const plan = secret?.plan ?? (seats[1].id === me()?.id && namesIn(view.plans.at(-1)[1]));
  const isWatching = !seats.some((seat) => seat.id === me()?.id);
  return {
    headline: [`Round ${view.round}: waiting for `, nameOf(mover)],
    body: isWatching ? hint("You are watching.") : ownPlan(plan, tournament),
  };
}

function answering(match) {
  const { id, view } = match;
  const builder = planBuilder(view.clans[1], namesIn(view.decks[1]), view.spent[1], `${id} ${view.round}`);
  const play = () => commandAt(match, "play", { plan: builder.chosen().join() });
  return {
    headline: `Your plan for round ${view.round}`,
    body: builder.element,
    controls: action("Play this plan", play, "primary"),
  };
}

function revealing({ match, secret, outcome, redraw }) {
  const { id, view } = match;
  if (sealingError) return { headline: "Your turn", body: el("p", { className: "warning" }, sealingError) };
  if (!secret) return { headline: "Your turn: enter your recovery key", controls: keyForm(match, redraw) };
  if (!outcome || outcome.result)
    return { headline: "Your plan is not revealed yet", controls: action("Try again", redraw, "primary") };
  const builder = planBuilder(
    view.clans[0],
    secret.deck,
    [...view.spent[0], ...secret.plan],
    `${id} ${view.round + 1}`,
  );
  return {
    headline: `Your plan for round ${view.round + 1}`,
    body: [builder.element, hint(`Your opponent sees round ${view.round} once you have sealed.`)],
    controls: action("Seal this plan", () => reveal(match, secret, builder.chosen()), "primary"),
  };
}

function late(match) {
  const { seats, view } = match;
  if (view.to_move === me()?.id) return { headline: "Your time has run out", controls: backLink() };
  const claim = action("Claim the forfeit", () => commandAt(match, "claim_forfeit"), "primary");
  const mover = seats.find((seat) => seat.id === view.to_move);
  return { headline: [nameOf(mover), " has run out of time"], controls: me() && claim };
}

function ended(turn, rematch) {
  const { seats, view, tournament } = turn.match;
  const back = tournament ? backToTournament(turn.match) : backLink();
  if (!view.result && tournament) return { headline: "This match was not played out", controls: back };
  if (!view.result)
    return { headline: seats[1] ? "Called off" : "This challenge was declined or withdrawn", controls: back };
  const winner = seats[view.result === "challenger" ? 0 : 1];
  const headline =
    view.result === "draw" ? "A draw" : [winner.id === me()?.id ? "You" : nameOf(winner), ` won ${HOW[view.reason]}`];
  const offer = rematch ? rematchPart(turn, rematch) : {};
  return { headline, body: offer.body, controls: [offer.controls, back] };
}

function rematchPart({ match, redraw }, rematch) {
  const isComposing = location.hash === "#rematch";
  const isTheirOffer = rematch.match?.status === "open" && !rematch.isMine;
  // An offer that arrives meanwhile leaves the form as it is, since asking then accepts it.
  if (rematch.match && !(isComposing && isTheirOffer)) {
    const label =
      rematch.match.status === "running"
        ? "Go to the rematch"
        : `${isTheirOffer ? "Answer the" : "See your"} rematch offer`;
    return { controls: el("a", { className: "button primary", href: rematch.path }, label) };
  }
  if (!rematch.mayOffer && !isTheirOffer) return {};
  if (!isComposing) {
    const compose = async () => {
      // In the address, so that a reload returns to the form.
      history.replaceState(null, "", "#rematch");
      await redraw();
      document.querySelector(".clans [aria-pressed=true]")?.focus();
    };
    return { controls: action("Rematch", compose, "primary") };
  }
  return sealingForm(`${match.id} rematch`, "Ask for the rematch", async (opening) => {
    const offered = await client.rematch(match.id, await sealOpening(opening));
    history.replaceState(null, "", location.pathname + location.search);
    await enterMatch(offered, opening);
  });
}

function ownPlan(plan, tournament) {
  if (!plan?.length) return null;
  const after = tournament ? "." : ". You may leave, and come back by a notice.";
  return el("p", {}, "Your plan: ", el("b", {}, plan.join(", ")), after);
}

function backLink() {
  return el("a", { href: "/arena" }, "Back to the arena");
}

function nameOf(player) {
  return el("span", {}, el("bdi", {}, player.name), guestMark(player));
}
