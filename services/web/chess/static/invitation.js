// A match with a free seat: the link for its creator, and the way in for everyone else.

import { el } from "../site/dom.js";
import { client, me } from "../site/session.js";
import { requirePlayer } from "../site/sign-in.js";
import { toast } from "../site/toasts.js";
import { action, question, remark, row } from "./controls.js";

/** The table has no match if it is a private one that the visitor may not read yet. */
export function invitationActions({ id, match, color }, onJoined) {
  const join = async () => {
    await requirePlayer();
    await client.command(id, "join").catch((error) => {
      // Whoever signs in just now may turn out to have the seat.
      if (error.code !== "already_seated") throw error;
    });
    onJoined();
  };
  const cancel = () => row(action("Cancel the game", () => client.command(id, "abort")));
  const reservedFor = match?.view.opponent;
  if (color) return reservedFor ? [remark("Your challenge has been sent."), cancel()] : [share(id), cancel()];
  if (reservedFor && reservedFor === me()?.id) {
    const decline = action("Decline", () => client.command(id, "decline"));
    return [question("You have been challenged.", action("Accept", join, "primary"), decline)];
  }
  if (reservedFor) return [remark("The free seat is kept for one player. If that is you, sign in.")];
  return [!match && remark("If its seat is still free, it is yours."), row(action("Join", join, "primary"))];
}

function share(id) {
  const link = el("input", { value: `${location.origin}/m/${id}?game=chess`, readOnly: true });
  link.onfocus = () => link.select();
  const copy = async () => {
    link.select();
    // Only HTTPS and localhost have the clipboard's own API.
    const isCopied = await navigator.clipboard?.writeText(link.value).then(
      () => true,
      () => false,
    );
    toast(isCopied || document.execCommand("copy") ? "The link is copied." : "Copy the selected link.");
  };
  const label = el("label", {}, "Send this link to your opponent", link);
  return el("div", { className: "stack" }, label, action("Copy the link", copy, "primary"));
}
