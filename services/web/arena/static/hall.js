// The ways to start a match.

import { button, el, fill } from "../site/dom.js";
import { client, me, withPlayer } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { attempt } from "../site/toasts.js";
import { storedKeys } from "./keyring.js";
import { openingBuilder } from "./opening-builder.js";
import { keyDisplay } from "./recovery.js";
import { enterMatch, sealOpening, whyNoSealing } from "./sealing.js";
import { action, glossary } from "./widgets.js";

const SHOWN = 8;
const BETWEEN_READS_MS = 1000;

function offerWays(builder) {
  const status = el("p", { className: "quiet", role: "status" });
  const pairing = button("Quick pairing", () => (seeking ? seeking.abort() : attempt(seek)), { ariaPressed: "false" });
  let seeking = null;

  async function challenge(terms) {
    const opening = builder.chosen();
    seeking?.abort();
    await requirePlayer();
    await enterMatch(await client.createMatch("arena", { ...(await sealOpening(opening)), ...terms }), opening);
  }

  async function seek() {
    const opening = builder.chosen();
    await requirePlayer();
    seeking = new AbortController();
    pairing.ariaPressed = "true";
    builder.element.inert = true;
    status.textContent = "Looking for an opponent. Press it again to stop.";
    try {
      await enterMatch(
        await client.findMatch("arena", await sealOpening(opening), { signal: seeking.signal }),
        opening,
      );
    } finally {
      seeking = null;
      pairing.ariaPressed = "false";
      builder.element.inert = false;
      status.textContent = "";
    }
  }

  addEventListener("pagehide", () => seeking?.abort());
  const playBot = async () => challenge({ opponent: (await client.describeGame("arena")).bots[0].id });
  const ways = [
    action("Play the house bot", playBot, { className: "primary" }),
    pairing,
    action("Invite by link", () => challenge({ private: true })),
    action("Post a challenge", () => challenge({})),
  ];
  return [el("div", { className: "row" }, ways), status];
}

async function followOpen() {
  const notices = await client.follow({ board: "arena" });
  let timer = null;
  await showOpen();
  for await (const _ of notices) {
    timer ??= setTimeout(() => {
      timer = null;
      attempt(showOpen);
    }, BETWEEN_READS_MS);
  }
}

async function showOpen() {
  const open = await client.challenges("arena", { limit: SHOWN });
  const rows = open.filter(({ view }) => !view.opponent || view.opponent === me()?.id).map(entry);
  const fresh = el(
    "ul",
    { id: "open", className: "rows" },
    rows.length ? rows : el("li", { className: "quiet" }, "Nobody is waiting."),
  );
  // An unchanged list keeps the keyboard's focus.
  if (!fresh.isEqualNode(document.getElementById("open"))) document.getElementById("open").replaceWith(fresh);
}

function entry({ id, seats: [challenger], view }) {
  return el(
    "li",
    { className: "row spread" },
    el("span", {}, el("bdi", {}, challenger.name), " ", el("span", { className: "quiet" }, view.clans[0])),
    el("a", { className: "button", href: `/m/${id}` }, challenger.id === me()?.id ? "View" : "Accept"),
  );
}

const start = document.getElementById("start");
const builder = openingBuilder();
fill(
  start,
  whyNoSealing && el("p", { className: "warning" }, whyNoSealing),
  builder.element,
  !whyNoSealing && offerWays(builder),
);
start.hidden = false;
document.getElementById("keys").before(glossary());
withPlayer(() => {
  attempt(followOpen);
  fill(document.getElementById("keys"), storedKeys().length > 0 && keyDisplay(storedKeys()));
});
