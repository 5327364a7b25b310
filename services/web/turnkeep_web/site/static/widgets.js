// Controls that several pages share.

import { div, el } from "./dom.js";
import { action, openDialog } from "./presses.js";
import { toast } from "./toasts.js";

export { action };

const DOWNLOAD_MS = 30_000;

/** Selects an element's text, and returns whether it was copied. Only HTTPS and localhost have the clipboard's API. */
export async function copyText(source) {
  if (source.select) source.select();
  else getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

export function copyButton(label, source, className = "") {
  return action(label, async () => toast((await copyText(source)) ? "Copied." : "Copy the selected text."), className);
}

export function invitationLink(path, title = "Send this link to your opponent") {
  const link = el("input", { value: location.origin + path, readOnly: true, onfocus: () => link.select() });
  const label = el("label", {}, title, link);
  return div("stack", label, copyButton("Copy the link", link, "primary"));
}

/** Returns the value of the button that closed the dialog, or "". */
export async function showDialog(dialog) {
  dialog.returnValue = "";
  openDialog(dialog);
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue;
}

/** A plain link could not carry the player's token. */
export function savePgn(name, pgn) {
  download(`${name}.pgn`, pgn, "application/x-chess-pgn");
}

export function download(fileName, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  el("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}
