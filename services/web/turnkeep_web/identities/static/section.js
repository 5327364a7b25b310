// The account page's list of linked identities.

import { section } from "../account/section.js";
import { div, el, fill, hint, span } from "../site/dom.js";
import { action } from "../site/presses.js";
import { client } from "../site/session.js";
import { goToProvider } from "./flow.js";

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export async function identitySection() {
  const [providers, linked] = await Promise.all([client.identities.providers(), client.identities.mine()]);
  if (!providers.length && !linked.length) return null;
  const list = el("ul", { className: "rows" });
  const unlink = async (id) => {
    await client.identities.unlink(id);
    fill(list, (await client.identities.mine()).map(row));
  };
  const row = ({ id, provider, issuer, linked_ms }) =>
    el(
      "li",
      { className: "spread" },
      el("span", {}, provider ?? issuer, span("quiet", `, linked ${MOMENT.format(linked_ms)}`)),
      Object.assign(
        action("Unlink", () => unlink(id)),
        { ariaLabel: `Unlink ${provider ?? issuer}` },
      ),
    );
  fill(list, linked.map(row));
  const links = providers.map(({ name }) => action(`Link ${name}`, () => goToProvider(name)));
  return section("Linked accounts", hint("Sign in with these on any device."), list, div("row", links));
}
