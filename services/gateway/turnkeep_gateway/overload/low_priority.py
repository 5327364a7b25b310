"""A queue of short jobs that a crowd can cause by the thousand. The event loop runs between slices of them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

# A move takes several turns of the loop, and waits for a slice in each.
SHORTEST_SLICE_S = 0.000_1
# On a busy gateway the loop turns rarely, and short slices would let jobs pile up. So a slice may take a quarter of the
# CPU time that the rest of the last turn did, up to this.
LONGEST_SLICE_S = 0.003

Job = Callable[[], None]


class LowPriority:
    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        # When the next slice was planned, if one is.
        self._planned_s: float | None = None

    def add(self, *jobs: Job) -> None:
        self._jobs += jobs
        if self._planned_s is None:
            self._plan_slice()

    def _plan_slice(self) -> None:
        self._planned_s = time.thread_time()
        asyncio.get_running_loop().call_soon(self._run_slice, self._planned_s)

    def _run_slice(self, planned_s: float) -> None:
        now_s = time.thread_time()
        until_s = now_s + min(max((now_s - planned_s) / 4, SHORTEST_SLICE_S), LONGEST_SLICE_S)
        try:
            while self._jobs and now_s < until_s:
                self._jobs.popleft()()
                now_s = time.thread_time()
        finally:
            self._planned_s = None
            if self._jobs:
                self._plan_slice()
