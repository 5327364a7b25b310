// Lists the keys with which apps play one game as the player, and revokes them.

import { div, el, fill, hint } from "../site/dom.js";
import { client } from "../site/session.js";
import { action } from "../site/widgets.js";
import { moment } from "./moment.js";
import { section } from "./section.js";

const PAGE_ITEMS = 50;
const ABOUT =
  "An app that you signed in to has made these. Each lets its holder play one game as you. " +
  "Revoking a key does not end its game.";

/** It is hidden while there is no key. */
export async function sessionKeySection() {
  const list = el("ul", { className: "rows" });
  const element = section("Session keys", hint(ABOUT), list);
  const refresh = async () => {
    const rows = (await allKeys()).map((key) => row(key, refresh));
    fill(list, rows);
    element.hidden = rows.length === 0;
  };
  await refresh();
  return { element, refresh };
}

async function allKeys() {
  const keys = [];
  for (;;) {
    const page = await client.sessionKeys({ offset: keys.length, limit: PAGE_ITEMS });
    keys.push(...page);
    if (page.length < PAGE_ITEMS) return keys;
  }
}

function row({ id, match, created_ms, expires_ms }, refresh) {
  const use = match ? el("a", { href: `/m/${match}` }, `Game ${match}`) : "Not used in a game yet";
  const life = `Made ${moment(created_ms)}. ${expires_ms ? `Expires ${moment(expires_ms)}` : "Never expires"}.`;
  const revoke = async () => {
    await client.revokeKey(id).catch((error) => error.code === "unknown_key" || Promise.reject(error));
    await refresh();
  };
  return el("li", { className: "spread" }, el("div", {}, use, div("quiet", life)), action("Revoke", revoke));
}
