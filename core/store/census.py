"""What there is in a cluster, read with no scan and no write."""

from collections import Counter
from dataclasses import dataclass

from turnkeep.store.keys import Keys
from turnkeep.store.leases import Offer, present_workers
from turnkeep.store.link import Link


@dataclass(frozen=True)
class PartitionCensus:
    number: int
    owner: str | None
    backlog: int
    parked: int


@dataclass(frozen=True)
class Census:
    workers: dict[str, Offer]
    partitions: list[PartitionCensus]
    # Matches that have not ended, by game and version.
    running: Counter[tuple[str, int]]


async def take_census(link: Link, keys: Keys) -> Census | None:
    """None if no cluster has ever started under these keys."""
    count, (seconds, microseconds) = await link.call_all(
        [("HGET", keys.cluster.key("settings"), "partitions"), ("TIME",)]
    )
    if count is None:
        return None
    census = Census(await present_workers(link, keys, int(seconds) * 1000 + int(microseconds) // 1000), [], Counter())
    for partition in keys.partitions(int(count)):
        asks = (("GET", "lease"), ("ZCARD", "ready"), ("SCARD", "parked"), ("HGETALL", "running"))
        lease, backlog, parked, tally = await link.call_all([(verb, partition.key(name)) for verb, name in asks])
        census.partitions.append(
            PartitionCensus(partition.number, lease and lease.decode().split()[0], backlog, parked)
        )
        for version, running in zip(tally[::2], tally[1::2], strict=True):
            game, _, number = version.decode().partition(":")
            census.running[game, int(number)] += int(running)
    return census
