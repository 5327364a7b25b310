// An inbox of notices, followed on the socket.

import { Changing } from "./signals.js";

const KEPT_NOTICES = 200;

export class Inbox extends Changing {
  hasBegun = false;
  #board;
  #after;
  #unread = [];

  constructor(board, after) {
    super();
    this.#board = board;
    this.#after = after;
  }

  get request() {
    return { op: "follow", board: this.#board, after: this.#after };
  }

  receive({ op, after, notice }) {
    this.hasBegun = true;
    this.#after = op === "following" ? after : notice.id;
    if (op === "notice" && this.#unread.push(notice) > KEPT_NOTICES) this.#unread.shift();
    this.changes.tell();
  }

  async *read() {
    try {
      while (true) yield await this.until(() => this.#unread.shift());
    } catch (error) {
      if (error.code !== "closed") throw error;
    }
  }
}
