// The cluster's health, its switches and its tables.

import { byId, div, el, redraw, setText } from "../site/dom.js";
import { action } from "../site/presses.js";
import { act } from "./api.js";
import { matchButton } from "./match.js";
import { drawVersions } from "./rollout.js";
import { drawTable } from "./tables.js";

// A job runner reports every second.
const STALE_MS = 10_000;
const line = (className) => (text) => el("p", { className }, text);

let readAt = null;

export function drawCluster(cluster) {
  drawHealth(cluster);
  const failed = cluster.partitions.flatMap(({ number, failed }) =>
    failed.map((id) => [matchButton(id), number, action("Retry", () => act("match/retry", { id }), "plain")]),
  );
  drawTable("failed", failed, "No match has failed.");
  const workers = cluster.workers.map(({ id, games, partitions }) => [name(id), games.join(" "), partitions]);
  drawTable("workers", workers, "No worker is running.");
  const queues = cluster.queues.map((queue) => queueRow(queue, cluster.now_ms));
  drawTable("queues", queues, "No job runner has reported. Is turnkeep jobs running?");
  drawVersions(cluster.versions);
  drawTable("partitions", cluster.partitions.map(partitionRow));
}

/** With no status to be had, nothing may look well. */
export function drawOutage(error) {
  const isVague = error.code === "unavailable" && !error.message.startsWith("Shards down");
  const cause = isVague ? "The gateway cannot read Redis, so play may have stopped." : error.message;
  redraw(byId("health"), line("bad")(`The cluster's health is unknown. ${cause}`));
  const since = readAt ? `What follows is from ${readAt.toLocaleTimeString()}.` : "Nothing has been read yet.";
  setText(byId("details"), since);
  setStale(true);
}

function setStale(isStale) {
  byId("console").classList.toggle("stale", isStale);
  byId("clocks").disabled = byId("new-matches").disabled = isStale;
}

function drawHealth({ faults, jobs_fault, clocks_paused, closed, growing_to, redis, durability, figures }) {
  readAt = new Date();
  setStale(false);
  const wrong = [...faults, jobs_fault].filter(Boolean);
  redraw(
    byId("health"),
    wrong.length ? wrong.map(line("bad")) : line("good")("All is served."),
    [clocks_paused && "Every clock is paused.", closed && "New matches are stopped."].filter(Boolean).map(line("bad")),
  );
  const gateways = `Gateways reporting: ${figures.at(-1).gateways ?? 0}.`;
  const growth = growing_to ? [`Growing to ${growing_to} partitions.`] : [];
  const details = [...growth, gateways, `Durability: ${durability}.`, ...redis.map(({ text }) => text)];
  setText(byId("details"), details.join(" "));
  if (clocks_paused) setSwitch("clocks", "Resume the clocks", "resume", "Let every clock in the cluster run again?");
  else setSwitch("clocks", "Pause the clocks", "pause", "Pause every clock in the cluster?");
  if (closed) setSwitch("new-matches", "Take new matches", "open", "Take new matches again?");
  else setSwitch("new-matches", "Stop new matches", "close", "Refuse every new match in the cluster?");
}

function setSwitch(id, label, verb, question) {
  setText(byId(id), label);
  byId(id).onclick = () => act(`cluster/${verb}`, {}, question);
}

function queueRow({ kind, at_ms, queued, running, to_be_retried, failed }, nowMs) {
  const warning = `no runner since ${new Date(at_ms).toLocaleString()}`;
  const stale = nowMs - at_ms > STALE_MS && div("bad", warning);
  return [[kind, stale], queued, running, to_be_retried, highlighted(failed)];
}

function partitionRow(partition) {
  const owner = partition.owner ? name(partition.owner) : el("b", { className: "bad" }, "no worker");
  const waitMs = Math.max(partition.command_wait_ms, partition.timer_overdue_ms, partition.outbox_wait_ms);
  return [partition.number, owner, partition.backlog, waitMs, highlighted(partition.parked + partition.stuck)];
}

function name(id) {
  return el("code", {}, id);
}

function highlighted(count) {
  return count ? el("b", { className: "bad" }, count) : count;
}
