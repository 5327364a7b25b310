"""Runs a job on batches of partitions, with one batch in flight for each master.

A node that is slow or frozen therefore delays only its own partitions. A partition is in one batch at a time, even
while its slot migrates, so its calls stay in order.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Iterable

from turnkeep.redis.keys import Partition
from turnkeep.redis.topology import Node, Topology

# Returns the partitions that should come first in the next batch.
Job = Callable[[list[Partition]], Awaitable[Iterable[Partition]]]


class PerNodeBatcher:
    def __init__(self, topology: Topology, job: Job) -> None:
        self._topology = topology
        self._job = job
        self._waiting: dict[Partition, None] = {}
        self._in_flight: set[Partition] = set()
        self._busy: set[Node | None] = set()
        # Only while it runs.
        self._tasks: asyncio.TaskGroup | None = None
        self._stopping = asyncio.Event()

    def wake(self, partition: Partition) -> None:
        self._waiting[partition] = None
        node = self._topology.master_of(partition.slot)
        if node not in self._busy and self._tasks and partition not in self._in_flight:
            self._busy.add(node)
            # A new context, since the caller's may belong to one request.
            self._tasks.create_task(self._run_batch(node), context=contextvars.Context())

    def stop(self) -> None:
        """Makes `run` return once the batches in flight are done."""
        self._tasks = None
        self._stopping.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            self._tasks = None if self._stopping.is_set() else tasks
            try:
                self._wake_waiting()
                await self._stopping.wait()
            finally:
                self._tasks = None

    async def _run_batch(self, node: Node | None) -> None:
        """The batch is chosen only now, so it has every partition that was woken in one turn of the event loop."""
        master_of = self._topology.master_of
        batch = [each for each in self._waiting if master_of(each.slot) is node and each not in self._in_flight]
        for partition in batch:
            del self._waiting[partition]
        self._in_flight.update(batch)
        try:
            self._waiting = dict.fromkeys(await self._job(batch)) | self._waiting
        except BaseException:
            # The group is about to fail, and takes no more tasks.
            self._tasks = None
            raise
        self._in_flight.difference_update(batch)
        self._busy.remove(node)
        self._wake_waiting()

    def _wake_waiting(self) -> None:
        for partition in self._waiting:
            self.wake(partition)
