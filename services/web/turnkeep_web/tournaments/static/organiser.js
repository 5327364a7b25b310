// What a tournament's creator can do to it. Each dialog names what it was opened for, whatever moves behind it.

import { Refused } from "../client/index.js";
import { byId, el, hint } from "../site/dom.js";
import { client, me } from "../site/session.js";
import { readStored, writeStored } from "../site/storage.js";
import { toast } from "../site/toasts.js";
import { buttonRow, confirmThen } from "./controls.js";
import { playerIds } from "./player-ids.js";
import { count, describeResult, nameOf, namesOf } from "./words.js";

const EDITING = "tournament.editing";

export function organiserTools(id, takeAnswer, redraw) {
  const section = byId("organiser");
  const drawButtons = buttonRow(section.querySelector(".row"));
  const send = async (name, ...values) => takeAnswer(await client.tournaments[name](id, ...values));

  function cancel() {
    const warning = hint("It ends now for everyone, and cannot be resumed. Running games play on, but score nothing.");
    return confirmThen("Cancel the tournament?", warning, "Cancel it for good", () => send("cancel"));
  }

  function invite() {
    const links = el("textarea", { rows: 3 });
    return confirmThen("Invite players", el("label", {}, "Links to their pages", links), "Invite", async () => {
      const players = playerIds(links.value);
      if (!players.length) throw new Refused("invalid_request", "Paste a link to at least one player's page.");
      await send("invite", players);
      toast(`${count(players.length, "player")} may now enter.`);
    });
  }

  function remove(standing) {
    const warning = hint("They are ranked last, and cannot come back. This goes into the public log.");
    return confirmThen(["Remove ", nameOf(standing), "?"], warning, "Remove", () => send("remove", standing.entrant));
  }

  function correct(match) {
    const choice = match.entrants.length === 2 ? resultChoice(match) : placeChoice(match);
    const now = el("p", {}, namesOf(match.entrants), `: ${describeResult(match)}`);
    const note = hint(
      "Only the tournament's score changes, not the game or any rating. This goes into the public log.",
    );
    return confirmThen("Correct a result", [now, choice.element, note], "Save the result", async () => {
      try {
        await send("correct", match.number, choice.places(), { revision: match.revision });
      } catch (error) {
        if (error.code !== "result_changed") throw error;
        const [now] = (await client.tournaments.matches(id, { offset: match.number, limit: 1 })).items;
        throw new Refused(error.code, `Its result has meanwhile become “${describeResult(now)}”. Nothing was saved.`);
      }
    });
  }

  function draw({ tournament: { creator, status, by_invitation } }) {
    section.hidden = creator === null || creator !== me()?.id;
    const offered = [
      by_invitation && { label: "Invite players", run: invite },
      { label: "Cancel the tournament", run: cancel },
    ];
    drawButtons(status === "ended" ? [] : offered);
  }

  const editing = byId("editing");
  editing.checked = readStored(EDITING, "sessionStorage") === id;
  editing.onchange = () => {
    writeStored(EDITING, editing.checked ? id : null, "sessionStorage");
    redraw();
  };
  return { draw, remove, correct, isEditing: () => !section.hidden && editing.checked };
}

function resultChoice({ entrants: [first, second] }) {
  const results = [
    [
      [nameOf(first), " won"],
      [1, 2],
    ],
    [
      [nameOf(second), " won"],
      [2, 1],
    ],
    ["A draw", [1, 1]],
    ["Void", null],
  ];
  const radios = results.map(() => el("input", { type: "radio", name: "result" }));
  const labels = results.map(([text], at) => el("label", { className: "choice" }, radios[at], el("span", {}, text)));
  const places = () => {
    const chosen = results[radios.findIndex(({ checked }) => checked)];
    if (!chosen) throw new Refused("invalid_request", "Choose a result.");
    return chosen[1];
  };
  return { element: el("div", { role: "radiogroup", "aria-label": "Result" }, labels), places };
}

function placeChoice({ entrants, places: before }) {
  const selects = entrants.map((_, side) => {
    const options = entrants.map((_, index) => el("option", {}, String(index + 1)));
    return Object.assign(el("select", {}, options), { value: before?.[side] ?? 1 });
  });
  const isVoid = el("input", { type: "checkbox" });
  const element = [
    entrants.map((entrant, side) => el("label", {}, el("span", {}, "Place of ", nameOf(entrant)), selects[side])),
    el("label", { className: "choice" }, isVoid, "Void"),
  ];
  const places = () => {
    const chosen = selects.map(({ value }) => Number(value));
    // Places after a tie are skipped, as in 1, 2, 2, 4.
    return isVoid.checked ? null : chosen.map((own) => 1 + chosen.filter((place) => place < own).length);
  };
  return { element, places };
}
