"""Tracks which players are connected to which actors: presence.lua.

Gateways keep renewing the entries of connected players, and nobody reports a disconnect: the entry just expires. So a
dead gateway, a second tab and a quick reconnection need no special handling.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from turnkeep import limits
from turnkeep.redis import Partition, RedisRouter, Script
from turnkeep.runtime.deployment import Deployment

PRESENCE = Script("redis/clock", "runtime/partition", "runtime/seal", "runtime/presence")


async def note_presence(
    router: RedisRouter,
    deployment: Deployment,
    action: Literal["seen", "renewed", "expected", "away"],
    seats: Iterable[tuple[str, str]],
    ttl_ms: int = limits.AWAY_AFTER_MS,
) -> None:
    """Each seat is an actor's id and a player's."""
    by_partition: defaultdict[Partition, list[str]] = defaultdict(list)
    for actor_id, player in seats:
        by_partition[deployment.partition_of(actor_id)] += actor_id, player
    await router.call_all(
        [PRESENCE(partition.script_keys, action, ttl_ms, *pairs) for partition, pairs in by_partition.items()]
    )
