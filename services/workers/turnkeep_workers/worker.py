"""One worker process: it wires the parts together, and runs a round whenever a partition may have commands waiting."""

import asyncio
import contextlib
from functools import partial

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.process.logs import log
from turnkeep.process.tasks import process_id, running
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import Partition, PerNodeBatcher, RedisRouter, Subscriber, Subscription, Unavailable
from turnkeep.runtime import heartbeats, leases
from turnkeep.runtime.deployment import Deployment
from turnkeep_workers.ban_checks import BanChecks
from turnkeep_workers.cache import ActorCache
from turnkeep_workers.compactor import Compactor
from turnkeep_workers.consumers.registry import all_consumers
from turnkeep_workers.consumers.relay import Relay
from turnkeep_workers.guest_expiry import GuestExpiry
from turnkeep_workers.leases import HEARTBEAT_S, LeaseManager
from turnkeep_workers.liveness import Liveness
from turnkeep_workers.loop import RoundLoop
from turnkeep_workers.older_matches import adopt_older_matches
from turnkeep_workers.season_clock import SeasonClock
from turnkeep_workers.splitter import Splitter
from turnkeep_workers.version_switch import VersionSwitch


class Worker:
    def __init__(
        self,
        deployment: Deployment,
        catalog: Catalog,
        watchdog: Watchdog,
        cached_matches: int,
        rated_per_day: int | None,
        compact_after_s: int = limits.COMPACT_AFTER_S,
        *,
        rate_limits: bool = True,
    ) -> None:
        self.id = process_id()
        deployment.reader.servers.append(f"worker {self.id}")
        self.watchdog = watchdog
        name = f"turnkeep-worker-{self.id}"
        round_router, outbox_router = deployment.router(f"{name}-rounds"), deployment.router(f"{name}-relay")
        lease_router = RedisRouter(deployment.topology, f"{name}-leases")
        compaction_router = RedisRouter(deployment.topology, f"{name}-compaction")
        self.deployment, self._lease_router = deployment, lease_router
        split_router = deployment.careful_router(f"{name}-splits")
        self._routers = [round_router, lease_router, outbox_router, compaction_router, split_router]
        self._subscriber = Subscriber(deployment.topology, f"{name}-wakes")
        liveness = Liveness(self._subscriber, deployment.keys, self.id)
        self.lease_manager = LeaseManager(
            lease_router, deployment, catalog, self.id, liveness, self._subscribe_to_owned, self._take_soon
        )
        consumers = all_consumers(
            outbox_router, deployment, catalog, rated_per_day, rate_limits=rate_limits, watchdog=watchdog
        )
        self.relay = Relay(outbox_router, consumers, self._partitions)
        self._compactor = Compactor(compaction_router, deployment, self._partitions, compact_after_s)
        self._switch = VersionSwitch(compaction_router, deployment)
        self._splitter = Splitter(split_router, deployment, self.lease_manager)
        self._guest_expiry = GuestExpiry(compaction_router, deployment)
        self._ban_checks = BanChecks(outbox_router, deployment, self._partitions)
        self._season_clock = SeasonClock(outbox_router, deployment, self._partitions)
        self._adopt_older_matches = partial(adopt_older_matches, compaction_router, deployment, self._partitions)
        self.cache = ActorCache(cached_matches)
        self.rounds = RoundLoop(round_router, deployment, catalog, watchdog, self.cache, self.id, self.relay.wake)
        self._batcher = PerNodeBatcher(deployment.topology, self._run_round)
        self._subscriber.subscribe(
            leases.rebalance_channel(deployment.keys), lambda _: self.lease_manager.wake_up.set()
        )
        self._wake_subscriptions: dict[Partition, Subscription] = {}

    def stop(self) -> None:
        """Makes `run` finish its rounds, hand its partitions over, and return."""
        self._batcher.stop()

    async def run(self) -> None:
        log.info("worker started", worker=self.id)
        try:
            async with (
                running(self._subscriber.run(), self.relay.run(), self._compactor.run(), self._poll_job_runners()),
                running(self._switch.run(), self._guest_expiry.run(), self._ban_checks.run(), self._season_clock.run()),
                running(self._adopt_older_matches(), self._splitter.run()),
                asyncio.TaskGroup() as tasks,
            ):
                tasks.create_task(self.lease_manager.run())
                await self._batcher.run()
                self.lease_manager.stop()
            # If Redis is unavailable, the leases expire by themselves.
            with contextlib.suppress(Unavailable):
                await self.lease_manager.hand_over()
        finally:
            for router in self._routers:
                await router.close()
        log.info("worker stopped", worker=self.id)

    def _partitions(self) -> list[Partition]:
        return list(self.lease_manager.owned)

    async def _poll_job_runners(self) -> None:
        router, keys = self._lease_router, self.deployment.keys
        while True:
            if self.deployment.partitions:
                # The lease manager already logs an outage.
                with contextlib.suppress(Unavailable):
                    self.rounds.runners = await heartbeats.runner_heartbeat(router, keys, "read", self.rounds.runners)
            await asyncio.sleep(HEARTBEAT_S)

    async def _run_round(self, partitions: list[Partition]) -> list[Partition]:
        owned, draining = self.lease_manager.owned, self.lease_manager.draining
        serving = [owned[each] for each in partitions if each in owned and owned[each].lease not in draining]
        unfinished = await self.rounds.run_round(serving)
        return [remaining.lease.partition for remaining in unfinished]

    def _wake(self, partition: Partition, message: bytes) -> None:
        if owned := self.lease_manager.owned.get(partition):
            owned.wake_up = message
            self._batcher.wake(partition)

    def _take_soon(self, partition: Partition) -> None:
        self.lease_manager.owned[partition].must_take = True
        self._batcher.wake(partition)

    def _subscribe_to_owned(self) -> None:
        owned = self.lease_manager.owned
        for partition in self._wake_subscriptions.keys() - owned.keys():
            self._subscriber.unsubscribe(self._wake_subscriptions.pop(partition))
        for partition in owned:
            if partition not in self._wake_subscriptions:
                wake = partial(self._wake, partition)
                self._wake_subscriptions[partition] = self._subscriber.subscribe(partition.key("wake"), wake)
                self.relay.wake(partition)
