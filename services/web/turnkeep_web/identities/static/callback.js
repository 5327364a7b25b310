// Finishes the code flow, and returns to the page that started it.

import { button, byId, div, el, fill } from "../site/dom.js";
import { authenticate, client, me, updatePlayer } from "../site/session.js";
import { errorMessage } from "../site/toasts.js";
import { startFlow, takeFlow } from "./flow.js";

const { flow, returnTo, linkTo } = takeFlow();
const redirectedTo = location.href;
// How far this page had come before a reload.
const { isLinked: wasLinked, taken } = history.state ?? {};
// Keeps the code out of the history.
history.replaceState({ returnTo, taken }, "", location.pathname);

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
    history.replaceState({ returnTo, taken: { provider: flow.provider, linkTo } }, "");
    offerSwitch(flow.provider, () => signIn(idToken));
  }
}

function offerSwitch(provider, switchPlayer) {
  const loss = me().isGuest ? " If you switch, you cannot come back to this guest or their games." : "";
  const offer = button("Switch to that player", () => switchPlayer().catch(showError));
  show(`That ${provider} account belongs to another player.${loss}`, offer);
}

async function finish() {
  if (wasLinked) return location.replace(returnTo);
  if (taken) {
    if (me()?.id !== taken.linkTo) return location.replace(returnTo);
    // The provider's token is stored nowhere, so after a reload a switch needs a new one.
    return offerSwitch(taken.provider, () => startFlow(taken.provider, { returnTo }));
  }
  const idToken = await client.identities.redeem(flow, redirectedTo);
  await (linkTo ? link(idToken) : signIn(idToken));
}

finish().catch(showError);
