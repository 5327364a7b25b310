// The player's notices: a menu in the header, toasts for those that need an answer, and listeners for the page.

import { onQueuedNotice } from "../party/elsewhere.js";
import { onRoundNotice, recallRound } from "../tournaments/next-game.js";
import { el, fill, matchPath, span } from "./dom.js";
import { onStartedNotice, pollWhileHidden } from "./joins.js";
import { client } from "./session.js";
import { readStored, writeStored } from "./storage.js";
import { toast, whenVisible, withdrawToasts } from "./toasts.js";

const LISTED = 12;
const HIDDEN_MS = 10_000;
// A match's own page does not show these.
const ALWAYS_SHOWN = ["removed", "uncounted", "voided"];
const INVITATIONS = ["challenge", "party_invite", "tournament_invite"];
const TOAST_KINDS = [...INVITATIONS, "declined", "party_removed", "tournament_ended", ...ALWAYS_SHOWN];
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const listeners = new Set();

let isShownByPage = async () => false;

export function onNotice(listener) {
  listeners.add(listener);
}

/** `show(notice)` resolves to whether the page has shown it, in which case it needs no toast. */
export function showNoticesWith(show) {
  isShownByPage = show;
}

export function noticeMenu(player) {
  const readUpTo = `read.${player.id}`;
  const summary = el("summary", {}, "Notices");
  const list = el("ul", { className: "menu rows" });
  const menu = el("details", { className: "drop" }, summary, list);
  let notices = [];

  function draw() {
    if (menu.open && notices.length) writeStored(readUpTo, notices[0].id);
    const unread = notices.filter((notice) => notice.id > (readStored(readUpTo) ?? 0)).length;
    fill(summary, "Notices", unread > 0 && span("badge", String(unread)));
    fill(list, notices.length ? notices.map((notice) => el("li", {}, link(notice))) : el("li", {}, "Nothing yet."));
  }

  async function follow() {
    notices = await client.notices({ limit: LISTED });
    draw();
    recallRound(notices.find(({ kind }) => kind === "round"));
    while (await followWhileVisible(notices[0]?.id ?? 0, receive)) {
      pollWhileHidden(notices[0]?.id ?? 0);
      await whenVisible();
    }
  }

  function receive(notice) {
    notices = [notice, ...notices].slice(0, LISTED);
    draw();
    showToast(notice);
    for (const listener of listeners) listener(notice);
  }

  menu.ontoggle = draw;
  return { menu, following: follow() };
}

/** A tab in the background must not count as the player looking. Returns false if the client was closed instead. */
async function followWhileVisible(after, receive) {
  const stream = await client.follow({ after });
  let timer;
  let wasHidden = false;
  const leave = () => {
    wasHidden = true;
    stream.close();
  };
  const onChange = () => {
    clearTimeout(timer);
    if (document.hidden) timer = setTimeout(leave, HIDDEN_MS);
  };
  document.addEventListener("visibilitychange", onChange);
  onChange();
  try {
    for await (const notice of stream) receive(notice);
    return wasHidden;
  } finally {
    clearTimeout(timer);
    document.removeEventListener("visibilitychange", onChange);
  }
}

async function showToast(notice) {
  if (notice.kind === "ended") withdrawToasts(matchPath(notice.match, notice.game));
  if (notice.kind === "round") return onRoundNotice(notice);
  if (notice.kind === "queued") return onQueuedNotice(notice);
  if (notice.kind === "started") return onStartedNotice(notice);
  const isOnItsPage = !ALWAYS_SHOWN.includes(notice.kind) && location.pathname.endsWith(notice.match);
  if (!TOAST_KINDS.includes(notice.kind) || isOnItsPage) return;
  if (!(await isShownByPage(notice))) toast(link(notice));
}

function link({ kind, game, match, party, tournament, path, text, headline, deadline_ms }) {
  const deadline = deadline_ms ? `${kind === "challenge" ? "answer" : "move"} by ${MOMENT.format(deadline_ms)}` : null;
  const content = [headline ?? text, game && [" ", span("quiet", [game, deadline].filter(Boolean).join(", "))]];
  if (tournament) return el("a", { href: path }, content);
  if (party) return el("a", { href: kind === "party_invite" ? `/party/${party}` : "/party" }, content);
  // Whoever was removed from a private match cannot open it.
  return match && kind !== "removed" ? el("a", { href: matchPath(match, game) }, content) : el("span", {}, content);
}
