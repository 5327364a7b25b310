"""Tells a killed worker from a slow one, so that its partitions need not wait for their leases to expire.

Each worker subscribes to a channel of its own. One that is late and has lost that subscription is dropped from the list
of workers (drop_dead_workers.lua), and then its leases are cut short (lease.lua). If it is alive after all, its next
renewal restores them.
"""

import time

from turnkeep.engine.stored_types import ENVELOPE
from turnkeep.redis import Keys, Subscriber
from turnkeep.runtime.leases import LEASE_TTL_MS, worker_channel


class Liveness:
    def __init__(self, subscriber: Subscriber, keys: Keys, worker_id: str) -> None:
        self._subscription = subscriber.subscribe(worker_channel(keys, worker_id), lambda _: None, self._on_lost)
        self._subscribed_since_s: float | None = None

    def can_judge_others(self) -> bool:
        """Whether a missing subscription means that its worker has died. Call it at each heartbeat.

        All these channels are in one slot. So a restart, a fail-over or a migration that drops the others' drops this
        one too, and they then get a whole lease to subscribe again. Workers of release 0.1 have no such channel.
        """
        if not self._subscription.is_live:
            return False
        if self._subscribed_since_s is None:
            self._subscribed_since_s = time.monotonic()
        return ENVELOPE.in_use > 1 and time.monotonic() - self._subscribed_since_s > LEASE_TTL_MS / 1000

    def _on_lost(self) -> None:
        self._subscribed_since_s = None
