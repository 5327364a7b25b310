"""Keeps leases on a worker's fair share of the partitions.

There is no leader. Each worker counts the live workers, releases what exceeds its share, and takes free partitions up
to it. Safety never depends on this: every take and commit checks the lease itself.

While some worker lacks rules that running matches need, placement.py assigns particular partitions instead.
liveness.py says how a killed worker is found before its leases expire.
"""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from turnkeep.engine.catalog import Catalog
from turnkeep.process.logs import log
from turnkeep.process.tasks import running, sleep_unless_woken
from turnkeep.redis import Partition, PerNodeBatcher, RedisErrorLog, RedisRouter, Unavailable
from turnkeep.runtime import commit, leases
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.leases import Lease, Offer, Renewal
from turnkeep_workers.liveness import Liveness
from turnkeep_workers.loop import OwnedPartition
from turnkeep_workers.placement import place

HEARTBEAT_S = 0.2

# A partition whose assigned worker has not taken it by then may be taken by any worker.
_UNCLAIMED_S = 1
# Placing reads every partition, so with many it is done less often than at each heartbeat.
_PLACING_MS_PER_PARTITION = 1


def share(partitions: int, workers: list[str], worker_id: str) -> int:
    per_worker, spare = divmod(partitions, len(workers))
    return per_worker + (workers.index(worker_id) < spare)


@dataclass(eq=False)
class LeaseManager:
    router: RedisRouter
    deployment: Deployment
    catalog: Catalog
    worker_id: str
    liveness: Liveness
    on_heartbeat: Callable[[], None]
    # Called for a partition that needs a round.
    on_work: Callable[[Partition], None]

    def __post_init__(self) -> None:
        self.owned: dict[Partition, OwnedPartition] = {}
        # Those whose partitions are about to be sealed, or have been. They get no rounds.
        self.draining: set[Lease] = set()
        self.wake_up = asyncio.Event()
        self.leases_lost = 0
        self.errors = RedisErrorLog("worker registration")
        self._lease_errors = RedisErrorLog("lease renewal")
        self._batcher = PerNodeBatcher(self.deployment.topology, self._update_leases)
        self._share = 0
        # None while any partitions will do.
        self._assigned: set[Partition] | None = None
        self._placement: dict[Partition, str] | None = None
        self._free_since_s: dict[Partition, float] = {}
        # The workers, the partitions and the period that the share was last computed for.
        self._shared_for: object = None
        self._takes_in_flight = 0
        # The live workers, or None while a lease of any other must be left to expire.
        self._alive: Collection[str] | None = None

    def stop(self) -> None:
        """Makes `run` return once no lease is being taken, so that `hand_over` knows every lease."""
        self._batcher.stop()

    async def run(self) -> None:
        async with running(self._keep_renewing(), self._keep_registering()):
            await self._batcher.run()

    async def hand_over(self) -> None:
        await leases.unregister_worker(self.router, self.deployment.keys, self.worker_id, self.catalog.offered)
        await self._release(list(self.owned))

    async def _keep_renewing(self) -> None:
        while True:
            for partition in self.owned:
                self._batcher.wake(partition)
            self.on_heartbeat()
            await asyncio.sleep(HEARTBEAT_S)

    async def _keep_registering(self) -> None:
        while True:
            try:
                await self.deployment.sync_settings(self.router)
                can_judge = self.liveness.can_judge_others()
                offers = await leases.register_worker(
                    self.router, self.deployment.keys, self.worker_id, self.catalog.offered, drops_dead=can_judge
                )
                self._alive = offers.keys() if can_judge else None
                await self._compute_share(offers)
                self.errors.succeeded()
            except Unavailable as error:
                self.errors.failed(error)
                self._alive = None
                # The list of workers may be on a shard that is down, and free partitions should not wait for it.
                if self.deployment.topology.is_cluster:
                    self._share, self._assigned, self._shared_for = len(self.deployment.partitions), None, None
            if len(self.owned) != self._share or (self._assigned and self._assigned != self.owned.keys()):
                for partition in self.deployment.partitions:
                    self._batcher.wake(partition)
            await sleep_unless_woken(self.wake_up, HEARTBEAT_S)

    async def _compute_share(self, offers: dict[str, Offer]) -> None:
        partitions, placement = self.deployment.partitions, None
        # Periods follow Redis's clock, so that all workers read at about the same time and agree.
        period = self.deployment.now_ms() // (len(partitions) * _PLACING_MS_PER_PARTITION)
        if self._shared_for == (offers, partitions, period):
            return
        if any(offer != offers[self.worker_id] for offer in offers.values()):
            placement = place(await leases.running_matches(self.router, partitions), offers)
        if placement is None:
            self._share, self._assigned = share(len(partitions), sorted(offers), self.worker_id), None
        else:
            free, now_s = await leases.unleased(self.router, partitions), time.monotonic()
            if placement != self._placement or self._assigned is None:
                self._assigned = {partition for partition, owner in placement.items() if owner == self.worker_id}
                self._free_since_s = {}
            self._free_since_s = {partition: self._free_since_s.get(partition, now_s) for partition in free}
            self._assigned |= {partition for partition in free if now_s - self._free_since_s[partition] > _UNCLAIMED_S}
            self._share = len(self._assigned)
        self._placement, self._shared_for = placement, (offers, partitions, period)

    async def _update_leases(self, partitions: list[Partition]) -> Iterable[Partition]:
        try:
            await self._renew([self.owned[partition].lease for partition in self._owned_among(partitions)])
            if (assigned := self._assigned) is not None:
                if misplaced := [partition for partition in self._owned_among(partitions) if partition not in assigned]:
                    await self._release(misplaced)
                partitions = [partition for partition in partitions if partition in assigned]
            excess = len(self.owned) - self._share
            if excess > 0 and assigned is None and (held := self._owned_among(partitions)):
                await self._release(held[-excess:])
            elif excess < 0:
                await self._take_free([partition for partition in partitions if partition not in self.owned])
            if len(self.owned) < self._share and (alive := self._alive):
                others = [partition for partition in partitions if partition not in self.owned]
                await leases.update(self.router, "cut", await leases.held_by_others(self.router, others, alive))
        except Unavailable as error:
            self._lease_errors.failed(error)
        return ()

    def _owned_among(self, partitions: list[Partition]) -> list[Partition]:
        return [partition for partition in partitions if partition in self.owned]

    async def _renew(self, held: list[Lease]) -> None:
        for lease, renewal in zip(held, await leases.renew(self.router, held), strict=True):
            if renewal is Renewal.LOST:
                del self.owned[lease.partition]
                if lease not in self.draining:
                    self.leases_lost += 1
                    log.warning("lease lost", partition=lease.partition.number)
                self.draining.discard(lease)
                continue
            if isinstance(renewal, Unavailable):
                self._lease_errors.failed(renewal)
            else:
                self._lease_errors.succeeded()
            # A wake-up message may be lost, and a due timer sends none.
            if renewal is not Renewal.IDLE:
                self.on_work(lease.partition)

    async def _take_free(self, partitions: list[Partition]) -> None:
        free = await leases.unleased(self.router, partitions)
        taken = []
        while free and (missing := self._share - len(self.owned) - self._takes_in_flight) > 0:
            wanted = [Lease.for_worker(partition, self.worker_id) for partition in free[:missing]]
            del free[:missing]
            self._takes_in_flight += len(wanted)
            outcomes = await leases.update(self.router, "take", wanted)
            self._takes_in_flight -= len(wanted)
            for lease, is_taken in zip(wanted, outcomes, strict=True):
                if is_taken is True:
                    self.owned[lease.partition] = OwnedPartition(lease, self.deployment.now_ms())
                    self.on_work(lease.partition)
                    taken.append(lease.partition.number)
        if taken:
            log.info("partitions taken", partitions=taken)
            self.on_heartbeat()
            # Takes on other Redis masters may have been held back for takes here that failed.
            self.wake_up.set()

    async def _release(self, partitions: list[Partition]) -> None:
        released = [self.owned.pop(partition) for partition in partitions]
        await commit.remove_published(self.router, released)
        await leases.update(self.router, "release", [owned.lease for owned in released])
        await leases.request_rebalance(self.router, self.deployment.keys)
        log.info("partitions released", partitions=[partition.number for partition in partitions])
