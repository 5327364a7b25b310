"""Moves a sealed partition's keys to its children: dump.lua and fill.lua.

Sorted sets are paged by rank, since a SCAN cursor would mean something else to a new master.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import NamedTuple

from turnkeep.admin.growth.listing import ACTOR_KEY_KINDS, LEASE_HOLDER
from turnkeep.admin.growth.plan import set_layout
from turnkeep.engine.formats import decode_record
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.redis import Argument, Call, Partition, RedisRouter, Script, Unavailable
from turnkeep.redis.keys import partition_number, slot_of
from turnkeep.redis.persistence import wait_for_disks
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.layout import Layout
from turnkeep.runtime.mailbox import is_match_id

_DUMP = Script("admin/growth/dump")
_FILL = Script("redis/clock", "runtime/partition", "admin/growth/fill")

# Each member begins with an actor's id, and goes where that actor goes.
SORTED_INDEXES = ("ready", "timers", "presence", "ended", "compacted", "holds")
SET_INDEXES = ("parked", "stuck", "archived")
# Each child gets a copy. The outbox is empty, but the child that keeps the parent's number must not repeat its ids.
INHERITED = ("outbox", "outages", "gateways", "pulse")
DROPPED = ("actors", "held", "outbox-cursors")
# Until they have the new layout, gateways send heartbeats to the parent, and `status` counts its running matches.
_REMAINS = ("outbox", "outages", "gateways", "running")

_ACTORS_PER_PAGE = 200
_MEMBERS_PER_PAGE = 2000
# No worker takes a child for this long. So every process has the new layout, and gateways have submitted the commands
# that they kept back, before any clock runs again. And the gap is long enough to be logged as an outage.
_UNOWNED_MS = 1100
_REMAINS_TTL_MS = 60_000


class _Dump(NamedTuple):
    name: bytes
    ttl_ms: int
    payload: bytes
    record: bytes | None

    def restore_call(self) -> Call:
        return "RESTORE", self.name, self.ttl_ms, self.payload, "REPLACE"


class Move:
    """The split that is next in a layout. The parent's keys are deleted, so it needs a careful router, kept on the same
    masters from the read of the layout on."""

    def __init__(self, router: RedisRouter, deployment: Deployment, layout: Layout) -> None:
        self.parent = layout.unsplit(deployment.keys)[0]
        self.children = layout.children_of(deployment.keys, self.parent)
        self._router = router
        self._deployment = deployment
        self._keys = deployment.keys
        self._layout = layout

    async def rehearse(self) -> None:
        """Copies one key, before the seal. It fails if a child's master is away, full or too old, or denies RESTORE."""
        calls = [dump._replace(name=b"splitter", ttl_ms=1).restore_call() for dump in await self._dump(["pulse"])]
        await self._fill(dict.fromkeys(self.children, calls))
        # A growth that a crash could take back must seal nothing.
        await self._persist([self.parent, *self.children], slot_of(self._keys.cluster.key("settings")))

    async def finish(self) -> None:
        """The parent must be sealed. Any number of processes may run this, at once or in turn."""
        opened = await self._router.call_all([("HEXISTS", child.key("pulse"), "is_open") for child in self.children])
        if not all(opened):
            # A parent that lost its seal would serve again, and the copy would be out of date.
            await self._persist([self.parent])
            running = await self._copy_actors()
            await self._copy_indexes()
            await self._open(running)
        await self._persist(self.children)
        await self._empty_parent()
        # Nobody would delete its keys again after the switch.
        await self._persist([self.parent])
        hold = LEASE_HOLDER, "NX", "PX", _UNOWNED_MS
        await self._router.call_all([("SET", child.key("lease"), *hold) for child in self.children])
        await set_layout(self._router, self._keys, self._layout, self._layout.after_a_split())

    async def _persist(self, partitions: Sequence[Partition], *other_slots: int) -> None:
        """Waits for those of their masters that the router does not wait for. One Redis loses writes only in order."""
        topology = self._deployment.topology
        if topology.is_cluster and not self._deployment.durability.is_strict:
            masters = map(topology.master_of, (*(each.slot for each in partitions), *other_slots))
            await wait_for_disks(self._router, {node for node in masters if node and not node.replicas.can_fail_over})

    async def _copy_actors(self) -> Mapping[Partition, Counter[str]]:
        """Returns each child's running matches, by game and version."""
        running: defaultdict[Partition, Counter[str]] = defaultdict(Counter)
        async for actor_ids in self._pages("actors", _ACTORS_PER_PAGE):
            calls: defaultdict[Partition, list[Call]] = defaultdict(list)
            for dump in await self._dump(_key_names(actor_ids)):
                child = self._child_of(actor_id := dump.name.partition(b":")[2])
                calls[child].append(dump.restore_call())
                if dump.record and is_match_id(actor_id.decode()):
                    running[child].update(_rules_if_running(dump.record))
            await self._fill(calls)
        return running

    async def _copy_indexes(self) -> None:
        for name in SORTED_INDEXES:
            async for flat in self._pages(name, _MEMBERS_PER_PAGE, "WITHSCORES"):
                await self._add("ZADD", name, zip(flat[1::2], flat[::2], strict=True))
        for name in SET_INDEXES:
            await self._copy_set(name)

    async def _copy_set(self, name: str) -> None:
        """A set has no ranks, so the members are counted afterwards."""
        key, cursor = self.parent.key(name), None
        while cursor != b"0":
            cursor, page = await self._router.call(("SSCAN", key, cursor or 0, "COUNT", _MEMBERS_PER_PAGE))
            await self._add("SADD", name, zip(page))
        size, *copied = await self._router.call_all(
            [("SCARD", each.key(name)) for each in (self.parent, *self.children)]
        )
        if sum(copied) < size:
            raise Unavailable(f"the copy of {key} is incomplete")

    async def _add(self, command: str, name: str, items: Iterable[tuple[bytes, ...]]) -> None:
        calls: defaultdict[Partition, list[Call]] = defaultdict(list)
        for item in items:
            calls[self._child_of(item[-1].partition(b" ")[0])].append((command, name, *item))
        await self._fill(calls)

    async def _open(self, running: Mapping[Partition, Counter[str]]) -> None:
        inherited = [dump.restore_call() for dump in await self._dump(INHERITED)]
        calls: dict[Partition, list[Call]] = {}
        for child in self.children:
            counts = [("HSET", "running", *counted) for counted in running.get(child, Counter()).items()]
            calls[child] = [*counts, *inherited, ("HDEL", "pulse", "split"), ("HSET", "pulse", "is_open", 1)]
        await self._fill(calls)

    async def _empty_parent(self) -> None:
        """Before the switch, so that whatever is still found in the parent is current. The seal and the lease stay."""
        key = self.parent.key
        async for actor_ids in self._pages("actors", _ACTORS_PER_PAGE):
            await self._router.call(("UNLINK", *map(key, _key_names(actor_ids))))
        await self._router.call(("UNLINK", *map(key, (*SORTED_INDEXES, *SET_INDEXES, *DROPPED))))
        await self._router.call_all([("PEXPIRE", key(name), _REMAINS_TTL_MS) for name in _REMAINS])

    async def _pages(self, name: str, size: int, *options: str) -> AsyncIterator[list[bytes]]:
        start = 0
        while page := await self._router.call(("ZRANGE", self.parent.key(name), start, start + size - 1, *options)):
            yield page
            start += size

    async def _dump(self, names: Sequence[str]) -> list[_Dump]:
        return [_Dump(*dump) for dump in await self._router.call(_DUMP(self.parent.script_keys, *names), durable=False)]

    async def _fill(self, calls: Mapping[Partition, Sequence[Call]]) -> None:
        await self._router.call_all([_FILL(child.script_keys, *_flat(own)) for child, own in calls.items()])

    def _child_of(self, actor_id: bytes) -> Partition:
        return self.children[partition_number(actor_id.decode(), self._layout.target) // self._layout.before]


def _key_names(actor_ids: Iterable[bytes]) -> list[str]:
    return [f"{kind}:{actor_id.decode()}" for actor_id in actor_ids for kind in ACTOR_KEY_KINDS]


def _flat(calls: Sequence[Call]) -> list[Argument]:
    return [word for call in calls for word in (len(call), *call)]


def _rules_if_running(stored: bytes) -> list[str]:
    # A damaged match moves like any other, uncounted.
    with contextlib.suppress(UnknownFormat, ValueError):
        if not (record := decode_record(stored)).ended:
            return [f"{record.game}:{record.rules_version}"]
    return []
