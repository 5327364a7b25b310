// Asks for the token, and then keeps the page fresh.

import { byId, fill, redraw } from "../site/dom.js";
import { getHtml, hasToken, lock, request, unlock } from "./api.js";
import { drawCluster, drawOutage } from "./cluster.js";
import { refreshLive, resumeSearch } from "./live.js";
import { refreshLog } from "./log.js";
import { resumeMatch } from "./match.js";
import { refreshBans } from "./players.js";
import { refreshReports } from "./reports.js";

const EVERY_MS = 2000;

let wake = () => {};

function askForToken() {
  byId("unlock").hidden = false;
  byId("token").focus();
  byId("unlock").onsubmit = async () => {
    try {
      await unlock(byId("token").value);
    } catch (error) {
      byId("unlock-error").textContent = error.message;
      return;
    }
    if (byId("unlock").hidden) return;
    byId("unlock").reset();
    byId("unlock").hidden = true;
    start();
  };
}

async function start() {
  byId("lock").hidden = false;
  byId("lock").onclick = lock;
  for (const type of ["acted", "online"]) addEventListener(type, () => wake());
  document.addEventListener("visibilitychange", () => wake());
  resumeSearch();
  resumeMatch();
  // One request at a time, so that an older answer never draws over a newer one.
  for (;;) {
    const delay = new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, EVERY_MS);
    });
    if (!document.hidden) await refresh();
    await delay;
  }
}

async function refresh() {
  try {
    const lists = [refreshLog(), refreshReports(), refreshBans(), refreshLive()];
    const [cluster, plots] = await Promise.all([request("GET", "overview"), getHtml("plots"), ...lists]);
    drawCluster(cluster);
    for (const plot of plots?.body.children ?? []) fill(byId(plot.id), ...plot.children);
    redraw(byId("connection"), !plots && "The plots are out of date.");
  } catch (error) {
    if (error.code === "invalid_token") return lock();
    if (!error.code) reportError(error);
    drawOutage(error);
    redraw(byId("connection"), "This page is out of date.");
  }
  byId("console").hidden = false;
}

if (hasToken()) start();
else askForToken();
