"""One deployment in one Redis: its keys, its partitions, its settings and its clock."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import NamedTuple

from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.process.failure import Failure
from turnkeep.redis import Argument, Keys, Partition, RedisRouter, Script, Unavailable
from turnkeep.redis.checks import Finding, call_if_allowed, check_redis
from turnkeep.redis.durability import AUTO, AUTO_WITH_REPLICAS, Barrier, Durability
from turnkeep.redis.keys import partition_number
from turnkeep.redis.topology import IN_MEMORY, Node, Topology
from turnkeep.runtime import rollouts
from turnkeep.runtime.layout import PARTITIONS_PER_MASTER, Layout, check_masters_suffice, read_layout
from turnkeep.runtime.leases import held_by_others
from turnkeep.runtime.versions import ALL_AT_VERSION_1, VERSIONED, VersionReader

SYNC_SETTINGS = Script("redis/clock", "runtime/sync_settings")

DEFAULT_PARTITIONS = 16


class Incompatible(Failure):
    """This process cannot work with what it found in Redis. Waiting will not help."""


class _DurabilityChange(NamedTuple):
    durability: Durability
    # The stored durability and who chose it, if the change applies only while those are unchanged.
    based_on: tuple[bytes, ...]


class Deployment:
    def __init__(
        self,
        topology: Topology,
        prefix: str,
        wanted_partitions: int | None = None,
        warn: Callable[[str], object] | None = None,
        wanted_durability: Durability | None = None,
    ) -> None:
        if topology.description == IN_MEMORY:
            wanted_durability = Durability()
        self.topology = topology
        self.keys = Keys(prefix)
        # Empty until `sync_settings` first succeeds: a process may start while Redis is down.
        # It is replaced as the deployment grows, and then each of `on_new_layout` is called.
        self.partitions: list[Partition] = []
        self.layout: Layout | None = None
        self.on_new_layout: list[Callable[[], None]] = []
        # Only while it grows.
        self._routes: list[Partition] = []
        # It is kept in Redis, so that no process can be laxer than the others.
        self.durability = wanted_durability or AUTO
        self.is_closed = False
        self.rollouts: rollouts.Rollouts = {}
        self._stored_rollouts: list[bytes] = []
        self.reader = VersionReader(self.keys)
        self._warn = warn
        self._has_started = False
        self._wanted_partitions = wanted_partitions
        self._wanted_durability = wanted_durability
        self._stored = b"", b""
        self._clock_offset_ms = time.time() * 1000 - time.monotonic() * 1000

    def router(self, name: str) -> RedisRouter:
        """A router whose replies wait until the writes are as durable as the deployment requires."""
        return RedisRouter(self.topology, name, partial(Barrier, self.topology, self.keys, lambda: self.durability))

    def careful_router(self, name: str) -> RedisRouter:
        """For data that has no other copy. Whatever the durability, it waits for any replicas that could take over."""

        def barrier_for(node: Node) -> Barrier:
            def durability() -> Durability:
                has_unawaited = not self.durability.replicas and node.replicas.can_fail_over
                return AUTO_WITH_REPLICAS if has_unawaited else self.durability

            return Barrier(self.topology, self.keys, durability, node)

        return RedisRouter(self.topology, name, barrier_for)

    def partition_of(self, actor_id: str) -> Partition:
        routes = self._routes or self.partitions
        if not routes:
            raise not_synced()
        return routes[partition_number(actor_id, len(routes))]

    def use_layout(self, layout: Layout) -> None:
        if layout != self.layout:
            self.layout, self.partitions = layout, layout.partitions(self.keys)
            self._routes = layout.routes(self.keys) if layout.is_growing else []
            for listener in self.on_new_layout:
                listener()

    @contextlib.asynccontextmanager
    async def fixed_layout(self, router: RedisRouter) -> AsyncIterator[None]:
        """For work that must see every actor. It raises Unavailable, even after the work, if any may have moved."""
        before = await read_layout(router, self.keys)
        if before and before.is_growing:
            raise _growing()
        if before and self.layout:
            self.use_layout(before)
        yield
        if await read_layout(router, self.keys) != before:
            raise _growing()

    def now_ms(self) -> int:
        """Redis's time, carried forward from the last `sync_settings`."""
        return int(time.monotonic() * 1000 + self._clock_offset_ms)

    async def sync_settings(self, router: RedisRouter) -> None:
        """Syncs the settings with Redis. Call it repeatedly, since they may change or Redis may have been emptied.

        The first call checks Redis and stores the deployment's durability.
        Use a router with no barrier: behind one that keeps failing, this would never read a laxer setting.
        """
        try:
            if not self._has_started:
                await self._start(router)
            elif self.durability == AUTO and self._can_all_fail_over():
                await self._sync(router, _DurabilityChange(AUTO_WITH_REPLICAS, based_on=self._stored))
            else:
                await self.refresh_settings(router)
        except Unavailable:
            await self._infer_splits(router)
            raise

    async def _infer_splits(self, router: RedisRouter) -> None:
        """The settings' shard may be lost just after a switch that others saw. They would run the children's clocks.

        A worker takes a child only after the switch, so its lease proves that split and all before it.
        """
        if not (self.topology.is_cluster and (layout := self.layout) and layout.is_growing):
            return
        children = [each for each in layout.when_grown(self.keys) if each.number % layout.before >= layout.split]
        if (leases := await held_by_others(router, children, ())) and self.layout == layout:
            last = max(lease.partition.number % layout.before for lease in leases)
            self.use_layout(layout._replace(split=last).after_a_split())

    async def refresh_settings(self, router: RedisRouter) -> None:
        """Syncs without checking Redis or changing the durability, so that data can be moved off an unfit Redis."""
        await self._sync(router, None)

    async def durability_at_start(self, router: RedisRouter) -> Durability:
        """What a gateway or a worker that started now would store. It writes nothing."""
        return (await self._choose_durability(router)).durability

    async def stored_durability(self, router: RedisRouter) -> Durability:
        return Durability.from_stored(*await self._read_durability(router))

    async def set_closed(self, router: RedisRouter, *, is_closed: bool) -> None:
        """A closed deployment accepts no new matches."""
        key = self.keys.cluster.key("settings")
        await router.call(("HSET", key, "closed", "closed") if is_closed else ("HDEL", key, "closed"))

    async def _start(self, router: RedisRouter) -> None:
        change = await self._choose_durability(router)
        if self.topology.description != IN_MEMORY:
            self._raise_or_warn(await check_redis(router, change.durability))
        if (wanted := self._wanted_partitions or 0) > PARTITIONS_PER_MASTER and not await read_layout(
            router, self.keys
        ):
            check_masters_suffice(wanted, len(self.topology.masters))
        await self._sync(router, change)
        self._has_started = True

    async def _choose_durability(self, router: RedisRouter) -> _DurabilityChange:
        if self._wanted_durability and not self._wanted_durability.is_auto:
            return _DurabilityChange(self._wanted_durability, based_on=())
        try:
            text, chosen_by = await self._read_durability(router)
        except Unavailable:
            # The server may not be a data node at all, but a sentinel, for example.
            findings = await check_redis(router, Durability())
            self._raise_or_warn([finding for finding in findings if finding.subject == "version"])
            raise
        stored, based_on = Durability.from_stored(text, chosen_by), (text or b"", chosen_by or b"")
        # Release 0.1 stored `commit` by default, and did not store who chose it.
        was_chosen = not stored.is_auto and (stored.is_strict or chosen_by is not None)
        if was_chosen and self._wanted_durability is None:
            return _DurabilityChange(stored, based_on)
        # Missing replicas may come back, so only an operator's explicit setting stops the wait for them.
        if not stored.replicas:
            await self.count_replicas(router)
        return _DurabilityChange(AUTO_WITH_REPLICAS if stored.replicas or self._can_all_fail_over() else AUTO, based_on)

    async def _read_durability(self, router: RedisRouter) -> tuple[bytes | None, bytes | None]:
        text, chosen_by = await router.call(("HMGET", self.keys.cluster.key("settings"), "durability", "durability_by"))
        return text, chosen_by

    async def count_replicas(self, router: RedisRouter) -> None:
        await self.topology.refresh_if_stale()
        masters = self.topology.masters
        infos = [await call_if_allowed(router, call) for call in self.topology.replica_info_calls]
        if masters != self.topology.masters:
            raise Unavailable("the masters have just changed")
        if all(infos):
            for node, *replies in zip(masters, *infos, strict=True):
                self.topology.update_replicas(node, replies)

    def _can_all_fail_over(self) -> bool:
        masters = self.topology.masters
        return bool(masters) and all(node.replicas.can_fail_over for node in masters)

    async def _sync(self, router: RedisRouter, change: _DurabilityChange | None) -> None:
        settings = self.keys.cluster.guarded("settings")
        wanted = self.layout.count_at_first if self.layout else self._wanted_partitions
        durability: tuple[Argument, ...]
        if change:
            wanted = wanted or int(await router.call(("HGET", settings[0], "partitions")) or 0) or None
            durability = str(change.durability), 1, change.durability.chosen_by, *change.based_on
        else:
            # For a Redis that has been emptied.
            durability = str(self.durability), 0, self._stored[1]
        call = SYNC_SETTINGS(settings, await self._adopt_versions(router), wanted or DEFAULT_PARTITIONS, *durability)
        synced, stored_rollouts = await router.call_all([call, rollouts.read_call(self.keys)])
        stored_format, count, text, closed, chosen_by, growth, now_ms = synced
        self._clock_offset_ms = now_ms - time.monotonic() * 1000
        if int(stored_format) == 0:
            raise Incompatible("An import here has not finished. Run it again.")
        if int(stored_format) not in (ALL_AT_VERSION_1, VERSIONED):
            raise Incompatible(f"The data has format {int(stored_format)}, and this Turnkeep reads up to {VERSIONED}.")
        layout = Layout.from_stored(count, growth)
        if wanted and not layout.has_had(wanted):
            raise Incompatible(
                f"This cluster was first started with {layout.count_at_first} partitions, and cannot change to {wanted}"
                " by a flag. Start without --partitions, and use `turnkeep grow` for more."
            )
        # Again, in case this call has just initialized the deployment.
        await self._adopt_versions(router)
        self.durability, self.is_closed = Durability.from_stored(text, chosen_by), closed is not None
        self._stored = text or b"", chosen_by or b""
        if stored_rollouts != self._stored_rollouts:
            self.rollouts, self._stored_rollouts = rollouts.decode_rollouts(stored_rollouts), stored_rollouts
        self.use_layout(layout)

    async def _adopt_versions(self, router: RedisRouter) -> int:
        try:
            return await self.reader.refresh(router)
        except UnknownFormat as error:
            raise Incompatible(f"The cluster has been upgraded, and {error}. Run the newer release.") from None

    def _raise_or_warn(self, findings: list[Finding]) -> None:
        if unfit := [finding for finding in findings if finding.blocks_startup]:
            raise Incompatible(unfit[0].text)
        for finding in findings:
            if finding.level in ("warn", "fail") and self._warn:
                self._warn(finding.text)


def not_synced() -> Unavailable:
    return Unavailable("Redis has not answered since this process started")


def _growing() -> Unavailable:
    return Unavailable("the cluster is growing", "The cluster is growing. Try again once `turnkeep grow` has finished.")


async def sync_if_initialized(router: RedisRouter, deployment: Deployment) -> bool:
    """Returns False, and writes nothing, while no gateway or worker has started under this prefix."""
    if not await router.call(("EXISTS", deployment.keys.cluster.key("settings"))):
        return False
    await deployment.refresh_settings(router)
    return True
