"""Schedules sockets' writes.

A write waits until the batch from Redis has been read, so that an ack can still join its frame. Spectators are written
to at a low priority, so that a crowd does not delay the players.
"""

import asyncio
from collections.abc import Callable

from turnkeep_gateway.overload.low_priority import LowPriority

# Under overload, spectators' frames are left to pile up, and go out in fewer writes.
OVERLOADED_SPECTATOR_WAIT_S = 1

Flush = Callable[[], None]


class Flusher:
    def __init__(self, low_priority: LowPriority) -> None:
        self.is_overloaded = False
        self._players: list[Flush] = []
        self._low_priority = low_priority
        self._postponed: list[Flush] = []

    def schedule(self, flush: Flush, is_player: bool) -> None:
        if is_player:
            if not self._players:
                asyncio.get_running_loop().call_soon(self._write_to_players)
            self._players.append(flush)
        elif self.is_overloaded:
            if not self._postponed:
                asyncio.get_running_loop().call_later(OVERLOADED_SPECTATOR_WAIT_S, self._release_postponed)
            self._postponed.append(flush)
        else:
            self._low_priority.add("writes", flush)

    def _write_to_players(self) -> None:
        flushes, self._players = self._players, []
        for flush in flushes:
            flush()

    def _release_postponed(self) -> None:
        self._low_priority.add("writes", *self._postponed)
        self._postponed.clear()
