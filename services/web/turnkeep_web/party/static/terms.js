// What the party will look for. The leader chooses the game's options, and each member their personal ones.

import { byId, div, el, fill, setText } from "../site/dom.js";
import { keptFields, personalFields, sharedFields } from "../site/option-fields.js";
import { action } from "../site/presses.js";
import { client, me } from "../site/session.js";
import { readStored, writeStored } from "../site/storage.js";
import { retryDuringOutages, toast } from "../site/toasts.js";

const choice = byId("game");
const clock = byId("chess-terms").querySelector("select");

let party = null;
let drawn = null;

export function showTerms(newest) {
  const isNew = newest.id !== party?.id;
  party = newest;
  const isLeader = party.leader === me().id;
  setText(byId("game-title"), isLeader ? "Game" : "Game to make your own choices for");
  byId("shared-options").hidden = !isLeader;
  byId("chess-terms").hidden = !isLeader || choice.value !== "chess";
  if (isNew && choice.value) drawFields();
}

/** The game and the options for a ticket. */
export function chosenTerms() {
  const game = choice.value;
  if (game === "chess") return [game, { clock: JSON.parse(clock.value), rated: false, lobby: false }];
  if (drawn?.game !== game) throw new Error("The game's options have not loaded yet.");
  return [game, { ...drawn.shared?.read(), ...drawn.own?.read() }];
}

function drawFields() {
  const game = choice.value;
  drawn = null;
  fill(byId("shared-options"));
  fill(byId("own-options"));
  if (game === "chess") return;
  retryDuringOutages(async () => {
    const description = await client.describeGame(game);
    if (game !== choice.value) return;
    const shared = keptFields(`party.options.${game}`, (kept) => sharedFields(description, kept), "localStorage");
    const own = personalFields(description, party.options[game]);
    const save = async () => {
      await client.parties.choose(party.id, game, own.read());
      toast("Saved. You bring these whenever the party plays this game.");
    };
    drawn = { game, shared, own };
    fill(byId("shared-options"), shared && folded("Options", shared.element));
    fill(byId("own-options"), own && folded("Your own choices", own.element, div("row", action("Save", save))));
  });
}

function folded(title, ...children) {
  return el("details", {}, el("summary", {}, title), children);
}

function remember(select, name) {
  const remembered = readStored(name);
  if ([...select.options].some(({ value }) => value === remembered)) select.value = remembered;
  select.addEventListener("change", () => writeStored(name, select.value));
}

remember(choice, "party.game");
remember(clock, "party.clock");
choice.onchange = () => {
  showTerms(party);
  drawFields();
};
