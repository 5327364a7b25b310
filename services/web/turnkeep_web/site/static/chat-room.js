// One room of a match's chat, or a party's. It needs chat-room.css and off-screen.css.

import { followLines } from "./chat-lines.js";
import { el } from "./dom.js";
import { attempt } from "./toasts.js";

/** `place` is `{ match, room }` or `{ party }`, and `say(text)` sends a line. */
export function chatRoom(title, place, say) {
  const lines = el("div", { className: "lines", role: "log", tabIndex: 0, "aria-label": "Conversation" });
  const field = el("input", { autocomplete: "off", placeholder: "Say something", "aria-label": "Message" });
  const form = el("form", { onsubmit: send }, field, el("button", {}, "Send"));
  const parts = [el("h2", {}, title), lines, form];
  const element = el("section", { className: "card stack chat-room", "aria-label": title }, parts);

  async function send(event) {
    event.preventDefault();
    const text = field.value.trim();
    field.value = "";
    if (text && !(await attempt(() => say(text)))) field.value ||= text;
  }

  return { element, close: followLines(lines, place, `${title}: new message`) };
}
