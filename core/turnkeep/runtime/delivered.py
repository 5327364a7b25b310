"""How far all outboxes have been consumed. What guards against a repeat of older events need not be kept."""

from turnkeep.redis import RedisRouter, Script
from turnkeep.runtime.deployment import Deployment

# A partition that was split refuses, since its children may have events.
DELIVERED = Script("redis/clock", "runtime/seal", "runtime/delivered")

# What an event causes may be timed by another shard's clock.
_CLOCK_SKEW_MS = 60_000


async def delivered_before(router: RedisRouter, deployment: Deployment) -> int:
    calls = [DELIVERED((partition.key("outbox"),), _CLOCK_SKEW_MS) for partition in deployment.partitions]
    return min(map(int, await router.call_all(calls)))
