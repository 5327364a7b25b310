// Ways to hear of a change.

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A plain timer that is given more than 24 days, or Infinity, fires at once. */
export function setLongTimeout(action, delayMs) {
  return setTimeout(action, Math.min(delayMs, LONGEST_TIMER_MS));
}

export class Listeners {
  #entries = new Set();

  /** Returns a function that removes the listener. */
  add(listener) {
    if (typeof listener !== "function") throw new TypeError("A listener must be a function.");
    const entry = { listener };
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  tell(...news) {
    for (const entry of [...this.#entries]) {
      try {
        if (this.#entries.has(entry)) entry.listener(...news);
      } catch (error) {
        // It surfaces as any uncaught error does, but cannot leave a frame half handled.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}

/** Something that changes until it fails. */
export class Changing {
  failure = null;
  changes = new Listeners();

  fail(refusal) {
    this.failure ??= refusal;
    this.changes.tell();
  }

  /** Resolves with the first truthy result of `read`. Rejects with `timeout()` after `timeoutMs`, if that is given. */
  until(read, timeoutMs, timeout) {
    return new Promise((resolve, reject) => {
      const end = (settle, outcome) => {
        clearTimeout(timer);
        stopListening();
        settle(outcome);
      };
      const check = () => {
        try {
          const result = read();
          if (result) end(resolve, result);
          else if (this.failure) end(reject, this.failure);
        } catch (error) {
          end(reject, error);
        }
      };
      const timer = timeoutMs == null ? undefined : setLongTimeout(() => end(reject, timeout()), timeoutMs);
      const stopListening = this.changes.add(check);
      check();
    });
  }
}
