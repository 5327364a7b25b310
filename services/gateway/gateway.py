"""One gateway's parts, wired together, and its heartbeat."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.store import mailboxes
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import TIMEOUT_S, Unavailable
from turnkeep.store.ladders import LadderStore
from turnkeep.store.leases import present_workers
from turnkeep.store.link import Link
from turnkeep.store.lists import Lists
from turnkeep.store.players import Players, token_news_channel
from turnkeep.store.presence import note_presence
from turnkeep.store.session_keys import SessionKeys
from turnkeep.store.subscriber import Subscriber
from turnkeep_services.gateway.access import Access
from turnkeep_services.gateway.accounts import Accounts
from turnkeep_services.gateway.creation import Creation
from turnkeep_services.gateway.dispatcher import Dispatcher
from turnkeep_services.gateway.envoy import Envoy
from turnkeep_services.gateway.feeds import Feeds
from turnkeep_services.gateway.inboxes import Inboxes
from turnkeep_services.gateway.rates import RateLimit
from turnkeep_services.gateway.reader import Reader
from turnkeep_services.gateway.roster import Roster
from turnkeep_services.logs import RedisTrouble
from turnkeep_services.process import nap, process_id, running
from turnkeep_services.watchdog import Watchdog

_BEAT_S = 0.2
_BEATS_PER_ROLL_CALL = 5
_STRANDED_S = 1.5
# Longer than a takeover, so that one worker's death does not take every gateway out of rotation.
_WORKER_SILENCE_MS = 3000


class Gateway:
    def __init__(self, cluster: Cluster, catalog: Catalog, watchdog: Watchdog, access: Access) -> None:
        rate_limits = access.rate_limits
        self.access = access
        self.id = process_id()
        self.cluster = cluster
        self.catalog = catalog
        name = f"turnkeep-gateway-{self.id}"
        self._links = [Link(cluster.endpoint, f"{name}-{use}") for use in ("submit", "read")]
        self._submit_link, read_link = self._links
        self.read_link = read_link
        self._subscriber = Subscriber(cluster.endpoint, f"{name}-feeds", self._on_gap)
        self._beat_now = asyncio.Event()
        self._has_beaten = asyncio.Event()
        self.players = Players(read_link, cluster.keys)
        self.accounts = Accounts(self.players)
        self.lists = Lists(read_link, cluster.keys)
        self.reader = Reader(read_link, cluster, catalog, self.players, watchdog)
        self.feeds = Feeds(cluster, self._subscriber, self.reader)
        self.dispatcher = Dispatcher(self._submit_link, cluster, self._subscriber, self.id)
        self.inboxes = Inboxes(read_link, self._subscriber)
        self.session_keys = SessionKeys(read_link, cluster.keys)
        self.envoy = Envoy(self.dispatcher, self.session_keys)
        self.creation = Creation(
            catalog, self.players, self.lists, self.envoy, self.reader, watchdog, quotas=rate_limits
        )
        self.roster = Roster(self.players)
        self.request_rate = RateLimit("requests", limits.REQUESTS_PER_S, limits.REQUEST_BURST, enabled=rate_limits)
        self.password_rate = RateLimit("passwords", limits.PASSWORDS_PER_S, limits.PASSWORD_BURST, enabled=rate_limits)
        self._subscriber.subscribe(token_news_channel(cluster.keys), self.roster.on_token_news)

    @contextlib.asynccontextmanager
    async def started(self) -> AsyncIterator[None]:
        """Waits briefly for Redis, so that first requests do not fail, and then goes ahead without it."""
        try:
            async with running(self._subscriber.run(), self.dispatcher.run(), self._keep_beating()):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._has_beaten.wait(), TIMEOUT_S)
                yield
        finally:
            for link in self._links:
                await link.close()

    def ladder(self, name: str) -> LadderStore:
        return LadderStore(self.read_link, self.cluster.keys, name)

    async def has_workers(self) -> bool:
        """Whether every partition is served. Raises Unavailable if Redis is not."""
        if not self.dispatcher.is_open:
            raise Unavailable("answers cannot be heard")
        return await mailboxes.announce_gateway(self._submit_link, self.cluster.partitions) < _WORKER_SILENCE_MS

    async def _keep_beating(self) -> None:
        trouble, beats = RedisTrouble("the heartbeat"), itertools.count()
        warn_at_s = time.monotonic() + _STRANDED_S
        while True:
            self.dispatcher.give_up_on_overdue()
            try:
                await self.cluster.settle(self._submit_link)
                if not self.dispatcher.is_open:
                    await self.dispatcher.open()
                await mailboxes.announce_gateway(self._submit_link, self.cluster.partitions)
                workers = await present_workers(self._submit_link, self.cluster.keys, self.cluster.now_ms())
                self.creation.worker_offers = workers.values()
                if next(beats) % _BEATS_PER_ROLL_CALL == 0:
                    await note_presence(self.read_link, self.cluster, "seen", self.feeds.attended_seats())
                await self.roster.recheck_if_in_doubt()
            except Unavailable as error:
                trouble.failed(error)
                if time.monotonic() > warn_at_s:
                    # Other gateways may still reach Redis, and then these clients' clocks are running.
                    for member in self.roster.members:
                        member.send(b'{"op":"stranded"}')
                    warn_at_s = time.monotonic() + _STRANDED_S
            else:
                warn_at_s = time.monotonic() + _STRANDED_S
                trouble.worked()
                self._has_beaten.set()
            await nap(self._beat_now, _BEAT_S)

    def _on_gap(self) -> None:
        if self._subscriber.is_listening:
            self.feeds.doubt_everything()
            self.inboxes.ring_all()
            self.roster.is_in_doubt = True
            self._beat_now.set()
        else:
            self.dispatcher.give_up_on_all()
