// The page that a confirmation link opens. It needs no session, since mail is often read on another device.

import { form } from "../account/form.js";
import { byId, el, fill } from "../site/dom.js";
import { client } from "../site/session.js";
import { checkLink, ifSpent } from "./link.js";

async function confirmAddress() {
  const { name, address } = await client.email.confirm(location.hash.slice(1));
  // A reload then says the same, and not that the link was used before.
  history.replaceState({ confirmed: { name, address } }, "", location.pathname);
  draw();
}

function showConfirmed({ name, address }, since) {
  const done = el("p", {}, el("bdi", {}, address), ` is ${since} the address of `, el("bdi", {}, name), ".");
  fill(byId("step"), done, el("p", {}, el("a", { href: "/account" }, "Choose which mail you get")));
}

function ask({ name, address, confirmed }) {
  if (confirmed) return showConfirmed({ name, address }, "already");
  fill(
    byId("step"),
    el("p", {}, "Make ", el("bdi", {}, address), " the address of ", el("bdi", {}, name), "?"),
    el("p", {}, "Confirm only if you entered this address yourself, on your own account."),
    form("Confirm", ifSpent(confirmAddress, showSpent)),
  );
}

function showSpent() {
  fill(
    byId("step"),
    el("p", {}, "This link no longer works. It has expired or been replaced, or part of it is missing."),
    el("p", {}, el("a", { href: "/account" }, "See your address, or ask for a new link")),
  );
}

function draw() {
  if (!location.hash && history.state?.confirmed) showConfirmed(history.state.confirmed, "now");
  else checkLink((token) => client.email.checkConfirmation(token), ask, showSpent);
}

addEventListener("hashchange", draw);
draw();
