// The player's own part in a tournament: where they stand, and entering, pausing and returning.

import { Refused } from "../client/index.js";
import { byId, hint, matchPath, setText } from "../site/dom.js";
import { client, me } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { buttonRow, confirmThen } from "./controls.js";
import { isLastRound, isOut, ordinal } from "./words.js";

/** Returns the function that draws. */
export function entryControls(id, takeAnswer) {
  const drawButtons = buttonRow(byId("controls"));
  const leave = async () => takeAnswer(await client.tournaments.leave(id));
  const withdraw = async () => takeAnswer(await client.tournaments.leave(id, { ifOpen: true }));

  async function join({ team_size }) {
    await requirePlayer();
    const party = team_size > 1 ? await client.parties.mine() : undefined;
    if (party === null) throw new Refused("no_party", `Form a party of ${team_size} in the game, and then enter.`);
    takeAnswer(await client.tournaments.join(id, { party: party?.id }));
  }

  function choices({ tournament, you }) {
    const { status, format, creator, starts_ms } = tournament;
    const enter = (label, className) => ({ label, className, run: () => join(tournament) });
    const start = async () => takeAnswer(await client.tournaments.start(id));
    const mayStart = status === "open" && !starts_ms && creator !== null && creator === me()?.id;
    const offered = [];
    if (you?.match) {
      const run = () => location.assign(matchPath(you.match, tournament.game));
      offered.push({ label: "Go to my game", className: "primary", run });
    }
    if (you === null && !whyClosed(tournament)) offered.push(enter("Join", "primary"));
    if (you && you.status !== "removed" && status !== "ended" && !isOut({ tournament, you })) {
      if (you.status !== "active") offered.push(enter("Rejoin", "primary"));
      else if (status === "open") offered.push({ label: "Withdraw", run: withdraw });
      else if (format !== "knockout") offered.push({ label: "Pause", run: leave });
      else offered.push({ label: "Give up", run: () => giveUp(leave) });
    }
    const hasField = tournament.entrants >= (tournament.fill_with_bots >= 2 ? 1 : 2);
    if (mayStart && hasField) offered.push({ label: "Start", run: start });
    return offered;
  }

  return (state) => {
    setText(byId("own"), ownText(state));
    drawButtons(choices(state));
  };
}

function giveUp(leave) {
  const warning = hint("A game that you have begun still counts. You are not paired after it, so you drop out.");
  return confirmThen("Give up your place?", warning, "Give up my place", leave);
}

function whyClosed({ status, format, entrants, max_entrants }) {
  if (status === "ended") return "It is over.";
  if (status === "running" && format === "knockout") return "A knockout cannot be entered after its start.";
  return entrants >= max_entrants ? "It is full." : null;
}

function ownText({ tournament, you }) {
  const { status, format, by_invitation, end_detail } = tournament;
  if (you?.status === "removed") return "You have been removed from this tournament.";
  if (status === "ended") {
    const place = you?.games > 0 && `You finished ${ordinal(you.rank)}.`;
    return [end_detail, place].filter(Boolean).join(" ");
  }
  if (you === undefined) return "";
  const admitted = tournament.creator === me()?.id ? "you and those whom you invite" : "invited players";
  if (!you) return whyClosed(tournament) ?? (by_invitation ? `Only ${admitted} may enter.` : "");
  if (you.match) return you.status === "active" ? "Your game is on." : "Your game still counts. You pause after it.";
  if (isOut({ tournament, you })) return "You are out.";
  if (you.status === "absent") return "You missed a game, and are not paired until you rejoin.";
  if (you.status === "paused") return "You have paused, and are not paired until you rejoin.";
  if (status === "open") return "You are in. Keep this page open, and it takes you to your game.";
  if (format === "knockout") return "You are still in. This page takes you to your next game.";
  if (isLastRound(tournament)) return `You are ${ordinal(you.rank)}. The last games are being played.`;
  const wait = format === "arena" ? "Waiting for an opponent." : "This page takes you to your next game.";
  return `You are ${ordinal(you.rank)}. ${wait}`;
}
