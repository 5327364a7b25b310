// A press acts once, and only on the state that its button was drawn for.

import { button, el, redraw } from "./dom.js";
import { attempt } from "./toasts.js";

// A press this soon after a button has appeared or moved was aimed at what was there before.
const SETTLE_MS = 500;
// A navigation can be stopped, and no event says so.
const LEAVING_MS = 10_000;
// A quick answer shows no message.
const QUIET_MS = 1000;

const states = new WeakMap();
const drawnInto = new WeakSet();

/** Runs `run` for a press and shows its refusal. Ignores presses while it runs, and the rest of a double click. */
export function onPress(control, run) {
  const state = { run, isBusy: false, settling: null };
  states.set(control, state);
  control.onclick = async (event) => {
    if (state.isBusy || state.settling || event.detail > 1) return;
    state.isBusy = true;
    mark(control);
    await attempt(state.run);
    state.isBusy = false;
    mark(control);
  };
  return control;
}

export function action(label, run, className = "") {
  return onPress(button(label, null, { className }), run);
}

/**
 * Like `redraw`, for actions that come and go. One that stays keeps its focus and takes the new `run`.
 * One that has appeared or moved ignores presses for a moment.
 */
export function drawControls(element, ...children) {
  const places = new Map(actionsIn(element).map((control) => [control, placeOf(control)]));
  const hadFocus = element.contains(document.activeElement);
  // An absent part leaves an empty text, so that those after it are still compared with their old selves.
  const parts = children.flat(Infinity).map((part) => part || "");
  const runs = parts.flatMap(actionsIn).map((control) => states.get(control).run);
  // With its marks, a button that is waiting would differ from its new self, and be replaced by one that is not.
  for (const control of places.keys()) mark(control, false);
  redraw(element, parts);
  for (const control of actionsIn(element)) mark(control);
  for (const [index, control] of actionsIn(element).entries()) {
    states.get(control).run = runs[index];
    if (drawnInto.has(element) && places.get(control) !== placeOf(control)) settle(control);
  }
  drawnInto.add(element);
  if (hadFocus && !element.contains(document.activeElement)) element.focus({ preventScroll: true });
}

/** Makes the form inert while `send` runs, and says so if that takes long. Only a failure makes it usable again. */
export async function sendForm(form, send) {
  const note = el("p", { className: "quiet", role: "status" }, "Waiting for the server…");
  const timer = setTimeout(() => {
    form.after(note);
    note.scrollIntoView({ block: "nearest" });
  }, QUIET_MS);
  form.inert = true;
  try {
    return await send();
  } catch (error) {
    form.inert = false;
    throw error;
  } finally {
    clearTimeout(timer);
    note.remove();
  }
}

/** Opens a modal dialog, which must not take the second click of the double click that opened it. */
export function openDialog(dialog) {
  const guarding = new AbortController();
  const guard = (event) => {
    if (event.detail <= 1) return guarding.abort();
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"])
    dialog.addEventListener(type, guard, { capture: true, signal: guarding.signal });
  dialog.showModal();
}

/** Opens another page. Await it in an action, which then stays busy while that page loads. */
export function goTo(path) {
  location.assign(path);
  return new Promise((resolve) => {
    addEventListener("pageshow", resolve, { once: true });
    setTimeout(resolve, LEAVING_MS);
  });
}

function settle(control) {
  const state = states.get(control);
  clearTimeout(state.settling);
  state.settling = setTimeout(() => {
    state.settling = null;
    mark(control);
  }, SETTLE_MS);
  mark(control);
}

/** `disabled` would lose the focus. */
function mark(control, isWaiting = states.get(control).isBusy || states.get(control).settling !== null) {
  control.toggleAttribute("data-waiting", isWaiting);
  control.ariaDisabled = isWaiting ? "true" : null;
}

function actionsIn(node) {
  return node.querySelectorAll ? [node, ...node.querySelectorAll("button")].filter((each) => states.has(each)) : [];
}

function placeOf(control) {
  const { x, y } = control.getBoundingClientRect();
  return `${Math.round(x)},${Math.round(y)}`;
}
