// The account page. Each section takes the account, and gives its elements or null.

import { identitySection } from "../identities/section.js";
import { emailSection } from "../mail/section.js";
import { byId, div, fill, hint } from "../site/dom.js";
import { client, withPlayer } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { retryDuringOutages } from "../site/toasts.js";
import { action } from "../site/widgets.js";
import { blockSection } from "./blocks.js";
import { gameDataSection } from "./game-data.js";
import { notificationSection } from "./notifications.js";
import { ownDataSection } from "./own-data.js";
import { passwordSection } from "./password.js";
import { sessionSections } from "./sessions.js";

const SECTIONS = [
  passwordSection,
  emailSection,
  identitySection,
  notificationSection,
  sessionSections,
  blockSection,
  gameDataSection,
  ownDataSection,
];

async function draw(player) {
  const sections = byId("sections");
  if (!player) {
    return fill(sections, hint("You are not signed in."), div("row", action("Sign in", requirePlayer, "primary")));
  }
  const account = await client.account();
  fill(sections, await Promise.all(SECTIONS.map((section) => section(account))));
}

withPlayer((player) => retryDuringOutages(() => draw(player)));
