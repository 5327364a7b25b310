"""The actors that a worker keeps between rounds, so that a move need not load its match."""

import os
import time
from collections import OrderedDict
from pathlib import Path

import psutil

from turnkeep.runtime.actor import Actor

# An actor that has had no envelope for this long has probably ended, and otherwise is cheap to load that seldom.
IDLE_S = 300
# Actors that load over several rounds are cached beyond the capacity, or a small cache would never let them finish.
_MOST_LOADING = 1024
# More than one, so that idle actors leave faster than new ones come.
_EVICTIONS_PER_CHECK_IN = 2

_LARGEST_DEFAULT = 100_000
# Twice what a chess match of average length takes.
_MEMORY_BYTES_PER_MATCH = 40_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

_ABSENT = None, 0.0


def default_capacity() -> int:
    """Fits the container's memory limit, or else one core's share of the machine, since each core may run a worker."""
    machine_bytes = psutil.virtual_memory().total
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    memory_bytes = machine_bytes // (os.cpu_count() or 1) if limit == "max" else min(int(limit), machine_bytes)
    return min(memory_bytes // _MEMORY_BYTES_PER_MATCH, _LARGEST_DEFAULT)


class ActorCache:
    """Holds only actors that agree with Redis, and evicts the least recently used."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        # Each actor, with the time at which it is idle. One that is checked out leaves None in its place: deleting
        # and adding a key for every move would make Python rebuild the whole table every so often, in one long pause.
        self._loaded: OrderedDict[str, tuple[Actor | None, float]] = OrderedDict()
        self._checked_out = 0
        self._loading: OrderedDict[str, Actor] = OrderedDict()

    def __len__(self) -> int:
        return len(self._loaded) - self._checked_out + len(self._loading)

    def check_out(self, actor_id: str, tip: str) -> Actor | None:
        """Removes the actor, and returns it if it is at this tip. So one whose commit fails is no longer cached."""
        actor, _ = self._loaded.get(actor_id, _ABSENT)
        if actor is None:
            actor = self._loading.pop(actor_id, None)
        else:
            self._loaded[actor_id] = _ABSENT
            self._checked_out += 1
        return actor if actor is not None and actor.tip == tip else None

    def check_in(self, actor: Actor) -> None:
        if not actor.is_cacheable:
            return
        if actor.is_loading:
            self._loading[actor.id] = actor
            if len(self._loading) > _MOST_LOADING:
                self._loading.popitem(last=False)
            return
        loaded, now_s = self._loaded, time.monotonic()
        self._checked_out -= loaded.get(actor.id) is _ABSENT
        loaded[actor.id] = actor, now_s + IDLE_S
        loaded.move_to_end(actor.id)
        for _ in range(_EVICTIONS_PER_CHECK_IN):
            if not loaded or (len(loaded) <= self._capacity and next(iter(loaded.values()))[1] > now_s):
                break
            self._checked_out -= loaded.popitem(last=False)[1] is _ABSENT
