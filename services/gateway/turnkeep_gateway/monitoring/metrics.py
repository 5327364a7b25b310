"""A gateway's metrics, and the whole deployment's. They read counters that it keeps anyway, at no cost to a move."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from turnkeep.admin.cluster_stats import ClusterStats, read_cluster_stats
from turnkeep.admin.metrics_history import STEP_MS, add_metrics
from turnkeep.engine.catalog import Catalog
from turnkeep.jobs.webhook_events import WEBHOOKS_KIND
from turnkeep.notifications.pending import NOTIFY_KIND, count_outcomes
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep_gateway.clocks.heartbeat import Heartbeat
from turnkeep_gateway.clocks.public_url import PublicUrlCheck
from turnkeep_gateway.matches.feeds import Feeds
from turnkeep_gateway.overload.admission import Admission
from turnkeep_gateway.ws.registry import ConnectionRegistry

# Limits the load that scrapers can put on Redis.
_STATS_CACHED_S = 1


@dataclass(eq=False)
class Metrics(Collector):
    router: RedisRouter
    deployment: Deployment
    catalog: Catalog
    connections: ConnectionRegistry
    feeds: Feeds
    dispatcher: Dispatcher
    heartbeat: Heartbeat
    public_url: PublicUrlCheck
    admission: Admission

    def __post_init__(self) -> None:
        self._stats: ClusterStats | None = None
        self._notifications: Counter[tuple[str, str]] = Counter()
        self._stats_expire_s = 0.0
        self._refreshing = asyncio.Lock()

    async def text(self) -> bytes:
        async with self._refreshing:
            if time.monotonic() > self._stats_expire_s:
                try:
                    self._stats = await read_cluster_stats(self.router, self.deployment.keys)
                    self._notifications = await count_outcomes(self.router, self.deployment.keys)
                except Unavailable:
                    self._stats = None
                self._stats_expire_s = time.monotonic() + _STATS_CACHED_S
        return generate_latest(REGISTRY) + generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        name = "turnkeep_gateway_{}".format
        yield GaugeMetricFamily(name("sockets"), "Open WebSockets.", len(self.connections))
        yield GaugeMetricFamily(name("watched_matches"), "Matches with a watcher.", len(self.feeds))
        yield GaugeMetricFamily(name("unanswered_commands"), "Commands in flight.", len(self.dispatcher))
        yield GaugeMetricFamily(name("redis_up"), "1 while all of Redis answers.", self.heartbeat.is_healthy)
        yield GaugeMetricFamily(name("lost_shards"), "Masters that it cannot use.", len(self.deployment.topology.lost))
        yield GaugeMetricFamily(name("reachable"), "0 while its public URL fails.", self.public_url.is_reachable)
        yield GaugeMetricFamily(name("busy"), "1 while it sheds new matches and spectators.", self.admission.is_busy)
        yield GaugeMetricFamily(name("delay_seconds"), "Round-trip time to Redis.", self.dispatcher.delay.ms / 1000)
        yield CounterMetricFamily(name("rollbacks"), "Watches whose history Redis lost.", self.feeds.rollbacks)
        commands = CounterMetricFamily(name("commands"), "Commands submitted.", labels=["outcome"])
        for outcome in ("accepted", "refused", "unavailable"):
            commands.add_metric([outcome], self.dispatcher.outcomes[outcome])
        yield commands
        yield self.dispatcher.timings.metric(name("command_seconds"), "From taking a command to its ack.")
        if self._stats:
            yield from _cluster_metrics(self._stats, self.admission.memory_ratio, self.catalog.names)
            yield from _notification_metrics(self._stats, self._notifications)

    async def record_history(self) -> None:
        """Adds to the metrics history as each step ends by Redis's clock, so that all gateways count the same span."""
        reported: Counter[str] = Counter()
        while True:
            step = self.deployment.now_ms() // STEP_MS
            # Each reading of Redis's clock may move ours a little, also backwards.
            while (left_ms := (step + 1) * STEP_MS - self.deployment.now_ms()) > 0:
                await asyncio.sleep(min(left_ms, STEP_MS) / 1000)
                step = min(step, self.deployment.now_ms() // STEP_MS)
            totals = self.dispatcher.outcomes + Counter(self.dispatcher.timings.counts())
            # A failure leaves a gap in the plots. The heartbeat logs the outage.
            with contextlib.suppress(Unavailable):
                if self.deployment.partitions:
                    await add_metrics(self.router, self.deployment, step, totals - reported)
            reported = totals


def _notification_metrics(stats: ClusterStats, outcomes: Counter[tuple[str, str]]) -> Iterator[Metric]:
    name = "turnkeep_cluster_notifications"
    settled = CounterMetricFamily(name, "Notifications sent or dropped.", labels=["channel", "outcome"])
    for labels, count in outcomes.items():
        settled.add_metric(labels, count)
    yield settled
    queues = [queue for kind, queue in stats.queues.items() if kind.startswith(NOTIFY_KIND)]
    failing = sum(queue.to_be_retried + queue.failed for queue in queues)
    yield GaugeMetricFamily(f"{name}_failing", "Notifications whose last attempt failed.", failing)


def _cluster_metrics(stats: ClusterStats, memory_ratio: float, games: list[str]) -> Iterator[Metric]:
    partitions = stats.partitions
    webhooks = [queue for kind, queue in stats.queues.items() if kind.startswith(WEBHOOKS_KIND)]
    waiting = max((queue.unfinished for queue in webhooks), default=0)
    gauges = {
        "workers": ("Workers present.", len(stats.workers)),
        "partitions": ("Partitions.", len(partitions)),
        "unowned_partitions": ("Partitions with no worker.", sum(p.owner is None for p in partitions)),
        "backlog_matches": ("Matches with waiting commands.", sum(p.backlog for p in partitions)),
        "command_wait_seconds": ("The oldest command's wait.", max(p.command_wait_ms for p in partitions) / 1000),
        "timer_overdue_seconds": ("The oldest timer's wait.", max(p.timer_overdue_ms for p in partitions) / 1000),
        "outbox_wait_seconds": ("The oldest outbox entry's wait.", max(p.outbox_wait_ms for p in partitions) / 1000),
        "failed_matches": ("Matches that are parked or stuck.", sum(p.parked + p.stuck for p in partitions)),
        "clocks_paused": ("1 while an operator has paused the clocks.", any(p.is_paused for p in partitions)),
        "closed": ("1 while an operator has stopped new matches.", stats.is_closed),
        "job_runner_up": ("1 while a job runner is running.", bool(stats.queues)),
        "webhooks_waiting": ("The most deliveries that RQ holds for one receiver.", waiting),
        "webhooks_failed": ("Deliveries that have used up their retries.", sum(queue.failed for queue in webhooks)),
        "webhook_receivers_disabled": ("Receivers that answered 410.", len(stats.disabled_receivers)),
        "redis_memory_ratio": ("How full the fullest master is; 0 with no limit.", memory_ratio),
    }
    for name, (description, value) in gauges.items():
        yield GaugeMetricFamily(f"turnkeep_cluster_{name}", description, value)
    by_game = Counter(dict.fromkeys(games, 0))
    for (game, _), count in stats.running.items():
        by_game[game] += count
    running = GaugeMetricFamily("turnkeep_cluster_running_matches", "Matches that have not ended.", labels=["game"])
    for game, count in by_game.items():
        running.add_metric([game], count)
    yield running
