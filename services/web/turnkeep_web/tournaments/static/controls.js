// Buttons and dialogs that act once, and only as what the player saw when they pressed.

import { button, div, el } from "../site/dom.js";
import { errorMessage } from "../site/errors.js";
import { action, drawControls } from "../site/presses.js";
import { showDialog } from "../site/widgets.js";

/** Returns a function that draws `{ label, run, className }` choices in the element. */
export function buttonRow(element) {
  const actionFor = ({ label, run, className }) => action(label, run, className);
  // So that the first choices also count as having just appeared.
  drawControls(element);
  return (offered) => drawControls(element, offered.filter(Boolean).map(actionFor));
}

/** Asks before `run`. A refusal is shown in the dialog, which keeps what was typed. */
export async function confirmThen(title, content, label, run) {
  if (document.querySelector("dialog[open]")) return;
  const refusal = el("p", { className: "error", role: "alert" });
  const buttons = el("div", { className: "row", tabIndex: -1 });
  const body = div("stack", el("h2", { id: "confirm-title" }, title), content, refusal, buttons);
  const dialog = el("dialog", { "aria-labelledby": "confirm-title" }, body);
  const confirm = async () => {
    refusal.textContent = "";
    try {
      await run();
      dialog.close();
    } catch (error) {
      if (!dialog.open || !error.code) throw error;
      refusal.textContent = errorMessage(error);
      // In a low window the refusal pushes the buttons out of view.
      buttons.scrollIntoView({ block: "nearest" });
    }
  };
  buttonRow(buttons)([
    { label: "Go back", run: () => dialog.close() },
    { label, run: confirm, className: "primary" },
  ]);
  document.body.append(dialog);
  await showDialog(dialog);
  dialog.remove();
}

/** Previous and Next. `show(hasMore)` is called with each page that has been read. */
export function pager(size, onTurn) {
  const turn = (step) => () => {
    self.offset = Math.max(0, self.offset + step);
    onTurn();
  };
  const [previous, next] = [button("Previous", turn(-size)), button("Next", turn(size))];
  const self = {
    offset: 0,
    element: el("div", { className: "row pager", hidden: true }, previous, next),
    show(hasMore) {
      previous.disabled = !self.offset;
      next.disabled = !hasMore;
      self.element.hidden = !self.offset && !hasMore;
    },
  };
  return self;
}
