// Toasts for notices and for the errors of the player's actions. Screen readers announce them.

import { button, byId, div, el } from "./dom.js";
import { errorMessage } from "./errors.js";
import { readStored, writeStored } from "./storage.js";

export { errorMessage };

const SHOWN_MS = 8000;
const CARRIED = "toast";
const MAX_TOASTS = 3;
const BETWEEN_TRIES_MS = 1000;

export function toast(content, { isError = false, shownMs = SHOWN_MS } = {}) {
  // A ban makes everything on the page fail, and its own notice says why.
  if (isError && byId("ban")) return byId("ban").scrollIntoView({ block: "nearest" });
  const toasts = byId("toasts");
  const shown = div(isError ? "toast spread failure" : "toast spread", el("span", {}, content));
  shown.append(button("×", () => shown.remove(), { className: "plain", "aria-label": "Dismiss" }));
  [...toasts.children].find((earlier) => earlier.isEqualNode(shown))?.remove();
  toasts.append(shown);
  if (toasts.children.length > MAX_TOASTS) toasts.firstChild.remove();
  whenVisible().then(() => removeOnceShownFor(shown, shownMs));
}

/** A page with room for one toast hides the earlier ones, whose time starts again when they return. */
function removeOnceShownFor(shown, shownMs) {
  let timer;
  const observer = new ResizeObserver(() => {
    clearTimeout(timer);
    if (!shown.isConnected) observer.disconnect();
    else if (shown.offsetHeight) timer = setTimeout(() => shown.remove(), shownMs);
  });
  observer.observe(shown);
}

/** Removes those that link to a page, once what they say of it is no longer so. */
export function withdrawToasts(path) {
  for (const link of byId("toasts").querySelectorAll("a")) {
    if (link.getAttribute("href") === path) link.closest(".toast").remove();
  }
}

export function toastOnNextPage(text) {
  writeStored(CARRIED, text, "sessionStorage");
}

export function showCarriedToast() {
  const text = readStored(CARRIED, "sessionStorage");
  writeStored(CARRIED, null, "sessionStorage");
  if (text) toast(text);
}

export async function whenVisible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/** Runs an action of the player's and shows its refusal, if any. Returns its result, or undefined. */
export async function attempt(action, words = {}) {
  try {
    return await action();
  } catch (error) {
    // The player has cancelled, or has signed in as someone else.
    if (error.name === "AbortError" || error.code === "closed") return undefined;
    if (!error.code) reportError(error);
    toast(errorMessage(error, words), { isError: true });
  }
}

/** Like `attempt`, but retries while the server is not answering. The client gives up, and an open page must not. */
export function retryDuringOutages(follow) {
  return attempt(async () => {
    for (;;) {
      try {
        return await follow();
      } catch (error) {
        if (error.code !== "unavailable") throw error;
        await new Promise((resolve) => setTimeout(resolve, BETWEEN_TRIES_MS));
      }
    }
  });
}
