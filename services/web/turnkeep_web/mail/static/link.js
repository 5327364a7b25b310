// The mailed link that opened this page. Checking it changes nothing, so a mail scanner that runs scripts leaves it good.

import { byId, fill, hint } from "../site/dom.js";
import { retryDuringOutages } from "../site/toasts.js";

/** Passes what `check` says of the link to `show`, or calls `showSpent`. */
export function checkLink(check, show, showSpent) {
  const { hash } = location;
  const isStillOpen = () => location.hash === hash;
  fill(byId("step"), hint("Checking the link…"));
  const run = async () => {
    const found = await check(hash.slice(1));
    if (isStillOpen()) show(found);
  };
  retryDuringOutages(ifSpent(run, () => isStillOpen() && showSpent()));
}

/** Wraps a call that takes the link, which may also end while its form is open. */
export function ifSpent(call, showSpent) {
  return () => call().catch((error) => (error.code === "invalid_link" ? showSpent() : Promise.reject(error)));
}
