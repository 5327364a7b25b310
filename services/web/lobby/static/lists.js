// The open board and the player's own games, each read again when a notice says that it has changed.

import { el, fill } from "../site/dom.js";
import { onNotice } from "../site/notices.js";
import { client, me } from "../site/session.js";
import { attempt } from "../site/toasts.js";
import { standing, terms } from "./summary.js";

const SHOWN = 8;
const BETWEEN_READS_MS = 1000;
// A running clock sends no notice of a turn.
const MINE_EVERY_MS = 10_000;

export function showOpen(games) {
  const refresh = paced(async () => {
    const boards = await Promise.all(games.map((game) => client.challenges(game, { limit: SHOWN })));
    const open = boards.flat().filter(({ seats, view }) => seats[0].id !== me()?.id && !view.opponent);
    const rows = open.map((match) => entry(match, el("a", { className: "button", href: pathOf(match) }, "View")));
    draw("open", rows, "Nobody is waiting. Post a game, or play a bot.");
  });
  for (const game of games) {
    attempt(async () => {
      const notices = await client.follow({ board: game });
      refresh();
      for await (const _ of notices) refresh();
    });
  }
}

export function showMine(player) {
  const refresh = paced(async () => {
    const matches = [...(await challengesToMe()), ...(await client.matchesOf(player.id, { limit: 50 }))];
    const ranked = matches.map((match) => ({ match, ...standing(match, player.id) })).sort((a, b) => a.rank - b.rank);
    const shown = ranked.filter(({ rank }, index) => rank < 3 || index < SHOWN);
    const rows = shown.map(({ match, rank, text }) =>
      entry(match, el("span", { className: rank ? "quiet" : "badge" }, text)),
    );
    document.getElementById("mine").hidden = !rows.length;
    draw("mine", rows, "");
  });
  onNotice(refresh);
  setInterval(() => document.hidden || refresh(), MINE_EVERY_MS);
  refresh();
}

async function challengesToMe() {
  const notices = await client.notices({ limit: 50 });
  const over = new Set(notices.filter(({ kind }) => kind !== "challenge").map(({ match }) => match));
  const recent = notices.filter(({ match }) => !over.has(match)).slice(0, SHOWN);
  const matches = await Promise.all(recent.map(({ match }) => client.getMatch(match).catch(() => null)));
  return matches.filter((match) => match?.status === "open");
}

function entry(match, aside) {
  const others = match.seats.filter((seat) => seat && seat.id !== me()?.id).map((seat) => seat.name);
  const title = el("a", { href: pathOf(match) }, el("bdi", {}, others.join(", ") || "My game"));
  return el(
    "li",
    { className: "entry" },
    el("div", {}, title, el("span", { className: "quiet" }, terms(match))),
    aside,
  );
}

function pathOf({ id, game }) {
  return `/m/${id}?game=${game}`;
}

/** Leaves an unchanged list alone, so that the keyboard's focus stays where it is. */
function draw(section, rows, ifEmpty) {
  const list = document.querySelector(`#${section} ul`);
  const fresh = el("ul", { className: "rows" });
  fill(fresh, rows.length ? rows : el("li", { className: "quiet" }, ifEmpty));
  if (!fresh.isEqualNode(list)) list.replaceWith(fresh);
}

/** One read at a time, with a rest between. A call that comes meanwhile gets one more. */
function paced(read) {
  let isWanted = false;
  let isBusy = false;
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    while (isWanted) {
      isWanted = false;
      await attempt(read);
      await new Promise((resolve) => setTimeout(resolve, BETWEEN_READS_MS));
    }
    isBusy = false;
  };
}
