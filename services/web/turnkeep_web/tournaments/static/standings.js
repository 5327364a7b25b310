// The standings, a page at a time, and the podium. The player's own row is on every page.

import { button, byId, el, redraw, setText, span } from "../site/dom.js";
import { client } from "../site/session.js";
import { pager } from "./controls.js";
import { UPDATE_ROWS as PAGE } from "./following.js";
import { reader } from "./reading.js";
import { linksTo, ordinal, points } from "./words.js";

const TIEBREAKS = { buchholz: ["Buch", "Buchholz"], sonneborn_berger: ["SB", "Sonneborn-Berger"] };

/** Returns the function that draws. */
export function standingsTable(id, organiser) {
  const section = byId("standings");
  const pages = pager(PAGE, turn);
  const later = reader(
    () => client.tournaments.standings(id, { offset: pages.offset, limit: PAGE }),
    (rows) => pages.offset && drawRows(rows),
  );
  let state;
  section.append(pages.element);
  // The history's entry keeps the page through a reload, and for the Back button.
  pages.offset = history.state?.standingsOffset ?? 0;

  function turn() {
    history.replaceState({ standingsOffset: pages.offset }, "");
    if (pages.offset) later.now();
    else drawRows(state.standings);
  }

  function drawRows(rows) {
    const { tournament, you } = state;
    const isScored = tournament.started_ms !== null;
    const all = you && !rows.some(({ entrant }) => entrant === you.entrant) ? [...rows, you] : rows;
    const isKnockout = tournament.format === "knockout";
    const tiebreaks = isScored && !isKnockout ? tournament.tiebreaks : [];
    setText(byId("standings-title"), isScored ? "Standings" : "Entrants");
    redraw(section.querySelector("thead"), heading(isScored, isKnockout ? "Rounds won" : "Points", tiebreaks));
    redraw(
      section.querySelector("tbody"),
      all.map((standing) => row(standing, isScored, tiebreaks)),
    );
    section.querySelector("table").hidden = !all.length;
    const key = tiebreaks.length
      ? `Ties are broken by ${tiebreaks.map((name) => labelsOf(name)[1]).join(", then ")}.`
      : "";
    setText(section.querySelector("p"), all.length ? key : pages.offset ? "There are no more." : "Nobody has entered.");
    // The count of entrants leaves out the removed, who are listed too.
    pages.show(rows.length === PAGE);
  }

  function row(standing, isScored, tiebreaks) {
    const { entrant, players, name, status, match } = standing;
    const note = status === "active" ? match && "playing" : status;
    const mayRemove = organiser.isEditing() && status !== "removed" && state.tournament.status !== "ended";
    const remove = { className: "plain edit", "aria-label": `Remove ${name}` };
    const who = [
      linksTo(players),
      " ",
      span("quiet", [standing.rating, note].filter(Boolean).join(" · ")),
      mayRemove && button("Remove", () => organiser.remove(standing), remove),
    ];
    return el(
      "tr",
      { "data-entrant": entrant, "aria-current": String(entrant === state.you?.entrant) },
      isScored && el("td", {}, String(standing.rank)),
      el("th", { scope: "row" }, who),
      isScored && el("td", { className: "number strong" }, points(standing.points)),
      tiebreaks.map((_, index) => el("td", { className: "number quiet" }, points(standing.tiebreaks[index] ?? 0))),
    );
  }

  return (changed) => {
    state = changed;
    drawPodium(state);
    if (pages.offset) later.soon();
    else drawRows(state.standings);
  };
}

function labelsOf(tiebreak) {
  const words = tiebreak.replaceAll("_", " ");
  return TIEBREAKS[tiebreak] ?? [words[0].toUpperCase() + words.slice(1), words];
}

function heading(isScored, unit, tiebreaks) {
  const column = (className, content) => el("th", { scope: "col", className }, content);
  return el(
    "tr",
    {},
    isScored && column("", "Rank"),
    column("fills", "Player"),
    isScored && column("number", unit),
    tiebreaks.map(labelsOf).map(([short, title]) => column("number", el("abbr", { title }, short))),
  );
}

function drawPodium({ tournament, standings }) {
  const hasWinners = ["finished", "no_pairing"].includes(tournament.end_reason);
  const placed = standings.filter(({ rank, games, status }) => rank <= 3 && games > 0 && status !== "removed");
  const steps = placed.map(({ rank, players }) =>
    el("li", { className: "card", "data-rank": rank }, el("b", {}, ordinal(rank)), span("", linksTo(players))),
  );
  byId("podium").hidden = !hasWinners || !steps.length;
  redraw(byId("podium"), hasWinners && steps);
}
