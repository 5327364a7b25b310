"""Collects garbage without long pauses.

Python's full collection traverses every socket and cached match, and nobody can move meanwhile. So only young objects
are collected, often and between the event loop's callbacks, and the survivors are frozen: no later collection looks at
them. Reference counting still frees a frozen object, unless it is part of a cycle.

Turnkeep leaves no cycle behind a socket, a request or a match, and the cycles that a game's rules make and drop within
one call die young. For any that last longer there is still a full collection, once the heap has outgrown its contents.
"""

import asyncio
import gc
import sys
import time
from collections.abc import Sized

from turnkeep.process.logs import log

# Python's own trigger counts allocations less deallocations. A move replaces as many objects as it makes, so young
# objects would pile up unnoticed until one collection had to traverse those of every match.
_COLLECT_EVERY_S = 0.025
# Freezing also takes what happens to be in use at that moment, so it waits until there are this many young objects.
_OBJECTS_PER_FREEZE = 2000
# For a callback that allocates a great deal. Older generations are never collected automatically.
_THRESHOLDS = 10_000, 2**31 - 1, 2**31 - 1

# Counting the heap's blocks takes about 1 ms for each 200 MB.
_MEASURE_EVERY_S = 5
# More than a socket, a feed or a chess match of average length takes.
BLOCKS_PER_ITEM = 500
# About 70 MB.
_LEAST_BLOCKS = 1_000_000
_MAX_GROWTH = 2


class Collector:
    def __init__(self) -> None:
        self._contents: list[Sized] = []
        # How many blocks beyond the contents' allowance are taken to be in use.
        self._baseline_blocks = _LEAST_BLOCKS

    def allow_for(self, *contents: Sized) -> None:
        """The heap may grow with the number of items in these, without being suspected of holding garbage."""
        self._contents += contents

    async def run(self) -> None:
        gc.freeze()
        gc.set_threshold(*_THRESHOLDS)
        while True:
            for _ in range(round(_MEASURE_EVERY_S / _COLLECT_EVERY_S)):
                await asyncio.sleep(_COLLECT_EVERY_S)
                self.collect_young()
            self.collect_all_if_grown()

    def collect_young(self) -> None:
        if len(gc.get_objects(0)) + len(gc.get_objects(1)) < _OBJECTS_PER_FREEZE:
            gc.collect(0)
        else:
            gc.collect(1)
            gc.freeze()

    def collect_all_if_grown(self) -> None:
        blocks = self._unexplained_blocks()
        if blocks <= _MAX_GROWTH * self._baseline_blocks:
            self._baseline_blocks = min(self._baseline_blocks, blocks)
            return
        began_s = time.monotonic()
        found = self.collect_all()
        # Only a server has contents. A command such as `export` may pause unremarked.
        if self._contents:
            log.warning("paused to collect all garbage", ms=round((time.monotonic() - began_s) * 1000), in_cycles=found)

    def collect_all(self) -> int:
        """Returns the number of objects that were garbage."""
        gc.unfreeze()
        found = gc.collect()
        gc.freeze()
        self._baseline_blocks = self._unexplained_blocks()
        return found

    def _unexplained_blocks(self) -> int:
        return max(_LEAST_BLOCKS, sys.getallocatedblocks() - BLOCKS_PER_ITEM * sum(map(len, self._contents)))


# There is one heap to a process.
collector = Collector()
