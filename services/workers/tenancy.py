"""Keeps a worker's fair share of the partitions.

No worker is in charge. Each counts who is present, lets go of what exceeds its share, and takes what
is free up to it. Safety never rests on this: every take and commit checks the lease itself.
"""

import asyncio
from collections.abc import Callable

from turnkeep.engine.catalog import Catalog
from turnkeep.store import leases
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.keys import Partition
from turnkeep.store.leases import Lease
from turnkeep.store.link import Link
from turnkeep_services.logs import RedisTrouble, log
from turnkeep_services.process import nap
from turnkeep_services.workers.rounds import Holding

BEAT_S = 0.2


def share(partitions: int, workers: list[str], worker_id: str) -> int:
    each, spare = divmod(partitions, len(workers))
    return each + (workers.index(worker_id) < spare)


class Tenancy:
    def __init__(
        self, link: Link, cluster: Cluster, catalog: Catalog, worker_id: str, on_beat: Callable[[], None]
    ) -> None:
        self.holdings: dict[Partition, Holding] = {}
        self.alarm = asyncio.Event()
        self._link = link
        self._cluster = cluster
        self._catalog = catalog
        self._worker_id = worker_id
        self._on_beat = on_beat

    async def run(self) -> None:
        trouble = RedisTrouble("lease renewal")
        while True:
            try:
                await self._beat()
            except Unavailable as error:
                trouble.failed(error)
            else:
                trouble.worked()
            self._on_beat()
            await nap(self.alarm, BEAT_S)

    async def hand_over(self) -> None:
        await leases.leave(self._link, self._cluster.keys, self._worker_id, self._catalog.offered)
        await self._release(list(self.holdings))

    async def _beat(self) -> None:
        held = [holding.lease for holding in self.holdings.values()]
        for lease, renewed in zip(held, await leases.ask(self._link, "renew", held), strict=True):
            if not renewed:
                del self.holdings[lease.partition]
                log.warning("lease lost", partition=lease.partition.number)
        await self._cluster.settle(self._link)
        workers = await leases.attend(self._link, self._cluster.keys, self._worker_id, self._catalog.offered)
        wanted = share(len(self._cluster.partitions), workers, self._worker_id)
        if len(self.holdings) > wanted:
            await self._release(list(self.holdings)[wanted:])
        elif len(self.holdings) < wanted:
            await self._take_up_to(wanted)

    async def _take_up_to(self, wanted: int) -> None:
        others = [partition for partition in self._cluster.partitions if partition not in self.holdings]
        free = await leases.unleased(self._link, others)
        taken = []
        while free and (missing := wanted - len(self.holdings)):
            bids = [Lease.for_worker(partition, self._worker_id) for partition in free[:missing]]
            del free[:missing]
            for lease, won in zip(bids, await leases.ask(self._link, "take", bids), strict=True):
                if won:
                    self.holdings[lease.partition] = Holding(lease, self._cluster.now_ms())
                    taken.append(lease.partition.number)
        if taken:
            log.info("partitions taken", partitions=taken)

    async def _release(self, partitions: list[Partition]) -> None:
        await leases.ask(self._link, "release", [self.holdings.pop(partition).lease for partition in partitions])
        await leases.call_for_rebalance(self._link, self._cluster.keys)
        log.info("partitions released", partitions=[partition.number for partition in partitions])
