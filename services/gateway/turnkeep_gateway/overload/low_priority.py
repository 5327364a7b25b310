"""Runs the short jobs that a crowd can cause by the thousand, so that moves come first and the jobs still get done.

A move takes several turns of the event loop. So all jobs share one short slice in a turn, and they pause while a
command is under way, which also leaves Redis and the CPU to it. They pause for at most half of the time.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sized
from typing import Literal

SHORTEST_SLICE_S = 0.000_1
# On a busy gateway the loop turns rarely. So a slice grows to this share of the CPU time used since the last one.
SHARE_OF_OTHER_WORK = 0.25
# Enough for a move that waits for a disk.
LONGEST_PAUSE_S = 0.01
# Polled, so that a command need not know of this.
_POLL_S = 0.001

Job = Callable[[], None]
# Each has its own queue, and they take turns. So a player's handshake does not wait for 10,000 writes.
Kind = Literal["handshakes", "messages", "deliveries", "writes"]


class LowPriority:
    def __init__(self, unanswered_commands: Sized) -> None:
        self._unanswered_commands = unanswered_commands
        self._queues: defaultdict[Kind, deque[Job]] = defaultdict(deque)
        self._is_planned = False
        # Grows with the time for which jobs are queued and not paused. A pause uses it up.
        self._may_pause_s = 0.0
        self._counted_until_s = 0.0

    def add(self, kind: Kind, *jobs: Job) -> None:
        self._queues[kind] += jobs
        if not self._is_planned:
            self._counted_until_s = time.monotonic()
            self._plan_slice()

    async def turn(self) -> None:
        """For a task that serves a crowd in rounds to await between them."""
        has_come = asyncio.Event()
        self.add("deliveries", has_come.set)
        await has_come.wait()

    def _plan_slice(self) -> None:
        self._is_planned = True
        asyncio.get_running_loop().call_soon(self._run_or_pause, time.thread_time(), False)

    def _run_or_pause(self, planned_s: float, was_paused: bool) -> None:
        now_s = time.monotonic()
        passed_s, self._counted_until_s = now_s - self._counted_until_s, now_s
        self._may_pause_s += -passed_s if was_paused else passed_s
        self._may_pause_s = min(max(self._may_pause_s, 0), LONGEST_PAUSE_S)
        if self._unanswered_commands and self._may_pause_s >= _POLL_S:
            asyncio.get_running_loop().call_later(_POLL_S, self._run_or_pause, planned_s, True)
        else:
            self._run_slice(planned_s)

    def _run_slice(self, planned_s: float) -> None:
        now_s = time.thread_time()
        until_s = now_s + max((now_s - planned_s) * SHARE_OF_OTHER_WORK, SHORTEST_SLICE_S)
        try:
            while self._queues and time.thread_time() < until_s:
                self._run_next_queue(until_s)
        finally:
            self._is_planned = False
            if self._queues:
                self._plan_slice()

    def _run_next_queue(self, until_s: float) -> None:
        kind, jobs = next(iter(self._queues.items()))
        while jobs:
            jobs.popleft()()
            if time.thread_time() >= until_s:
                break
        del self._queues[kind]
        if jobs:
            self._queues[kind] = jobs
