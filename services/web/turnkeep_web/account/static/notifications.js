// What the player is notified of in each channel, and the switch for pushes to this device.

import { div, el, fill, hint } from "../site/dom.js";
import { client } from "../site/session.js";
import { attempt } from "../site/toasts.js";
import { action } from "../site/widgets.js";
import { canPush, ownSubscription, turnOff, turnOn } from "./push.js";
import { section } from "./section.js";

const CHANNELS = { push: "Push", email: "E-mail" };
const KINDS = {
  turn: "It is my turn",
  deadline: "My time is running out",
  challenge: "I am challenged",
  result: "A match has ended",
};

export async function notificationSection() {
  const { channels, settings } = await client.notifications.get();
  const offered = Object.keys(CHANNELS).filter((channel) => channel in channels);
  if (!offered.length) return null;
  const head = el(
    "tr",
    {},
    ["When", ...offered.map((channel) => CHANNELS[channel])].map((text) => heading("col", text)),
  );
  const rows = Object.entries(KINDS).map(([kind, label]) =>
    el(
      "tr",
      {},
      heading("row", label),
      offered.map((channel) => el("td", {}, checkbox(channel, kind, settings))),
    ),
  );
  return section(
    "Notifications",
    hint("They are sent only while you are away."),
    channels.push && (await deviceSwitch(channels.push.public_key)),
    el("table", { className: "choices-by-channel" }, el("thead", {}, head), el("tbody", {}, rows)),
  );
}

function heading(scope, text) {
  return el("th", { scope }, text);
}

function checkbox(channel, kind, settings) {
  const label = `${CHANNELS[channel]}: ${KINDS[kind]}`;
  const box = el("input", { type: "checkbox", checked: settings[channel][kind], "aria-label": label });
  let saved = box.checked;
  let saving = Promise.resolve();
  const save = async () => {
    const isOn = box.checked;
    if (await attempt(() => client.notifications.choose({ [channel]: { [kind]: isOn } }))) saved = isOn;
    else box.checked = saved;
  };
  // One at a time, or a retry of an earlier choice could arrive after a later one.
  box.onchange = () => {
    saving = saving.then(save);
  };
  return box;
}

async function deviceSwitch(publicKey) {
  if (!canPush) return hint("This browser cannot receive pushes from this site.");
  const status = el("span", { role: "status" });
  let own;
  const draw = async (problem) => {
    own = await ownSubscription();
    fill(status, problem ?? `Push is ${own ? "on" : "off"} for this device.`);
    fill(toggle, own ? "Turn off" : "Turn on");
  };
  const toggle = action("", async () => {
    if (own) return draw(await turnOff(own));
    try {
      await draw((await turnOn(publicKey)) ? null : "Allow notifications for this site in your browser's settings.");
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
      await draw("Your browser could not subscribe. Its push service may be off, as it is in a private window.");
    }
  });
  await draw();
  return div("spread", status, toggle);
}
