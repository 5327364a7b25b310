"""Given to a server as a game, it measures in CPU time how long the event loop is held. probes.py reads it.

A timer is due every millisecond, so the CPU time between two of its calls is the longest turn plus at most that.
"""

import asyncio
import gc
import json
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turnkeep.game import Game

_TICK_S = 0.001


class Probe:
    def __init__(self) -> None:
        self._longest_s = {"hold": 0.0, "collection": 0.0}
        self._tick_s = self._collection_s = 0.0

    def report(self, *_: object) -> None:
        """Writes the longest since the last report beside this file. The first report starts the measuring."""
        if not self._tick_s:
            self._tick_s = time.thread_time()
            gc.callbacks.append(self._on_collection)
            asyncio.get_running_loop().call_soon_threadsafe(self._tick)
        longest_s, self._longest_s = self._longest_s, dict.fromkeys(self._longest_s, 0.0)
        partial = Path(__file__).with_name(f"{os.getpid()}.partial")
        partial.write_text(json.dumps(longest_s))
        partial.rename(partial.with_suffix(".json"))

    def _tick(self) -> None:
        self._note("hold", self._tick_s)
        self._tick_s = time.thread_time()
        asyncio.get_running_loop().call_later(_TICK_S, self._tick)

    def _on_collection(self, phase: str, _info: dict[str, Any]) -> None:
        if phase == "start":
            self._collection_s = time.thread_time()
        else:
            self._note("collection", self._collection_s)

    def _note(self, what: str, since_s: float) -> None:
        self._longest_s[what] = max(self._longest_s[what], time.thread_time() - since_s)


@dataclass
class Empty:
    pass


game = Game("probe", state=Empty, seats=1)
game.view(lambda _state, _table: {})
signal.signal(signal.SIGUSR1, Probe().report)
