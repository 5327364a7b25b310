"""Has matches apply their outage credit without waiting for their next input.

Crediting every watched match can take a worker many seconds. Moves must not wait for that, and it must not count as
being behind, or each outage would cause the next. So those matches are deferred: their scores in `ready` lie far ahead,
take.lua reads only a few at a time, and any other envelope brings its match forward.
"""

from collections.abc import Collection, Sequence

from turnkeep import limits
from turnkeep.redis import Partition, RedisRouter, Script

REQUEST_CREDIT = Script("redis/clock", "runtime/partition", "runtime/seal", "runtime/request_credit")

# A score that is further ahead is a deferred match's.
DEFERRED_BEYOND_MS = 3_600_000

_MATCHES_PER_CALL = 256


async def request(router: RedisRouter, partition: Partition, match_ids: Sequence[str], *, deferred: bool) -> None:
    terms = limits.WAITING_PER_MATCH // 2, 2 * DEFERRED_BEYOND_MS if deferred else 0
    for start in range(0, len(match_ids), _MATCHES_PER_CALL):
        await router.call(REQUEST_CREDIT(partition.script_keys, *terms, *match_ids[start : start + _MATCHES_PER_CALL]))


async def finished_among(router: RedisRouter, partitions: Collection[Partition], now_ms: int) -> list[Partition]:
    """The partitions that are known to have no deferred match left."""
    calls = [("ZCOUNT", each.key("ready"), now_ms + DEFERRED_BEYOND_MS, "+inf") for each in partitions]
    return [each for each, left in zip(partitions, await router.try_all(calls), strict=True) if left == 0]
