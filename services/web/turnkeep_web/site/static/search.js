// A search for an opponent that goes on after a reload. A page cannot tell a reload from a departure, so it always
// cancels its ticket, and the reloaded page makes another.

import { client, me } from "./session.js";
import { readStored, writeStored } from "./storage.js";

const STORED = "search";

const wasReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
let interrupted = wasReloaded ? readStored(STORED, "sessionStorage") : null;
let running = null;

/** The search that this page had before a reload, as `{ terms }`, or null. The page should start it again. */
export function interruptedSearch(game) {
  if (interrupted?.game !== game || interrupted.player !== me()?.id) interrupted = null;
  return interrupted;
}

/** Like the client's `findMatch`. `terms` is whatever the page needs to start this search again. */
export async function findMatch(game, options, { terms, signal }) {
  const search = { game, terms, player: me().id, ticket: interrupted?.ticket };
  const onTicket = (id) => Object.assign(search, { ticket: id });
  interrupted = null;
  running = { search, signal };
  try {
    const paired = search.ticket && (await endTicket(search.ticket));
    return paired || (await client.findMatch(game, options, { signal, onTicket }));
  } catch (error) {
    running = null;
    throw error;
  }
}

/** Returns its match if it was paired during the reload. Searching on would then give the player two games. */
async function endTicket(id) {
  try {
    return await client.waitForMatch(id, { signal: AbortSignal.abort() });
  } catch (error) {
    if (error.name !== "AbortError" && error.code !== "unknown_ticket") throw error;
  }
}

// This runs before the importing page's own listener, which aborts the signal.
addEventListener("pagehide", () => {
  writeStored(STORED, running && !running.signal.aborted ? running.search : null, "sessionStorage");
});
