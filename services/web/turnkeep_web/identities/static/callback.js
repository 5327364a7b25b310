// Finishes the code flow, and returns to the page that started it.

import { button, byId, div, el, fill } from "../site/dom.js";
import { authenticate, client, me, updatePlayer } from "../site/session.js";
import { errorMessage } from "../site/toasts.js";
import { takeFlow } from "./flow.js";

const { flow, returnTo, linkTo } = takeFlow();
const redirectedTo = location.href;
const wasLinked = history.state?.isLinked;
// Keeps the code out of the history.
history.replaceState({ returnTo }, "", location.pathname);

function show(message, ...actions) {
  const back = el("a", { className: "button", href: returnTo }, "Go back");
  fill(byId("outcome"), el("p", {}, message), div("row", actions, back));
}

function showError(error) {
  show(errorMessage(error));
}

async function signIn(idToken) {
  await authenticate("signInWithIdToken", idToken);
  location.replace(returnTo);
}

async function link(idToken) {
  if (me()?.id !== linkTo) return show("You have signed out since, so nothing was linked.");
  try {
    const { player } = await client.identities.link(idToken);
    history.replaceState({ returnTo, isLinked: true }, "");
    const oldName = me().name;
    updatePlayer({ name: player.name, isGuest: false });
    if (player.name === oldName) location.replace(returnTo);
    else show(["Linked. Your name was not free, so you are now ", el("bdi", {}, player.name), "."]);
  } catch (error) {
    if (error.code !== "identity_taken") throw error;
    const loss = me().isGuest ? " If you switch, you cannot come back to this guest or their games." : "";
    const switchPlayer = button("Switch to that player", () => signIn(idToken).catch(showError));
    show(`That ${flow.provider} account belongs to another player.${loss}`, switchPlayer);
  }
}

async function finish() {
  if (wasLinked) return location.replace(returnTo);
  const idToken = await client.identities.redeem(flow, redirectedTo);
  await (linkTo ? link(idToken) : signIn(idToken));
}

finish().catch(showError);
