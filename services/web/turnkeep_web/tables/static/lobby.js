// The commands of an open table. A game may bring its own lobby, so each is offered only if the game has it.

import { keptFields, personalFields, titledFields } from "../site/option-fields.js";
import { action } from "../site/presses.js";
import { client, me } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { attempt } from "../site/toasts.js";
import { commandAt } from "../site/watching.js";

const REFUSALS = {
  stale_seq: "The table changed before that arrived. Look at it again.",
  uneven_teams: "The teams are uneven. Somebody must change sides first.",
  team_full: "That team has no free seat.",
};

export function has(game, command) {
  return game.commands[command]?.server_only === false;
}

/** What `join` asks for, as `{ element, read }`. The standard one takes the game's personal options. */
export function joinFields(game) {
  const schema = game.commands.join?.params ?? {};
  const names = Object.keys(schema.properties ?? {});
  if (!names.includes("options")) return titledFields(schema, names) ?? { read: () => ({}) };
  const personal = keptFields(`table.personal.${game.name}`, (kept) => personalFields(game, kept));
  return { element: personal?.element, read: () => ({ options: personal?.read() }) };
}

export function mayJoin({ match, game, seat }) {
  return seat < 0 && has(game, "join") && (!match.invited || match.invited.includes(me()?.id));
}

/** A game's own `leave` or `abort` may concede a match that has started, so these hold only while the table is open. */
export function send({ match }, name, params = {}) {
  return attempt(async () => {
    for (let seen = match; ; ) {
      try {
        return await commandAt(seen, name, params);
      } catch (error) {
        if (error.code !== "stale_seq") throw error;
        // Others may have come or gone, which changes nothing about what the command means.
        seen = await client.getMatch(match.id);
        if (seen.status !== "open") throw error;
      }
    }
  }, REFUSALS);
}

/** For whoever has no seat, and so has nothing to concede and may be unable to read the match. */
function sendFromOutside({ match }, name, params = {}) {
  return attempt(() => client.command(match.id, name, params), REFUSALS);
}

export async function join(table, params = {}) {
  const chosen = table.fields.read();
  await requirePlayer();
  await sendFromOutside(table, "join", { ...chosen, ...params });
  // A private match can be watched only from now on.
  table.rewatch();
}

export function lobbyControls(table) {
  const { match, game, seat, isCreator } = table;
  const control = (name, label, run, className) => has(game, name) && action(label, run, className);
  if (seat < 0) {
    return [
      mayJoin(table) && action("Join", () => join(table), "primary"),
      match.invited?.includes(me()?.id) && action("Decline", () => sendFromOutside(table, "decline")),
    ];
  }
  if (!isCreator) return [control("leave", "Leave", () => send(table, "leave"))];
  // These two can start the match, so they hold only for the players that the creator saw.
  const sendAsSeen = (name, params) => attempt(() => commandAt(match, name, params), REFUSALS);
  const canStart = match.lobby?.sizes.includes(match.seats.filter(Boolean).length);
  return [
    canStart && control("start", "Start", () => sendAsSeen("start"), "primary"),
    game.bots.map(({ id, name }) =>
      control("add_bot", `Add bot ${name} (unrated)`, () => sendAsSeen("add_bot", { bot: id })),
    ),
    control("abort", "Call it off", () => send(table, "abort")),
  ];
}
