"""A gateway's heartbeat. Clocks run only while some gateway sends one.

It reports "serving" only while all of Redis answers. A player's token, name and match may each be on another shard, so
while any shard is down, some player of any match may be unable to move.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, StorageFault, Unavailable
from turnkeep.redis.topology import Node
from turnkeep.runtime import heartbeats
from turnkeep.runtime.deployment import Deployment, not_synced
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep.runtime.heartbeats import HeartbeatState
from turnkeep_gateway.clocks.public_url import PublicUrlCheck
from turnkeep_gateway.clocks.service import Clocks

BEAT_S = 0.2

_STRANDED_S = 1.5
_GATEWAY_SILENCE_MS = 1000


@dataclass(eq=False)
class Heartbeat:
    router: RedisRouter
    durable_router: RedisRouter
    deployment: Deployment
    dispatcher: Dispatcher
    clocks: Clocks
    public_url: PublicUrlCheck
    on_beat: Callable[[], None]
    on_stranded: Callable[[], None]

    def __post_init__(self) -> None:
        self._errors = RedisErrorLog("the heartbeat")
        self.has_beaten = asyncio.Event()

    @property
    def is_healthy(self) -> bool:
        return self.has_beaten.is_set() and self._errors.is_healthy

    async def beat(self) -> bool:
        """Returns whether every partition has a worker. Raises Unavailable if any part of Redis is down."""
        if not self.deployment.partitions:
            raise not_synced()
        await self.durable_router.call_each_master(("PING",), durable=False)
        await self.dispatcher.open()
        keys, known = self.deployment.keys, self.clocks.runners
        self.clocks.runners = await heartbeats.runner_heartbeat(self.router, keys, "read", known)
        answers = await self._send("serving" if self.public_url.is_reachable else "unreachable")
        has_heartbeat = any(isinstance(answer, HeartbeatState) for answer in answers)
        for answer in answers:
            # A damaged partition gets no heartbeat, so its clocks stop. The others can be played.
            if isinstance(answer, Unavailable) and not (has_heartbeat and isinstance(answer, StorageFault)):
                raise answer
        return all(heartbeat.has_worker for heartbeat in self.clocks.heartbeats.values())

    async def run(self) -> None:
        warn_at_s = time.monotonic() + _STRANDED_S
        while True:
            try:
                await self.beat()
                await self.dispatcher.send_echo()
            except Unavailable as error:
                if self.deployment.partitions:
                    self._errors.failed(error)
                affects_all = await self._report_impaired()
                if time.monotonic() > warn_at_s and not affects_all:
                    # Clients should move to another gateway, which may still reach Redis.
                    self.on_stranded()
                    warn_at_s = time.monotonic() + _STRANDED_S
            else:
                warn_at_s = time.monotonic() + _STRANDED_S
                self._errors.succeeded()
                self.has_beaten.set()
            await asyncio.sleep(BEAT_S if self.deployment.partitions else BEAT_S / 20)

    async def _report_impaired(self) -> bool:
        """Reports to the partitions that it can reach that it lacks part of Redis. Returns whether all gateways do."""
        silences_ms = [
            state.gateway_silence_ms for state in await self._send("impaired") if isinstance(state, HeartbeatState)
        ]
        return bool(silences_ms) and min(silences_ms) > _GATEWAY_SILENCE_MS

    async def _send(
        self, condition: Literal["serving", "unreachable", "impaired"]
    ) -> list[HeartbeatState | Unavailable]:
        by_master: defaultdict[Node | None, dict[Partition, HeartbeatState]] = defaultdict(dict)
        for partition in self.deployment.partitions:
            master = self.deployment.topology.master_of(partition.slot)
            by_master[master][partition] = self.clocks.heartbeat_of(partition)
        gateway_id, behind_ms = self.dispatcher.gateway_id, self.dispatcher.behind_ms() + self.public_url.waiting_ms()
        sends = (
            heartbeats.send_gateway_heartbeat(self.router, known, gateway_id, condition, behind_ms)
            for known in by_master.values()
        )
        answers = {partition: state for each in await asyncio.gather(*sends) for partition, state in each.items()}
        self.clocks.heartbeats |= {
            partition: state for partition, state in answers.items() if isinstance(state, HeartbeatState)
        }
        self.on_beat()
        return list(answers.values())
