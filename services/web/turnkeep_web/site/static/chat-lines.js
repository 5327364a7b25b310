// Shows a chat's lines in an element as they come. It needs off-screen.css.

import { el, guestMark } from "./dom.js";
import { pointTo } from "./off-screen.js";
import { reportButton } from "./report.js";
import { client, me } from "./session.js";
import { retryDuringOutages } from "./toasts.js";

const KEPT_LINES = 200;
const AT_THE_END_PX = 24;
// The page says so itself when its player is no longer there.
const GONE = ["not_in_party", "unknown_party", "not_seated", "unknown_match"];

/** `place` is `{ match, room }` or `{ party }`. `notice` points to a line that is off the screen. Returns `stop()`. */
export function followLines(lines, place, notice) {
  const openedMs = client.serverNowMs();
  let feed = null;
  let isStopped = false;
  let after = 0;

  function show({ id, player, name, guest, text, at_ms }) {
    const isAtTheEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < AT_THE_END_PX;
    const isOwn = player === me()?.id;
    const report = !isOwn && [" ", reportButton("Report", `this line from ${name}`, { ...place, line: id }, "plain")];
    const author = [el("b", {}, el("bdi", {}, name)), guestMark({ guest })];
    lines.append(el("p", { "data-line": id }, author, " ", el("bdi", {}, text), report));
    if (lines.children.length > KEPT_LINES) lines.firstChild.remove();
    if (isAtTheEnd) lines.scrollTop = lines.scrollHeight;
    if (!isOwn && at_ms >= openedMs) pointTo(lines, notice);
  }

  async function follow() {
    if (isStopped) return;
    feed = await client.followChat(place.match ?? place.party, { room: place.room, after });
    if (isStopped) return feed.close();
    for await (const line of feed) {
      after = line.id;
      if (line.deletes) lines.querySelector(`[data-line="${line.deletes}"]`)?.remove();
      else show(line);
    }
  }

  retryDuringOutages(() => follow().catch((error) => GONE.includes(error.code) || Promise.reject(error)));
  return () => {
    isStopped = true;
    feed?.close();
  };
}
