// The dialog that asks who the player is: a guest's name, a name and a password, or an OpenID provider.

import { goToProvider } from "../identities/flow.js";
import { el, fromTemplate } from "./dom.js";
import { errorMessage, fieldProblems } from "./errors.js";
import { openDialog, sendForm } from "./presses.js";
import { authenticate, me } from "./session.js";

const WRONG = "That name and password do not match an account.";
const IF_NEW = "If you are new here, press “Create an account”.";

let asking = null;

/** Returns the player, asking first if there is none. Rejects with an AbortError if they close the dialog. */
export function requirePlayer() {
  if (me()) return Promise.resolve(me());
  asking ??= showSignIn().finally(() => {
    asking = null;
  });
  return asking;
}

function showSignIn() {
  const dialog = fromTemplate("sign-in");
  const form = dialog.querySelector("form");
  // Enter presses a form's first button. With one of its own, every other button does just what it says.
  form.prepend(el("button", { className: "visually-hidden", value: "enter", tabIndex: -1, "aria-hidden": "true" }));
  form.elements.cancel.onclick = () => dialog.close();
  for (const choice of form.querySelectorAll("[data-provider]")) {
    choice.onclick = () => goToProvider(choice.dataset.provider).catch((error) => showRefusal(form, error));
  }
  document.body.append(dialog);
  openDialog(dialog);
  form.elements.name.focus();
  return new Promise((resolve, reject) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      const { submitter } = event;
      form.querySelector(".error").textContent = "";
      try {
        resolve(await sendForm(form, () => submit(form, submitter.value)));
        dialog.close();
      } catch (error) {
        showRefusal(form, error);
      }
    };
    dialog.onclose = () => {
      dialog.remove();
      reject(new DOMException("Nobody signed in.", "AbortError"));
    };
  });
}

function submit(form, pressed) {
  const { name, password } = form.elements;
  // Without guests, the password is not folded away. A password manager may fill it in even when it is.
  const folded = password.closest("details");
  const byEnter = !folded || (folded.open && password.value) ? "signIn" : "guest";
  const how = pressed === "enter" ? byEnter : pressed;
  return how === "guest" ? authenticate("signUp", name.value) : authenticate(how, name.value, password.value);
}

function showRefusal(form, error) {
  const words = {
    wrong_credentials: form.querySelector("[value=signUp]") ? `${WRONG} ${IF_NEW}` : WRONG,
    unavailable: "The server is not answering. Check your connection, and try again.",
  };
  const message = form.querySelector(".error");
  message.textContent = errorMessage(error, words);
  const isPassword = error.code === "wrong_credentials" || fieldProblems(error)[0]?.field === "password";
  form.elements[isPassword ? "password" : "name"].focus();
  message.scrollIntoView({ block: "center" });
}
