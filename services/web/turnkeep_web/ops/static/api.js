// The routes under /ops/. The token lives in this tab's storage, and leaves it only as a bearer header.

import { readStored, writeStored } from "../site/storage.js";
import { toast } from "../site/toasts.js";

const STORED = "operator";
// A gateway waits 5 s for a worker before it answers.
const TIMEOUT_MS = 10_000;

let token = readStored(STORED, "sessionStorage");

export function hasToken() {
  return Boolean(token);
}

/** Stores the token if the gateway accepts it. */
export async function unlock(typed) {
  // A header cannot carry other characters, and no token has them.
  if (!/^[ -~]+$/.test(typed.trim())) throw refusal("invalid_token", "A token has only ASCII characters.");
  await request("GET", "log", { limit: 1 }, { bearer: typed.trim() });
  token = typed.trim();
  writeStored(STORED, token, "sessionStorage");
}

/** Reloads, so that no secret stays on the page. */
export function lock() {
  writeStored(STORED, null, "sessionStorage");
  history.replaceState(null, "", location.pathname);
  location.reload();
}

export async function request(method, path, query = {}, { bearer = token, json } = {}) {
  // Each would lead to another route: fetch resolves dots, and the gateway decodes a slash before it routes.
  if (path.split("/").some((part) => /^\.{0,2}$|%2F/.test(part)))
    throw refusal("invalid_request", 'An id cannot be empty, be "." or "..", or have a slash.');
  const headers = { Authorization: `Bearer ${bearer}`, "Content-Type": "application/json" };
  const options = { method, headers, body: JSON.stringify(json), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await fetch(`/ops/${path}?${new URLSearchParams(query)}`, options).catch(() => null);
  const body = response?.status === 204 ? {} : await response?.json().catch(() => null);
  if (!body) throw refusal("no_answer", "The gateway is not answering.");
  if (!response.ok) throw refusal(body.code, body.detail);
  return body;
}

/** Returns the parsed page, or null if the request failed. The site's CSP forbids parsing a string from `fetch`. */
export function getHtml(path) {
  const xhr = Object.assign(new XMLHttpRequest(), { responseType: "document", timeout: TIMEOUT_MS });
  xhr.open("GET", `/ops/${path}`);
  xhr.setRequestHeader("Authorization", `Bearer ${token}`);
  xhr.send();
  return new Promise((resolve) => {
    xhr.onloadend = () => resolve(xhr.status === 200 ? xhr.response : null);
  });
}

/** Runs an operator action, and shows the server's message. Returns whether it succeeded. */
export function act(path, query, question) {
  return perform(async () => (await request("POST", path, query)).detail.replaceAll("`", ""), question);
}

/** Like `act`, for a function that makes the request and returns the message. */
export async function perform(action, question) {
  if (question && !confirm(question)) return false;
  try {
    toast(await action());
    return true;
  } catch (error) {
    toast(error.message, { isError: true });
    return false;
  } finally {
    dispatchEvent(new Event("acted"));
  }
}

function refusal(code, detail) {
  return Object.assign(new Error(detail), { code });
}
