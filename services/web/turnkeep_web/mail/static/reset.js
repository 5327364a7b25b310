// Asks for a reset link or, when such a link opened the page, for the new password.

import { addressInput, form, newPassword } from "../account/form.js";
import { button, byId, div, el, fill, hint } from "../site/dom.js";
import { authenticate, client, me } from "../site/session.js";
import { attempt } from "../site/toasts.js";
import { checkLink, ifSpent } from "./link.js";

function askForAddress(why) {
  const address = addressInput();
  const send = async () => {
    await client.email.requestReset(address.value);
    history.replaceState({ isSent: true }, "", location.pathname);
    draw();
  };
  const fields = el("label", {}, "E-mail address", address);
  const how = hint("Enter the address that you confirmed for your account.");
  fill(byId("step"), why ? el("p", {}, why) : null, how, form("Send a link", send, fields));
}

function showSpent() {
  askForAddress("This link no longer works. It has been used or has expired, or part of it is missing.");
}

function showSent() {
  const startAgain = () => {
    history.replaceState(null, "");
    draw();
  };
  fill(
    byId("step"),
    el("p", {}, "If a player has confirmed this address, a link is on its way to it."),
    hint("Look in your spam folder too. If no new mail comes, the link in the last one still works."),
    div("row", button("Enter another address", startAgain)),
  );
}

function askForPassword(player) {
  const token = location.hash.slice(1);
  const password = newPassword();
  const save = async () => {
    const { id, name } = await client.email.resetPassword(token, password.value);
    // Another tab that this signs out makes this one reload.
    history.replaceState({ changedFor: name }, "", location.pathname);
    // Someone else's session stays, since a guest could not get theirs back.
    if (!me() || me().id === id) await attempt(() => authenticate("signIn", name, password.value));
    draw();
  };
  fill(
    byId("step"),
    el("p", {}, "Choose a password for ", el("bdi", {}, player.name), "."),
    hint("This signs you out on every other device."),
    form("Set the password", ifSpent(save, showSpent), el("label", {}, "New password", password)),
  );
}

function showChanged(name) {
  const done = el("p", {}, "The password of ", el("bdi", {}, name), " has changed.");
  fill(byId("step"), done, el("p", {}, el("a", { href: "/" }, "Back to the lobby")));
}

function draw() {
  if (location.hash) checkLink((token) => client.email.checkReset(token), askForPassword, showSpent);
  else if (history.state?.changedFor) showChanged(history.state.changedFor);
  else if (history.state?.isSent) showSent();
  else askForAddress();
}

addEventListener("hashchange", draw);
draw();
