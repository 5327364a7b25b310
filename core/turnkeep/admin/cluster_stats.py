"""Cluster stats for `status`, /ops and the metrics. Reading them needs no scan and no write."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from turnkeep.admin.growth.plan import read_obstacle
from turnkeep.admin.upgrade import Upgrade, read_upgrade
from turnkeep.jobs.reports import QueueLengths, served_queues
from turnkeep.jobs.webhook_events import WEBHOOKS_KIND
from turnkeep.jobs.webhook_pauses import NEVER_MS, ReceiverName, paused_until
from turnkeep.redis import Call, Keys, Partition, RedisRouter
from turnkeep.redis.durability import Durability
from turnkeep.runtime.layout import Layout
from turnkeep.runtime.leases import Offer, present_workers, running_matches
from turnkeep.runtime.outbox import entry_time_ms
from turnkeep.runtime.rollouts import Rollouts, decode_rollouts, read_call

# All in one round trip could time out, and would hold up a gateway's other calls.
_PARTITIONS_PER_READ = 64
_FAILED_IDS_PER_PARTITION = 10

_HEARTBEAT_TIMEOUT_MS = 2000


@dataclass(frozen=True)
class PartitionStats:
    number: int
    owner: str | None
    backlog: int
    # Matches that their worker cannot load, and those whose timer fails. `failed` has some of their ids.
    parked: int
    stuck: int
    failed: list[str]
    is_paused: bool
    # Whether gateways run, and none of them can reach itself at its public URL.
    is_unreachable: bool
    # How long the oldest command, due timer and outbox entry have waited, or 0.
    command_wait_ms: int
    timer_overdue_ms: int
    outbox_wait_ms: int
    # Why its worker cannot relay the outbox's next event.
    outbox_fault: str | None
    # For each outbox consumer that is behind the others, the age of the oldest entry that it has not passed.
    consumer_lag_ms: dict[str, int]


@dataclass(frozen=True)
class Growth:
    target: int
    # Why it waits, if it does.
    obstacle: str | None


@dataclass(frozen=True)
class ClusterStats:
    workers: dict[str, Offer]
    partitions: list[PartitionStats]
    # Matches that have not ended, by game and version. A version that was once played stays, with 0.
    running: Counter[tuple[str, int]]
    durability: Durability
    is_closed: bool
    # By kind of job. Empty while no job runner is up.
    queues: dict[str, QueueLengths]
    upgrade: Upgrade
    # Only those that a job runner is configured for.
    disabled_receivers: list[ReceiverName] = field(default_factory=list)
    rollouts: Rollouts = field(default_factory=dict)
    growth: Growth | None = None


async def read_cluster_stats(router: RedisRouter, keys: Keys) -> ClusterStats | None:
    """None if no deployment has ever started under this prefix."""
    (count, growth, durability, closed), (seconds, microseconds), rollouts = await router.call_all(
        [
            ("HMGET", keys.cluster.key("settings"), "partitions", "growth", "durability", "closed"),
            ("TIME",),
            read_call(keys),
        ]
    )
    if count is None:
        return None
    now_ms = int(seconds) * 1000 + int(microseconds) // 1000
    workers, queues = await present_workers(router, keys, now_ms), await served_queues(router, keys, now_ms)
    upgrade = await read_upgrade(router, keys, now_ms)
    layout = Layout.from_stored(count, growth)
    stats = ClusterStats(
        workers,
        [],
        Counter(),
        Durability.from_stored(durability),
        closed is not None,
        queues,
        upgrade,
        [],
        decode_rollouts(rollouts),
        Growth(layout.target, await read_obstacle(router, keys)) if layout.is_growing else None,
    )
    disabled = await paused_until(router, keys, NEVER_MS)
    stats.disabled_receivers.extend(receiver for receiver in disabled if WEBHOOKS_KIND + receiver.id in queues)
    partitions = layout.partitions(keys)
    for start in range(0, len(partitions), _PARTITIONS_PER_READ):
        page = partitions[start : start + _PARTITIONS_PER_READ]
        replies = iter(await router.call_all([call for partition in page for call in _reads(partition).values()]))
        for partition in page:
            values = {name: next(replies) for name in _reads(partition)}
            lag_ms = await _consumer_lag_ms(router, partition, values["cursors"], now_ms)
            stats.partitions.append(_partition_stats(partition, values, lag_ms, now_ms))
        for running in (await running_matches(router, page)).values():
            stats.running.update(running)
    return stats


def _reads(partition: Partition) -> dict[str, Call]:
    key = partition.key
    return {
        "lease": ("GET", key("lease")),
        "backlog": ("ZCARD", key("ready")),
        "parked": ("SCARD", key("parked")),
        "stuck": ("SCARD", key("stuck")),
        "some_parked": ("SRANDMEMBER", key("parked"), _FAILED_IDS_PER_PARTITION),
        "some_stuck": ("SRANDMEMBER", key("stuck"), _FAILED_IDS_PER_PARTITION),
        "paused": ("HEXISTS", key("pulse"), "paused_ms"),
        "gateways": ("HMGET", key("pulse"), "gateway_ms", "unreachable_ms"),
        "ready": ("ZRANGE", key("ready"), 0, 0, "WITHSCORES"),
        "timer": ("ZRANGE", key("timers"), "(0", "+inf", "BYSCORE", "LIMIT", 0, 1, "WITHSCORES"),
        "outbox_fault": ("GET", key("outbox-fault")),
        "event": ("XRANGE", key("outbox"), "-", "+", "COUNT", 1),
        "cursors": ("HGETALL", key("outbox-cursors")),
    }


async def _consumer_lag_ms(
    router: RedisRouter, partition: Partition, cursors: list[bytes], now_ms: int
) -> dict[str, int]:
    calls = [("XRANGE", partition.key("outbox"), b"(" + cursor, "+", "COUNT", 1) for cursor in cursors[1::2]]
    next_entries = zip(cursors[::2], await router.call_all(calls), strict=True)
    return {name.decode(): max(0, now_ms - entry_time_ms(entry[0][0])) for name, entry in next_entries if entry}


def _partition_stats(
    partition: Partition, values: dict[str, Any], lag_ms: dict[str, int], now_ms: int
) -> PartitionStats:
    def waited_ms(since_ms: bytes | None) -> int:
        return max(0, now_ms - int(since_ms or now_ms))

    lease, ready, timer, event = (values[name] for name in ("lease", "ready", "timer", "event"))
    served_ms, unreachable_ms = (int(at_ms or 0) for at_ms in values["gateways"])
    return PartitionStats(
        number=partition.number,
        owner=lease and lease.decode().split()[0],
        backlog=values["backlog"],
        parked=values["parked"],
        stuck=values["stuck"],
        failed=sorted(match_id.decode() for match_id in values["some_parked"] + values["some_stuck"]),
        is_paused=bool(values["paused"]),
        is_unreachable=served_ms + _HEARTBEAT_TIMEOUT_MS < unreachable_ms > now_ms - _HEARTBEAT_TIMEOUT_MS,
        command_wait_ms=waited_ms(ready and ready[1]),
        timer_overdue_ms=0 if values["paused"] else waited_ms(timer and timer[1]),
        outbox_wait_ms=waited_ms(event and event[0][0].partition(b"-")[0]),
        outbox_fault=values["outbox_fault"].decode() if event and values["outbox_fault"] else None,
        consumer_lag_ms=lag_ms,
    )
