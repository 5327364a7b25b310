// The form that opens a table, with the options that its game declares.

import { byId, div, el, fill, matchPath } from "../site/dom.js";
import { keptFields, personalFields, sharedFields } from "../site/option-fields.js";
import { action, goTo } from "../site/presses.js";
import { client } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { retryDuringOutages } from "../site/toasts.js";

const terms = byId("terms");
const { game } = terms.dataset;

function privacyField(isPrivate) {
  const box = el("input", { type: "checkbox", checked: Boolean(isPrivate) });
  const element = el("label", { className: "choice" }, box, "Private: only those with its link can join");
  return { element, read: () => box.checked };
}

retryDuringOutages(async () => {
  const description = await client.describeGame(game);
  const shared = keptFields(`table.options.${game}`, (kept) => sharedFields(description, kept));
  const own = keptFields(`table.personal.${game}`, (kept) => personalFields(description, kept));
  const privacy = keptFields(`table.private.${game}`, privacyField);
  const create = async () => {
    const options = { ...shared?.read(), ...own?.read(), private: privacy.read() };
    await requirePlayer();
    await goTo(matchPath((await client.createMatch(game, options)).id, game));
  };
  fill(terms, shared?.element, own?.element, privacy.element, div("row", action("Open the table", create, "primary")));
});
