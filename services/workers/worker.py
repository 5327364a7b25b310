"""One worker process: its parts, and the loop that plays a round whenever a partition may have mail."""

import asyncio
import contextlib
from functools import partial

from turnkeep.engine.catalog import Catalog
from turnkeep.store import leases
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link
from turnkeep.store.subscriber import Subscriber
from turnkeep_services.logs import log
from turnkeep_services.process import process_id, running
from turnkeep_services.watchdog import Watchdog
from turnkeep_services.workers.cache import ActorCache
from turnkeep_services.workers.relay import Relay
from turnkeep_services.workers.rounds import Rounds
from turnkeep_services.workers.tenancy import Tenancy


class Worker:
    def __init__(
        self, cluster: Cluster, catalog: Catalog, watchdog: Watchdog, cached_matches: int, rated_per_day: int | None
    ) -> None:
        self.id = process_id()
        name = f"turnkeep-worker-{self.id}"
        self._links = [Link(cluster.endpoint, f"{name}-{use}") for use in ("rounds", "leases", "relay")]
        round_link, lease_link, relay_link = self._links
        self._tenancy = Tenancy(lease_link, cluster, catalog, self.id, on_beat=self._look_everywhere)
        self._relay = Relay(relay_link, cluster, lambda: list(self._tenancy.holdings), rated_per_day)
        cache = ActorCache(cached_matches)
        self._rounds = Rounds(round_link, cluster, catalog, watchdog, cache, self._relay.alarm.set)
        self._subscriber = Subscriber(cluster.endpoint, f"{name}-wakes", on_gap=self._look_everywhere)
        self._subscriber.subscribe(leases.rebalance_channel(cluster.keys), lambda _: self._tenancy.alarm.set())
        self._listening: set[Partition] = set()
        self._to_visit: dict[Partition, None] = {}
        self._alarm = asyncio.Event()
        self._is_stopping = False

    def stop(self) -> None:
        """Makes `run` finish its round, hand its partitions over, and return."""
        self._is_stopping = True
        self._alarm.set()

    async def run(self) -> None:
        log.info("worker started", worker=self.id)
        try:
            async with running(self._subscriber.run(), self._tenancy.run(), self._relay.run()):
                await self._play_rounds()
            # With Redis away the leases lapse by themselves.
            with contextlib.suppress(Unavailable):
                await self._tenancy.hand_over()
        finally:
            for link in self._links:
                await link.close()
        log.info("worker stopped", worker=self.id)

    async def _play_rounds(self) -> None:
        holdings = self._tenancy.holdings
        while not self._is_stopping:
            if not self._to_visit:
                await self._alarm.wait()
                self._alarm.clear()
            partitions, self._to_visit = self._to_visit, {}
            unfinished = await self._rounds.play([holdings[each] for each in partitions if each in holdings])
            self._to_visit = dict.fromkeys(holding.lease.partition for holding in unfinished) | self._to_visit

    def _wake(self, partition: Partition, _message: bytes = b"") -> None:
        self._to_visit[partition] = None
        self._alarm.set()

    def _look_everywhere(self) -> None:
        """Runs at each beat, since a wake-up may be lost and a timer sends none."""
        owned = set(self._tenancy.holdings)
        for partition in self._listening - owned:
            self._subscriber.unsubscribe(partition.key("wake"))
        for partition in owned - self._listening:
            self._subscriber.subscribe(partition.key("wake"), partial(self._wake, partition))
        self._listening = owned
        for partition in self._tenancy.holdings:
            self._wake(partition)
