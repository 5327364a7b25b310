"""The composition root: builds one gateway's parts, and runs their background tasks.

Only app.py and turnkeep_web/mount.py import this module. Everything else is given the parts that it uses.
"""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator
from functools import partial

from turnkeep.accounts.players import PlayersAndBots, token_changes_channel
from turnkeep.accounts.session_keys import SessionKeys
from turnkeep.engine.catalog import Catalog
from turnkeep.erasure.eraser import Eraser
from turnkeep.matches.archive import Archive
from turnkeep.matches.lists import Lists
from turnkeep.notifications.offers import offered_channels
from turnkeep.parties.store import Parties
from turnkeep.process import tracing
from turnkeep.process.tasks import process_id, running
from turnkeep.process.watchdog import Watchdog
from turnkeep.ratings.switch import announce_rate_limits
from turnkeep.redis import RedisErrorLog, RedisRouter, Subscriber
from turnkeep.redis.checks import memory_ratio
from turnkeep.redis.pubsub import ChannelWaiters
from turnkeep.redis.topology import TIMEOUT_S
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep.runtime.leases import present_workers
from turnkeep.tournaments.quota import Quota
from turnkeep.tournaments.series import SeriesStore
from turnkeep.tournaments.service import TournamentService
from turnkeep_gateway.clocks.heartbeat import BEAT_S, Heartbeat
from turnkeep_gateway.clocks.lockouts import Lockouts
from turnkeep_gateway.clocks.public_url import PublicUrlCheck
from turnkeep_gateway.clocks.service import Clocks
from turnkeep_gateway.http.auth import Authenticator
from turnkeep_gateway.http.traces import Traces
from turnkeep_gateway.identities.id_tokens import IdTokens
from turnkeep_gateway.identities.provider import Provider
from turnkeep_gateway.matches.archive_check import watch_archive
from turnkeep_gateway.matches.attendance import Attendance
from turnkeep_gateway.matches.clock_updates import ClockUpdates
from turnkeep_gateway.matches.commands import CommandSender
from turnkeep_gateway.matches.contacts import Contacts
from turnkeep_gateway.matches.creation import Creation
from turnkeep_gateway.matches.feeds import Feeds
from turnkeep_gateway.matches.presence import PresenceRenewal
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matchmaking.service import Matchmaking
from turnkeep_gateway.messaging.chat import Chat
from turnkeep_gateway.messaging.inboxes import Inboxes
from turnkeep_gateway.messaging.text_filter import TextFilter
from turnkeep_gateway.moderation.routes import ModerationParts
from turnkeep_gateway.monitoring.metrics import Metrics
from turnkeep_gateway.notifications.roll_calls import RollCalls
from turnkeep_gateway.overload.admission import Admission
from turnkeep_gateway.overload.low_priority import LowPriority
from turnkeep_gateway.parties.followers import PartyFollowers
from turnkeep_gateway.parties.service import PartyService
from turnkeep_gateway.player_data.bringing import BroughtData
from turnkeep_gateway.ratings.service import Ladders
from turnkeep_gateway.settings import GatewaySettings
from turnkeep_gateway.tournaments.followers import TournamentFollowers
from turnkeep_gateway.tournaments.organising import Organising
from turnkeep_gateway.tournaments.reader import TournamentReader
from turnkeep_gateway.tournaments.scheduler import Scheduler
from turnkeep_gateway.ws.connection import ClientConnection, Transport
from turnkeep_gateway.ws.flusher import Flusher
from turnkeep_gateway.ws.followed_inboxes import FollowedInboxes
from turnkeep_gateway.ws.registry import ConnectionRegistry

_BEATS_PER_SLOW_CHECK = 5


class Gateway:
    def __init__(
        self,
        deployment: Deployment,
        catalog: Catalog,
        watchdog: Watchdog,
        settings: GatewaySettings,
        archive: Archive | None = None,
        public_url: str | None = None,
    ) -> None:
        self.id = process_id()
        deployment.reader.servers.append(f"gateway {self.id}")
        self.settings = settings
        self.deployment = deployment
        self.catalog = catalog
        self.archive = archive
        self.watchdog = watchdog
        name, keys, rate_limits = f"turnkeep-gateway-{self.id}", deployment.keys, settings.rate_limits

        # The durable router's replies wait for the durability barrier. The plain one's are never shown to a player.
        plain = self.no_barrier_router = RedisRouter(deployment.topology, f"{name}-submit")
        durable = self.durable_router = deployment.router(f"{name}-read")
        self._subscriber = Subscriber(deployment.topology, f"{name}-feeds")
        waiters = self.waiters = ChannelWaiters(self._subscriber)
        dispatcher = self.dispatcher = Dispatcher(plain, deployment, self._subscriber, self.id)
        admission = self.admission = Admission(deployment, dispatcher)
        low_priority = self.low_priority = LowPriority(unanswered_commands=dispatcher)
        clocks = self.clocks = Clocks(plain, deployment)

        players = self.players = PlayersAndBots(durable, keys, catalog)
        self.session_keys = SessionKeys(durable, keys)
        self.id_tokens = IdTokens([Provider(issuer) for issuer in settings.oidc_issuers], deployment.now_ms)
        self.auth = Authenticator(settings, players, self.session_keys)
        self.traces = Traces(tracing.tracer) if tracing.tracer else None

        self.lists = Lists(durable, keys, archive)
        reader = self.reader = Reader(durable, deployment, catalog, players, watchdog, archive, clocks, admission)
        contacts = self.contacts = Contacts(durable, deployment, catalog, reader, has_quotas=rate_limits)
        self.commands = CommandSender(
            dispatcher, self.session_keys, reader, BroughtData(durable, keys, catalog), contacts
        )
        self._attendance = Attendance(plain, deployment, lambda: waiters.is_closing)
        self.feeds = Feeds(deployment, self._subscriber, reader, clocks, admission, self._attendance, low_priority)
        self.creation = Creation(
            catalog, players, self.lists, self.commands, reader, admission, watchdog, rate_limits, contacts
        )

        self.ladders = Ladders(durable, keys, catalog, players, archive)
        self.matchmaking = Matchmaking(
            plain, durable, deployment, dispatcher, waiters, self.creation, reader, self.ladders, admission, watchdog
        )
        store, on_change = Parties(durable, deployment), self.matchmaking.withdraw_outdated
        self.parties = PartyService(
            plain, deployment, store, dispatcher, players, self.creation, admission, watchdog, on_change
        )

        self.eraser = Eraser(durable, deployment, catalog, watchdog, archive)
        self.inboxes = Inboxes(durable, self._subscriber, low_priority)
        self.offered_channels: set[str] = set()
        self._roll_calls = RollCalls(plain, deployment, self._subscriber, self.feeds.is_watching)
        self._text_filter = TextFilter(settings.text_filter)
        players.name_registry.filter = self._text_filter.name
        self.chat = Chat(durable, deployment, reader, self._text_filter, rate_limits=rate_limits)
        self._party_followers = PartyFollowers(durable, deployment, self._subscriber, self.parties, self.chat)
        self._presence = PresenceRenewal(plain, deployment, self.feeds, self._party_followers.connected)

        service = TournamentService(durable, deployment, dispatcher, catalog, watchdog, archive)
        quota = Quota(durable, keys) if rate_limits else None
        self.tournaments = TournamentReader(service.store, players)
        self.organising = Organising(service, self.creation, self._text_filter, quota)
        self.scheduler = Scheduler(SeriesStore(durable, keys), self.organising, deployment.now_ms)
        self._tournament_followers = TournamentFollowers(self._subscriber, self.tournaments)

        self.moderation = ModerationParts(durable, deployment, dispatcher, players, self.lists, reader)

        flusher = self._flusher = Flusher(low_priority)
        connections = self.connections = ConnectionRegistry(players)
        self._new_connection = partial(
            ClientConnection,
            self.commands,
            self.feeds,
            flusher,
            self.auth,
            connections,
            admission,
            deployment.now_ms,
            self.traces,
        )
        self._token_changes = self._subscriber.subscribe(
            token_changes_channel(keys), connections.on_token_change, connections.on_changes_lost
        )

        url_check = self._public_url = PublicUrlCheck(public_url)
        self._clock_updates = ClockUpdates(deployment, clocks, self.feeds)
        on_beat = self._clock_updates.wake_up.set
        on_stranded = partial(connections.broadcast, b'{"op":"stranded"}')
        lockouts = self._lockouts = Lockouts(
            plain, deployment, clocks, players, connections, self.feeds.resend_missing_names
        )
        self.heartbeat = Heartbeat(
            plain, durable, deployment, dispatcher, clocks, lockouts, url_check, on_beat, on_stranded
        )
        self.metrics = Metrics(
            plain, deployment, catalog, connections, self.feeds, dispatcher, self.heartbeat, url_check, admission
        )

    def connect(self, transport: Transport, address: str) -> ClientConnection:
        inboxes = FollowedInboxes(
            self.inboxes,
            self.chat,
            self._party_followers,
            self._tournament_followers,
            self.session_keys,
            self.catalog,
            self.deployment.keys,
            self.players,
        )
        return self._new_connection(transport, address, inboxes)

    @contextlib.asynccontextmanager
    async def started(self) -> AsyncIterator[None]:
        """Waits briefly for Redis, so that first requests do not fail, and then goes ahead without it."""
        try:
            async with (
                self._text_filter.started(),
                running(
                    self._subscriber.run(),
                    self.dispatcher.run(),
                    self._housekeeping(),
                    self.heartbeat.run(),
                    self._lockouts.run(),
                    self._public_url.run(),
                    self.eraser.run(),
                    self.scheduler.run(),
                    self._clock_updates.run(),
                    self._attendance.run(),
                    self._presence.run(),
                    self._roll_calls.run(),
                    self.metrics.record_history(),
                    watch_archive(self.no_barrier_router, self.deployment, self.archive),
                ),
            ):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(TIMEOUT_S):
                        await self.heartbeat.has_beaten.wait()
                yield
        finally:
            for router in (self.no_barrier_router, self.durable_router):
                await router.close()

    async def _housekeeping(self) -> None:
        """Measures the load, refreshes the settings and the list of workers, and rechecks tokens."""
        errors = RedisErrorLog("the gateway's housekeeping")
        for beat in itertools.count():
            self.admission.measure_load(len(self.connections))
            self._flusher.is_overloaded = self.admission.is_busy
            with errors.attempt():
                # First, since it needs no particular shard.
                if beat % _BEATS_PER_SLOW_CHECK == 0:
                    self.admission.memory_ratio = await memory_ratio(self.no_barrier_router)
                await self.deployment.sync_settings(self.no_barrier_router)
                workers = await present_workers(self.no_barrier_router, self.deployment.keys, self.deployment.now_ms())
                self.creation.worker_offers = workers.values()
                if self._token_changes.is_live:
                    await self.connections.recheck_tokens()
                if beat % _BEATS_PER_SLOW_CHECK == 0:
                    await announce_rate_limits(
                        self.no_barrier_router, self.deployment.keys, are_on=self.settings.rate_limits
                    )
                self.offered_channels = {*await offered_channels(self.no_barrier_router, self.deployment)}
            await asyncio.sleep(BEAT_S)
