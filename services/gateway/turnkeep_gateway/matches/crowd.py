"""The watchers of a popular match, who are served a few at a time, at a low priority."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from turnkeep_gateway.matches.watch import Watch, Watcher
from turnkeep_gateway.overload.low_priority import LowPriority

SENDS_PER_JOB = 16
# A crowd that is further behind than this catches up from Redis.
MOST_QUEUED = 256

Delivery = Callable[[Watch], None]


class Crowd:
    def __init__(self, low_priority: LowPriority) -> None:
        self._low_priority = low_priority
        self.watches: dict[Watcher, Watch] = {}
        # Those that are not in sync, longest waiting first.
        self.behind: dict[Watcher, Watch] = {}
        # How many deliveries were ever queued, which is the number of the next one.
        self.deliveries = 0
        self._queued: list[Delivery] = []
        self._is_delivering = False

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
        if not self._is_delivering:
            self._is_delivering = True
            self._low_priority.add("deliveries", partial(self._step, self._deliver()))

    def _step(self, steps: Iterator[bool]) -> None:
        if next(steps, False):
            self._low_priority.add("deliveries", partial(self._step, steps))

    def _deliver(self) -> Iterator[bool]:
        """Each pass makes all that were queued during the last, so a crowd that lags needs fewer writes."""
        try:
            while self._queued:
                numbered = list(enumerate(self._queued, self.deliveries - len(self._queued)))
                self._queued.clear()
                watches, per_job = list(self.watches.values()), max(1, SENDS_PER_JOB // len(numbered))
                for start in range(0, len(watches), per_job):
                    for watch in watches[start : start + per_job]:
                        for number, delivery in numbered:
                            if watch.is_in_sync and number >= watch.first_delivery:
                                delivery(watch)
                    yield True
        finally:
            self._is_delivering = False
