// Small parts that the arena's pages share.

import { button, el } from "../site/dom.js";
import { attempt, toast } from "../site/toasts.js";
import { rules } from "./rules.js";

/** A card's name, cost and text. */
export function faceOf(card, note) {
  const cost = [card.cost === 1 ? "1 beat" : `${card.cost} beats`, note].filter(Boolean).join(" · ");
  return [el("b", {}, card.name), " ", el("span", { className: "cost" }, cost), " ", el("span", {}, card.text)];
}

export function beatRuler() {
  const beats = Array.from({ length: rules.beats }, (_, index) => el("span", {}, `Beat ${index + 1}`));
  return el("div", { className: "lane ruler", "aria-hidden": "true" }, beats);
}

export function glossary() {
  const entries = Object.entries(rules.keywords).map(([word, meaning]) => [el("dt", {}, word), el("dd", {}, meaning)]);
  return el("details", { className: "card glossary" }, el("summary", {}, "Keywords"), el("dl", {}, entries));
}

/** A button that shows its action's refusal, and takes no second press meanwhile. */
export function action(label, run, properties = {}) {
  const control = button(
    label,
    async () => {
      if (control.ariaDisabled === "true") return;
      control.ariaDisabled = "true";
      await attempt(run);
      control.ariaDisabled = null;
    },
    properties,
  );
  return control;
}

export function copyButton(label, text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."), cannotCopy);
  return Boolean(navigator.clipboard) && button(label, copy);
}

function cannotCopy() {
  toast("The browser did not allow copying. Select the text instead.", { isTrouble: true });
}

export function cardButton(face, onclick, properties = {}) {
  return button(face, onclick, { className: "face", ...properties });
}
