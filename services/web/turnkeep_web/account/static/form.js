// The forms of the account page, and of the pages that mailed links open.

import { div, el } from "../site/dom.js";
import { sendForm } from "../site/presses.js";
import { errorMessage } from "../site/toasts.js";

const MIN_CHARS = 8;

/** Not of the type "email", which refuses a name in front of the address, and letters outside ASCII. */
export function addressInput(value = "") {
  const keyboard = { inputMode: "email", autocapitalize: "none", spellcheck: false };
  return el("input", { value, required: true, autocomplete: "email", ...keyboard });
}

export function newPassword() {
  return el("input", { type: "password", required: true, minLength: MIN_CHARS, autocomplete: "new-password" });
}

export function form(label, save, ...fields) {
  const error = el("p", { className: "error", role: "alert" });
  const submit = el("button", { className: "primary" }, label);
  const element = el("form", { className: "stack" }, fields, div("row", submit), error);
  element.onsubmit = async (event) => {
    event.preventDefault();
    error.textContent = "";
    try {
      await sendForm(element, save);
    } catch (refusal) {
      error.textContent = errorMessage(refusal);
      element.querySelector("input:not([hidden])")?.focus();
    }
  };
  return element;
}
