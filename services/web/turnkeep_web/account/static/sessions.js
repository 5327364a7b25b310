// Lists where the player is signed in, and signs them out there or everywhere.

import { div, el, span } from "../site/dom.js";
import { client, me, signOut } from "../site/session.js";
import { action } from "../site/widgets.js";
import { moment } from "./moment.js";
import { section } from "./section.js";
import { sessionKeySection } from "./session-keys.js";

const SHOWN = 50;
// By what a User-Agent holds. Each browser also names those after it, and so does each system.
const BROWSERS = { Edg: "Edge", "OPR/": "Opera", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari" };
const SYSTEMS = ["Android", "iPhone", "iPad", "Windows", "Mac", "Linux"];

/** With the section of session keys, which end with the session that made them. */
export async function sessionSections() {
  const [sessions, keys] = await Promise.all([client.sessions({ limit: SHOWN }), sessionKeySection()]);
  const rows = sessions.map((session) => row(session, keys.refresh));
  const everywhere = div("row", action("Sign out everywhere", signOutEverywhere));
  return [section("Where you are signed in", el("ul", { className: "rows" }, rows), everywhere), keys.element];
}

function row(session, onEnded) {
  const when = session.created_ms && moment(session.created_ms);
  const about = el("div", {}, el("bdi", {}, deviceName(session.device)), when && div("quiet", `Since ${when}`));
  const end = async () => {
    await client.endSession(session.id).catch((error) => error.code === "unknown_session" || Promise.reject(error));
    item.remove();
    await onEnded();
  };
  const control = session.current ? span("badge", "This device") : action("End", end);
  const item = el("li", { className: "spread" }, about, control);
  return item;
}

function deviceName(agent) {
  if (!agent) return "Unknown device";
  const browser = Object.keys(BROWSERS).find((mark) => agent.includes(mark));
  const system = SYSTEMS.find((name) => agent.includes(name));
  return browser && system ? `${BROWSERS[browser]} on ${system}` : agent;
}

async function signOutEverywhere() {
  if (me().isGuest && !confirm("A guest cannot sign in again. Sign out?")) return;
  await signOut("signOutEverywhere");
}
