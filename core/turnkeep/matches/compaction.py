"""Finds ended matches that are due for compaction, and replaces each with its packed value: compact.lua."""

from collections.abc import Mapping, Sequence

from turnkeep.engine.packing import Packed, open_summary
from turnkeep.redis import Partition, RedisRouter, Script
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed

COMPACT = Script("redis/clock", "runtime/partition", "runtime/seal", "matches/compact")


async def ended_before(
    router: RedisRouter, partitions: Sequence[Partition], at_ms: int, per_partition: int
) -> list[str]:
    calls = [
        ("ZRANGE", partition.key("ended"), 0, at_ms, "BYSCORE", "LIMIT", 0, per_partition) for partition in partitions
    ]
    return [match_id.decode() for page in await router.call_all(calls) for match_id in page]


async def replace(router: RedisRouter, deployment: Deployment, matches: Mapping[str, tuple[str, Packed]]) -> int:
    """Takes each match's tip and packed value, and returns how many were replaced."""
    calls = [
        COMPACT(
            deployment.partition_of(match_id).script_keys,
            match_id,
            tip,
            packed.joined(),
            open_summary(packed.summary).committed_ms,
        )
        for match_id, (tip, packed) in matches.items()
    ]
    return sum(await router.call_all(calls))


async def postpone(router: RedisRouter, deployment: Deployment, match_id: str, until_ms: int) -> None:
    # A full Redis refuses this, which must not stop other matches from being compacted.
    ended = deployment.partition_of(match_id).key("ended")
    await router.try_all([unless_sealed(("ZADD", ended, "XX", until_ms, match_id))])


async def forget(router: RedisRouter, deployment: Deployment, match_id: str) -> None:
    await router.call(unless_sealed(("ZREM", deployment.partition_of(match_id).key("ended"), match_id)))
