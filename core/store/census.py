"""What there is in a cluster, read with no scan and no write."""

from collections import Counter
from dataclasses import dataclass

from turnkeep.store.checkup import Finding, check_up
from turnkeep.store.keys import Keys
from turnkeep.store.leases import Offer, present_workers
from turnkeep.store.link import Link


@dataclass(frozen=True)
class PartitionCensus:
    number: int
    owner: str | None
    backlog: int
    parked: int
    # How long the oldest of each has waited, or 0.
    command_wait_ms: int
    timer_overdue_ms: int
    outbox_wait_ms: int


@dataclass(frozen=True)
class Census:
    workers: dict[str, Offer]
    partitions: list[PartitionCensus]
    # Matches that have not ended, by game and version.
    running: Counter[tuple[str, int]]
    redis: list[Finding]


async def take_census(link: Link, keys: Keys) -> Census | None:
    """None if no cluster has ever started under these keys."""
    count, (seconds, microseconds) = await link.call_all(
        [("HGET", keys.cluster.key("settings"), "partitions"), ("TIME",)]
    )
    if count is None:
        return None
    now_ms = int(seconds) * 1000 + int(microseconds) // 1000
    census = Census(await present_workers(link, keys, now_ms), [], Counter(), await check_up(link))
    for partition in keys.partitions(int(count)):
        key = partition.key
        lease, backlog, parked, tally, ready, timer, fact = await link.call_all(
            [
                ("GET", key("lease")),
                ("ZCARD", key("ready")),
                ("SCARD", key("parked")),
                ("HGETALL", key("running")),
                ("ZRANGE", key("ready"), 0, 0, "WITHSCORES"),
                ("ZRANGE", key("timers"), "(0", "+inf", "BYSCORE", "LIMIT", 0, 1, "WITHSCORES"),
                ("XRANGE", key("outbox"), "-", "+", "COUNT", 1),
            ]
        )
        oldest = ready and ready[1], timer and timer[1], fact and fact[0][0].partition(b"-")[0]
        waits_ms = [max(0, now_ms - int(since_ms or now_ms)) for since_ms in oldest]
        owner = lease and lease.decode().split()[0]
        census.partitions.append(PartitionCensus(partition.number, owner, backlog, parked, *waits_ms))
        for version, running in zip(tally[::2], tally[1::2], strict=True):
            game, _, number = version.decode().partition(":")
            census.running[game, int(number)] += int(running)
    return census
