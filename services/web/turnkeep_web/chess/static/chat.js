// The chat: the players' room for those with a seat, and the spectators' for everyone else.

import { followLines } from "../site/chat-lines.js";
import { byId, el } from "../site/dom.js";
import { client, me } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { attempt } from "../site/toasts.js";

const chat = byId("chat");
const lines = chat.querySelector(".lines");
const form = chat.querySelector("form");

let current = null;

/** Does nothing if that room is open already. A new watch means a new socket, which follows nothing yet. */
export function openChat({ id, watch, color, match }) {
  const room = color ? "players" : "spectators";
  if (!watch || (current?.watch === watch && current.room === room)) return;
  current?.stop();
  chat.hidden = false;
  chat.querySelector("h2").textContent = color ? "Chat" : "Spectators' chat";
  const isWithheld = !me() && match.view.rated && match.status !== "ended";
  lines.replaceChildren();
  if (isWithheld) lines.append(el("p", { className: "quiet" }, "Sign in to read along during a rated game."));
  form.onsubmit = (event) => {
    event.preventDefault();
    say(id, room);
  };
  current = { watch, room, stop: followLines(lines, { match: id, room }, "New message") };
}

async function say(id, room) {
  const field = form.elements.text;
  const text = field.value.trim();
  field.value = "";
  if (!text) return;
  const isSent = await attempt(async () => (await requirePlayer()) && client.say(id, text, { room }));
  if (!isSent) field.value ||= text;
}
