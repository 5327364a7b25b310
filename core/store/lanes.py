"""Runs a job on batches of partitions, with one batch under way for each master.

So a node that is slow or frozen holds up its own partitions and no others. A partition is in one batch
at a time, also while its slot moves, so what is sent for it keeps its order.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable

from turnkeep.store.endpoint import Endpoint, Node
from turnkeep.store.keys import Partition

# Returns the partitions that should come first in the next batch.
Job = Callable[[list[Partition]], Awaitable[Iterable[Partition]]]


class Lanes:
    def __init__(self, endpoint: Endpoint, job: Job) -> None:
        self._endpoint = endpoint
        self._job = job
        self._waiting: dict[Partition, None] = {}
        self._under_way: set[Partition] = set()
        self._busy: set[Node | None] = set()
        self._alarm = asyncio.Event()
        self._is_stopping = False

    def wake(self, partition: Partition) -> None:
        if partition not in self._waiting:
            self._waiting[partition] = None
            self._alarm.set()

    def stop(self) -> None:
        """Makes `run` return once the batches under way are done."""
        self._is_stopping = True
        self._alarm.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while not self._is_stopping:
                for node, partitions in self._next_batches().items():
                    tasks.create_task(self._serve(node, partitions))
                await self._alarm.wait()
                self._alarm.clear()

    def _next_batches(self) -> dict[Node | None, list[Partition]]:
        batches: defaultdict[Node | None, list[Partition]] = defaultdict(list)
        for partition in list(self._waiting):
            node = self._endpoint.master_of(partition.slot)
            if node not in self._busy and partition not in self._under_way:
                del self._waiting[partition]
                self._under_way.add(partition)
                batches[node].append(partition)
        self._busy.update(batches)
        return batches

    async def _serve(self, node: Node | None, partitions: list[Partition]) -> None:
        self._waiting = dict.fromkeys(await self._job(partitions)) | self._waiting
        self._busy.remove(node)
        self._under_way.difference_update(partitions)
        if self._waiting:
            self._alarm.set()
