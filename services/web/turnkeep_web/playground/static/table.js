// The second screen: one match, from every seat at once.

import { commandForm } from "./command-form.js";
import { lobbyCard } from "./lobby.js";
import { matchLog } from "./log.js";
import { Seats } from "./seats.js";
import { div, el, fill, span } from "./site/dom.js";
import { Stepper } from "./stepper.js";
import { tree } from "./tree.js";
import { Viewer } from "./viewer.js";
import { card, Problem, Refusal } from "./widgets.js";

const DESCRIBE_EVERY_MS = 1000;
const STEP_BY_KEY = { ArrowLeft: -1, ArrowRight: 1 };

export class Table {
  #backend;
  #match;
  #client;
  #seats;
  #lobby;
  #names = new Map();
  #result = Object.assign(card("Result"), { hidden: true });
  #log;
  #stepper = new Stepper(() => {
    this.#showAll();
    keepStep(this.#stepper.pinnedSeq);
  });
  #status = span("badge");
  #newer = span("badge");
  #connection = el("span", { className: "bad", role: "status" });
  #server = Object.assign(card("Server"), { hidden: true });
  #problem = new Problem();
  #description = "";

  /** Draws itself into `parent`. */
  static async open(backend, matchId, parent) {
    const table = new Table(backend, await backend.match(matchId));
    parent.append(table.element);
    await table.#start();
    return table;
  }

  constructor(backend, match) {
    this.#backend = backend;
    this.#match = match;
    const spectator = new Viewer(match.id, null);
    this.#client = spectator.client;
    this.#seats = new Seats(backend, spectator, (seen, panel) => {
      if (seen.seq > this.#match.seq) this.#advance(seen);
      panel.show(this.#stepper.pinnedSeq);
    });
    this.#lobby = lobbyCard(backend);
    this.#log = matchLog(backend, match, this.#names, (seq) => this.#stepper.goTo(seq));
    this.game = match.game;
    const about = span("quiet", `version ${match.rules_version} · `, el("code", {}, match.id));
    const title = div("row", el("h1", {}, match.game), this.#status, about, this.#newer, this.#connection);
    this.element = div(
      "table",
      div("bar spread", title, this.#stepper.element, this.#problem.element),
      this.#seats.element,
      el("aside", { className: "stack" }, this.#lobby.element, this.#result, this.#log.element, this.#server),
    );
  }

  async #start() {
    await this.#describe();
    await Promise.all([this.#advance(this.#match), this.#seats.watchPublic()]);
    const step = Number.parseInt(new URLSearchParams(location.search).get("step"), 10);
    if (step) this.#stepper.goTo(step);
    this.#client.onConnectionState((state) => {
      this.#connection.textContent = state === "connected" ? "" : "Reconnecting…";
    });
    // A saved file or a restarted server may have other commands.
    setInterval(() => {
      const shouldPoll = !document.hidden && this.#client.connectionState !== "connecting";
      if (shouldPoll) this.#problem.attempt(() => this.#describe());
    }, DESCRIBE_EVERY_MS);
    document.addEventListener("keydown", (event) => {
      const isTaken = event.target.matches("input, select, textarea") || event.altKey || event.metaKey;
      if (event.key in STEP_BY_KEY && !isTaken) this.#stepper.goTo(this.#stepper.shownSeq + STEP_BY_KEY[event.key]);
    });
  }

  async #describe() {
    const game = await this.#client.describeGame(this.game);
    const isOtherVersion = game.rules_version !== this.#match.rules_version;
    this.#newer.textContent = isOtherVersion ? `New matches take version ${game.rules_version}` : "";
    if (JSON.stringify(game) === this.#description || (isOtherVersion && this.#description)) return;
    this.#description = JSON.stringify(game);
    this.#seats.describe(game);
    this.#lobby.describe(game);
    const commands = Object.entries(game.commands).filter(([, command]) => command.server_only);
    const problem = new Refusal();
    const send = (name, params) => this.#backend.command(this.#match.id, name, params);
    const form = commands.length > 0 && commandForm(commands, send, problem);
    fill(this.#server, el("h2", {}, "Server"), form, problem.element);
    this.#showAll();
  }

  async #advance(match) {
    this.#match = match;
    for (const player of match.seats) if (player) this.#names.set(player.id, player.name);
    this.#status.textContent = match.status;
    this.#stepper.growTo(match.seq);
    this.#showSide();
    this.#log.catchUp();
    await this.#seats.follow(match).catch((error) => this.#problem.show(error));
    await this.#showFacts();
  }

  #showAll() {
    this.#showSide();
    this.#seats.show(this.#stepper.pinnedSeq);
    this.#showFacts();
  }

  async #showFacts() {
    const seq = this.#stepper.pinnedSeq;
    // The panels report a past that cannot be replayed.
    const match = seq === null ? this.#match : await this.#backend.match(this.#match.id, seq).catch(() => null);
    if (!match || seq !== this.#stepper.pinnedSeq) return;
    this.#seats.showFacts(match, seq === null);
    this.#result.hidden = !match.result;
    fill(this.#result, el("h2", {}, "Result"), match.result && div("view", tree(match.result, match.result)));
  }

  #showSide() {
    const mayAct = this.#stepper.pinnedSeq === null && this.#match.status !== "ended";
    this.#server.hidden = !mayAct || !this.#server.querySelector("form");
    this.#lobby.show(this.#match, mayAct);
    this.#log.mark(this.#stepper.shownSeq);
  }
}

function keepStep(seq) {
  const address = new URL(location);
  if (seq === null) address.searchParams.delete("step");
  else address.searchParams.set("step", seq);
  history.replaceState(null, "", address);
}
