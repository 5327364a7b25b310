"""Lets clocks run on the other shards while a shard of Redis Cluster is lost.

A player whose profile or token is on that shard can play on over an open socket. But they can neither reconnect nor
use HTTP: they are locked out. So the heartbeat stops a partition's clocks, unless the partition is guarded:

1. Once no gateway has served it for a while, the shard is lost to all of them, and one begins a lockout there.
2. Every gateway keeps reporting which players can move over its sockets.
3. They take turns to check the partition (lockout_check.py). A match with a locked-out player gets a hold, which is an
   outage of that match alone, and that player's absence is postponed. The partition is guarded while checks are recent.
4. A gateway that reaches every shard ends the lockout, and with it the holds.

If any of this fails or falls behind, the partition is not guarded, and all its clocks stop.
"""

import asyncio
import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Protocol

from turnkeep.accounts.players import Players
from turnkeep.engine.stored_types import RECORD
from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, Unavailable
from turnkeep.redis.keys import slot_of
from turnkeep.redis.topology import Node
from turnkeep.runtime import lockouts
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.lockouts import Lockout
from turnkeep_gateway.clocks.lockout_check import LOOK_AHEAD_MS, LockoutCheck
from turnkeep_gateway.clocks.service import Clocks

# If no gateway has served a partition for this long, what hinders this one hinders all.
GATEWAY_SILENCE_MS = 1000

_REPORT_EVERY_S = 0.2
# Timers may fire up to the last heartbeat, so the guard ends well before what a check has covered.
_GUARDED_FOR_MS = LOOK_AHEAD_MS - 1000
# Time for locked-out clients to finish their backoff and reconnect.
_END_AFTER_S = 2
_LOOK_FOR_LEFTOVERS_EVERY_S = 1
_TURNS_TO_LOOK_AT_ALL = 16
_UNCHECKED_BATCHES_KEPT = 200
_UNCHECKED_KEPT_MS = 5000


class Connections(Protocol):
    def has_token(self, digest: str) -> bool: ...

    def able_to_move(self, except_for: Collection[str]) -> Iterable[tuple[str, str]]: ...


class Lockouts:
    def __init__(
        self,
        router: RedisRouter,
        deployment: Deployment,
        clocks: Clocks,
        players: Players,
        connections: Connections,
        on_shards_back: Callable[[], Awaitable[None]],
    ) -> None:
        self._router = router
        self._deployment = deployment
        self._topology = deployment.topology
        self._clocks = clocks
        self._players = players
        self._connections = connections
        self._on_shards_back = on_shards_back
        self._errors = RedisErrorLog("holding the clocks of locked-out players")
        self._has_changed = asyncio.Event()
        self._guarded_until_s: dict[Partition, float] = {}
        self._reported: dict[Partition, set[str]] = {}
        self._checking: dict[Partition, asyncio.Task[None]] = {}
        # The digests of this gateway's sockets whose tokens some gateway has failed to check, and how far it has read.
        self._unchecked: set[str] = set()
        self._unchecked_cursor = b"0"

    def set_lost(self, masters: Collection[Node | None]) -> None:
        if self._topology.is_cluster and self._topology.lost != (lost := frozenset(masters)):
            self._topology.lost, self._guarded_until_s = lost, {}
            self._has_changed.set()

    def is_guarded(self, partition: Partition) -> bool:
        return self._guarded_until_s.get(partition, 0) > time.monotonic()

    async def run(self) -> None:
        while self._topology.is_cluster:
            self._has_changed.clear()
            async with asyncio.TaskGroup() as tasks:
                work = tasks.create_task(self._guard() if self._topology.lost else self._end_lockouts())
                await self._has_changed.wait()
                work.cancel()

    async def _guard(self) -> None:
        self._reported, self._checking, self._unchecked, self._unchecked_cursor = {}, {}, set(), b"0"
        check = LockoutCheck(self._router, self._deployment.keys, self._is_lost)
        shards = " ".join(sorted(str(node and node.address) for node in self._topology.lost))
        async with asyncio.TaskGroup() as tasks:
            while True:
                partitions = [each for each in self._deployment.partitions if not self._is_lost(each.key(""))]
                # Workers and gateways of release 0.1 know no holds.
                if partitions and RECORD.in_use > 1:
                    with self._errors.attempt():
                        await self._share_unchecked_tokens(partitions[0])
                        for partition, lockout in (await self._report(partitions, shards)).items():
                            self._checking[partition] = tasks.create_task(self._check(check, partition, lockout))
                await asyncio.sleep(_REPORT_EVERY_S)

    async def _report(self, partitions: list[Partition], shards: str) -> dict[Partition, Lockout]:
        """Returns the partitions that it is this gateway's turn to check."""
        seats: defaultdict[Partition, set[str]] = defaultdict(set)
        for match_id, player in self._connections.able_to_move(except_for=self._unchecked):
            seats[self._deployment.partition_of(match_id)].add(f"{match_id} {player}")
        replies = await asyncio.gather(*(self._report_to(each, shards, seats[each]) for each in partitions))
        return {each: reply for each, reply in zip(partitions, replies, strict=True) if reply and reply.cursor}

    async def _report_to(self, partition: Partition, shards: str, seats: set[str]) -> Lockout | None:
        sent_s, left = time.monotonic(), self._reported.get(partition, set()) - seats
        may_begin = self._clocks.heartbeat_of(partition).gateway_silence_ms > GATEWAY_SILENCE_MS
        wants_turn = partition not in self._checking
        try:
            lockout = await lockouts.report(
                self._router, partition, shards, seats, left, may_begin=may_begin, wants_turn=wants_turn
            )
        except Unavailable:
            return None
        self._reported[partition] = seats
        left_ms = lockout.checked_ms + _GUARDED_FOR_MS - lockout.now_ms if lockout else 0
        self._guarded_until_s[partition] = sent_s + left_ms / 1000
        return lockout

    async def _check(self, check: LockoutCheck, partition: Partition, lockout: Lockout) -> None:
        with self._errors.attempt():
            await check.check(partition, lockout)
        del self._checking[partition]

    async def _share_unchecked_tokens(self, partition: Partition) -> None:
        """A socket proves nothing once its token is refused elsewhere: its player needs HTTP, or it has gone dead."""
        key, digests = partition.key("unchecked-tokens"), " ".join(self._players.take_unchecked())
        if digests:
            add = "XADD", key, "MAXLEN", _UNCHECKED_BATCHES_KEPT, "*", "digests", digests
            await self._router.call_all([add, ("PEXPIRE", key, _UNCHECKED_KEPT_MS)])
        for entry_id, (_, batch) in await self._router.call(("XRANGE", key, b"(" + self._unchecked_cursor, "+")):
            self._unchecked.update(filter(self._connections.has_token, batch.decode().split()))
            self._unchecked_cursor = entry_id

    async def _end_lockouts(self) -> None:
        await asyncio.sleep(_END_AFTER_S)
        self._players.take_unchecked()
        await self._on_shards_back()
        # A new partition is not among them, and may have its parent's holds.
        ended: set[Partition] = set()
        for turn in itertools.count():
            if partitions := self._deployment.partitions:
                # Each again in turn: gateways that are cut off may begin a lockout while this one is stalled.
                turns = min(len(partitions), _TURNS_TO_LOOK_AT_ALL)
                ended = ended.intersection(partitions).difference(partitions[turn % turns :: turns])
                is_all, has_found = not ended, False
                for partition in [each for each in partitions if each not in ended]:
                    with contextlib.suppress(Unavailable):
                        has_found |= await lockouts.end(self._router, partition)
                        ended.add(partition)
                # Lockouts begin in all partitions at once, so the others may have leftovers too.
                if has_found and not is_all:
                    ended.clear()
                    continue
            await asyncio.sleep(_LOOK_FOR_LEFTOVERS_EVERY_S)

    def _is_lost(self, key: str) -> bool:
        return self._topology.is_lost(slot_of(key))
