"""Schedules sockets' writes.

A write waits until the batch from Redis has been read, so that an ack can still join its frame. Spectators are written
to a few at a time, with the event loop running in between, so that a crowd does not delay the players.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable

SPECTATORS_PER_TURN = 8
# On a busy gateway the loop turns rarely, and a few spectators per turn would let frames pile up. So a turn writes to
# more of them the longer the last one took.
SPECTATORS_PER_S = 20_000
MOST_SPECTATORS_PER_TURN = 256
# Under overload frames do pile up, and go out in fewer writes.
OVERLOADED_SPECTATOR_WAIT_S = 1

Flush = Callable[[], None]


class Flusher:
    def __init__(self) -> None:
        self.is_overloaded = False
        self._players: list[Flush] = []
        self._spectators: deque[Flush] = deque()
        self._postponed: list[Flush] = []
        self._next_turn: asyncio.Handle | None = None
        # When the last turn ended, if it left spectators waiting.
        self._waiting_since_s: float | None = None

    def schedule(self, flush: Flush, is_player: bool) -> None:
        if is_player:
            self._players.append(flush)
        elif not self.is_overloaded:
            self._spectators.append(flush)
        else:
            if not self._postponed:
                asyncio.get_running_loop().call_later(OVERLOADED_SPECTATOR_WAIT_S, self._release_postponed)
            self._postponed.append(flush)
            return
        self._plan_turn()

    def _release_postponed(self) -> None:
        self._spectators += self._postponed
        self._postponed.clear()
        self._plan_turn()

    def _plan_turn(self) -> None:
        if self._next_turn is None:
            self._next_turn = asyncio.get_running_loop().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        flushes, self._players, self._next_turn = self._players, [], None
        for flush in flushes:
            flush()
        if self._spectators:
            self._write_to_some_spectators()

    def _write_to_some_spectators(self) -> None:
        spectators = self._spectators
        waited_s = 0 if self._waiting_since_s is None else time.monotonic() - self._waiting_since_s
        count = min(SPECTATORS_PER_TURN + int(waited_s * SPECTATORS_PER_S), MOST_SPECTATORS_PER_TURN, len(spectators))
        if count < len(spectators):
            self._plan_turn()
        for _ in range(count):
            spectators.popleft()()
        self._waiting_since_s = time.monotonic() if spectators else None
