"""A gateway's pulse, which is what keeps clocks running.

It is left only while all of Redis answers. A player's token, name and match may each lie on another shard,
so while any shard is away, some player of any match may be unable to move.
"""

import asyncio
import time
from collections.abc import Callable

from turnkeep.store import pulses
from turnkeep.store.cluster import Cluster, not_settled
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.link import Link
from turnkeep_services.gateway.dispatcher import Dispatcher
from turnkeep_services.logs import RedisTrouble

BEAT_S = 0.2

_STRANDED_S = 1.5
# Longer than a takeover, so that one worker's death does not take every gateway out of rotation.
_WORKER_SILENCE_MS = 3000


class Heartbeat:
    def __init__(
        self, link: Link, safe_link: Link, cluster: Cluster, dispatcher: Dispatcher, on_stranded: Callable[[], None]
    ) -> None:
        self.trouble = RedisTrouble("the heartbeat")
        self.has_beaten = asyncio.Event()
        self._link = link
        self._safe_link = safe_link
        self._cluster = cluster
        self._dispatcher = dispatcher
        self._on_stranded = on_stranded

    @property
    def is_well(self) -> bool:
        return self.has_beaten.is_set() and self.trouble.is_well

    async def beat(self) -> bool:
        """Returns whether every partition has a worker. Raises Unavailable if any of Redis is away."""
        if not self._cluster.partitions:
            raise not_settled()
        await self._safe_link.call_each_master(("PING",), safe=False)
        await self._dispatcher.open()
        return await pulses.announce_gateway(self._link, self._cluster.partitions) < _WORKER_SILENCE_MS

    async def run(self) -> None:
        warn_at_s = time.monotonic() + _STRANDED_S
        while True:
            try:
                await self.beat()
            except Unavailable as error:
                if self._cluster.partitions:
                    self.trouble.failed(error)
                is_everyones = await pulses.announce_trouble(self._link, self._cluster.partitions)
                if time.monotonic() > warn_at_s and not is_everyones:
                    # Other gateways may still reach Redis, and then these clients' clocks are running.
                    self._on_stranded()
                    warn_at_s = time.monotonic() + _STRANDED_S
            else:
                warn_at_s = time.monotonic() + _STRANDED_S
                self.trouble.worked()
                self.has_beaten.set()
            await asyncio.sleep(BEAT_S if self._cluster.partitions else BEAT_S / 20)
