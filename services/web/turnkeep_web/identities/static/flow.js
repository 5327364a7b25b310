// Starts the code flow. Its secrets stay in this tab's storage until callback.js takes them.

import { client, me } from "../site/session.js";
import { readStored, writeStored } from "../site/storage.js";

/** Leaves the page. A player who is signed in links the identity, and anyone else signs in with it. */
export async function goToProvider(provider) {
  const flow = await client.identities.authorize(provider, new URL(`/sign-in/${provider}`, location.origin));
  const returnTo = location.pathname.startsWith("/sign-in/") ? "/" : location.href;
  writeStored("flow", { flow, returnTo, linkTo: me()?.id }, "sessionStorage");
  location.assign(flow.url);
}

/** What `goToProvider` stored. It can be taken once, and a reload keeps only where to return to. */
export function takeFlow() {
  const pending = readStored("flow", "sessionStorage");
  writeStored("flow", null, "sessionStorage");
  return pending ?? { returnTo: history.state?.returnTo ?? "/" };
}
