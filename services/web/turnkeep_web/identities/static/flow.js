// Starts the code flow. Its secrets stay in this tab's storage until callback.js takes them.

import { client, me } from "../site/session.js";
import { readStored, writeStored } from "../site/storage.js";

/** Leaves the page. A player who is signed in links the identity, and anyone else signs in with it. */
export function goToProvider(provider) {
  const returnTo = location.pathname.startsWith("/sign-in/") ? "/" : location.href;
  return startFlow(provider, { returnTo, linkTo: me()?.id });
}

/** Leaves the page. Without `linkTo`, the identity signs in, whoever is signed in now. */
export async function startFlow(provider, { returnTo, linkTo }) {
  const flow = await client.identities.authorize(provider, new URL(`/sign-in/${provider}`, location.origin));
  writeStored("flow", { flow, returnTo, linkTo }, "sessionStorage");
  location.assign(flow.url);
}

/** What `startFlow` stored. It can be taken once, and a reload keeps only where to return to. */
export function takeFlow() {
  const pending = readStored("flow", "sessionStorage");
  writeStored("flow", null, "sessionStorage");
  return pending ?? { returnTo: history.state?.returnTo ?? "/" };
}
