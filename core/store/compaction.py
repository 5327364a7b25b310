"""Finding the ended matches that are due, and replacing each with its packed value: compact.lua."""

from collections.abc import Mapping, Sequence

from turnkeep.engine.packing import Packed
from turnkeep.store import scripts
from turnkeep.store.cluster import Cluster
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link


async def ended_before(link: Link, partitions: Sequence[Partition], at_ms: int, most_of_each: int) -> list[str]:
    calls = [("ZRANGE", each.key("ended"), 0, at_ms, "BYSCORE", "LIMIT", 0, most_of_each) for each in partitions]
    return [match_id.decode() for page in await link.call_all(calls) for match_id in page]


async def replace(link: Link, cluster: Cluster, matches: Mapping[str, tuple[str, Packed]]) -> int:
    """Takes each match's tip and packed value, and returns how many were replaced."""
    calls = [
        scripts.COMPACT(cluster.partition_of(match_id).script_keys, match_id, tip, packed.joined())
        for match_id, (tip, packed) in matches.items()
    ]
    return sum(await link.call_all(calls))


async def put_off(link: Link, cluster: Cluster, match_id: str, until_ms: int) -> None:
    # A Redis that is full refuses this, and that must not hold up the others.
    await link.try_all([("ZADD", cluster.partition_of(match_id).key("ended"), "XX", until_ms, match_id)])


async def forget(link: Link, cluster: Cluster, match_id: str) -> None:
    await link.call(("ZREM", cluster.partition_of(match_id).key("ended"), match_id))
