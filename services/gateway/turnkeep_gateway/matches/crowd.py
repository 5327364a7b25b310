"""The watchers of a popular match, who are served a few at a time with the event loop running in between."""

import asyncio
from collections.abc import Callable
from itertools import islice

from turnkeep_gateway.matches.watch import Watch, Watcher

_SENDS_PER_TURN = 64
# A crowd that is further behind than this catches up from Redis.
MOST_QUEUED = 256

Delivery = Callable[[Watch], None]


class Crowd:
    def __init__(self) -> None:
        self.watches: dict[Watcher, Watch] = {}
        # Those that are not in sync, longest waiting first.
        self.behind: dict[Watcher, Watch] = {}
        # How many deliveries were ever queued, which is the number of the next one.
        self.deliveries = 0
        self._queued: list[Delivery] = []
        self._delivering: asyncio.Task[None] | None = None

    @property
    def is_full(self) -> bool:
        return len(self._queued) >= MOST_QUEUED

    def remove(self, watcher: Watcher) -> Watch | None:
        self.behind.pop(watcher, None)
        return self.watches.pop(watcher, None)

    def longest_behind(self, count: int) -> list[Watch]:
        return list(islice(self.behind.values(), count))

    def mark_all_behind(self) -> None:
        self._queued.clear()
        self.behind |= self.watches
        for watch in self.watches.values():
            watch.is_in_sync = False

    def queue(self, delivery: Delivery) -> None:
        """It is made, in order, to each watch that is in sync now and stays so."""
        self._queued.append(delivery)
        self.deliveries += 1
        if self._delivering is None:
            self._delivering = asyncio.create_task(self._deliver())

    async def _deliver(self) -> None:
        try:
            while self._queued:
                numbered = list(enumerate(self._queued, self.deliveries - len(self._queued)))
                self._queued.clear()
                watches, per_turn = list(self.watches.values()), max(1, _SENDS_PER_TURN // len(numbered))
                for start in range(0, len(watches), per_turn):
                    # First of all, so that the players' frames are written before any work is done for the crowd.
                    await asyncio.sleep(0)
                    for watch in watches[start : start + per_turn]:
                        for number, delivery in numbered:
                            if watch.is_in_sync and number >= watch.first_delivery:
                                delivery(watch)
        finally:
            self._delivering = None
