"""A gateway's heartbeat. Clocks run only while some gateway sends one.

A player's token, profile and match may each be on another shard, so while any shard is lost, some player of any match
may be unable to move. It then reports "serving" only where lockouts.py holds the clocks of such players' matches.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, StorageFault, Unavailable
from turnkeep.redis.keys import slot_of
from turnkeep.redis.topology import Node
from turnkeep.runtime import heartbeats
from turnkeep.runtime.deployment import Deployment, not_synced
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep.runtime.heartbeats import HeartbeatState
from turnkeep_gateway.clocks.lockouts import GATEWAY_SILENCE_MS, Lockouts
from turnkeep_gateway.clocks.public_url import PublicUrlCheck
from turnkeep_gateway.clocks.service import Clocks

BEAT_S = 0.2

_STRANDED_S = 1.5

_Condition = Literal["serving", "unreachable", "impaired"]


@dataclass(eq=False)
class Heartbeat:
    router: RedisRouter
    durable_router: RedisRouter
    deployment: Deployment
    dispatcher: Dispatcher
    clocks: Clocks
    lockouts: Lockouts
    public_url: PublicUrlCheck
    on_beat: Callable[[], None]
    on_stranded: Callable[[], None]

    def __post_init__(self) -> None:
        self._errors = RedisErrorLog("the heartbeat")
        self._topology = self.deployment.topology
        self.has_beaten = asyncio.Event()
        self._has_been_ready = False
        self._is_stranded = False
        # Why a shard is lost, while one is.
        self._shard_failure: Unavailable | None = None
        # Whether the last heartbeat showed that no other gateway serves where this one cannot.
        self._affects_all = False

    @property
    def is_healthy(self) -> bool:
        """Whether all of Redis answers."""
        return self.has_beaten.is_set() and self._errors.is_healthy

    async def is_ready(self) -> bool:
        """Raises Unavailable if it can serve no match, or lacks a shard that another gateway reaches.

        Once every partition has had a worker, one is enough. Other gateways could do no better.
        """
        has_workers = [state.has_worker for state in await self._beat()]
        if self._is_stranded and self._shard_failure:
            raise self._shard_failure.copy()
        self._has_been_ready |= all(has_workers)
        return self._has_been_ready and any(has_workers)

    async def run(self) -> None:
        warn_at_s = time.monotonic() + _STRANDED_S
        while True:
            try:
                await self._beat()
                await self.dispatcher.send_echo()
            except Unavailable as error:
                failure: Unavailable | None = error
                await self._send("impaired")
            else:
                failure = self._shard_failure
                self.has_beaten.set()
            if failure is None:
                self._errors.succeeded()
            elif self.deployment.partitions:
                self._errors.failed(failure)
            if failure is None or self._affects_all:
                self._is_stranded, warn_at_s = False, time.monotonic() + _STRANDED_S
            elif time.monotonic() > warn_at_s:
                # Clients should move to another gateway, which may still reach Redis.
                self.on_stranded()
                self._is_stranded, warn_at_s = True, time.monotonic() + _STRANDED_S
            await asyncio.sleep(BEAT_S if self.deployment.partitions else BEAT_S / 20)

    async def _beat(self) -> list[HeartbeatState]:
        """Returns the states of the partitions that it reaches."""
        if not self.deployment.partitions:
            raise not_synced()
        await self._find_lost_shards()
        await self.dispatcher.open()
        keys, known = self.deployment.keys, self.clocks.runners
        if not self._topology.is_lost(slot_of(keys.jobs.key(""))):
            self.clocks.runners = await heartbeats.runner_heartbeat(self.router, keys, "read", known)
        answers = await self._send("serving" if self.public_url.is_reachable else "unreachable")
        states = [answer for answer in answers if isinstance(answer, HeartbeatState)]
        for answer in answers:
            # A damaged partition gets no heartbeat, so its clocks stop. The others can be played.
            if isinstance(answer, Unavailable) and not (states and isinstance(answer, StorageFault)):
                raise answer
        return states

    async def _find_lost_shards(self) -> None:
        """Raises Unavailable if no partition is left."""
        pings = await self.durable_router.try_each_master(("PING",), durable=False)
        replies: list[tuple[Node | None, object]] = [*pings.items()]
        by_master = self._by_master()
        if self._topology.is_cluster and not self._errors.is_healthy:
            # A node that has lost its peers answers a PING, and refuses every key.
            reads = [("EXISTS", partitions[0].key("pulse")) for partitions in by_master.values()]
            replies += zip(by_master, await self.durable_router.try_all(reads, durable=False), strict=True)
        failures = {master: reply for master, reply in replies if isinstance(reply, Unavailable)}
        self.lockouts.set_lost(failures.keys())
        self._shard_failure = next(iter(failures.values()), None)
        if self._shard_failure and (not self._topology.is_cluster or failures.keys() >= by_master.keys()):
            raise self._shard_failure.copy()

    def _by_master(self) -> dict[Node | None, list[Partition]]:
        by_master: defaultdict[Node | None, list[Partition]] = defaultdict(list)
        for partition in self.deployment.partitions:
            by_master[self._topology.master_of(partition.slot)].append(partition)
        return by_master

    async def _send(self, condition: _Condition) -> list[HeartbeatState | Unavailable]:
        by_master, lost = self._by_master(), self._topology.lost
        groups = [partitions for master, partitions in by_master.items() if master not in lost] or [*by_master.values()]
        conditions: list[_Condition] = [
            condition if not lost or all(map(self.lockouts.is_guarded, partitions)) else "impaired"
            for partitions in groups
        ]
        replies = await asyncio.gather(*map(self._send_to, groups, conditions))
        self.on_beat()
        served_by_others = [
            sent == "impaired" and state.gateway_silence_ms <= GATEWAY_SILENCE_MS
            for sent, answers in zip(conditions, replies, strict=True)
            for state in answers
            if isinstance(state, HeartbeatState)
        ]
        self._affects_all = bool(served_by_others) and not any(served_by_others)
        return [answer for answers in replies for answer in answers]

    async def _send_to(self, partitions: list[Partition], condition: _Condition) -> list[HeartbeatState | Unavailable]:
        """The partitions are those of one master."""
        known = {partition: self.clocks.heartbeat_of(partition) for partition in partitions}
        behind_ms = self.dispatcher.behind_ms() + self.public_url.waiting_ms()
        answers = await heartbeats.send_gateway_heartbeat(
            self.router, known, self.dispatcher.gateway_id, condition, behind_ms
        )
        self.clocks.heartbeats |= {
            partition: state for partition, state in answers.items() if isinstance(state, HeartbeatState)
        }
        return list(answers.values())
