"""Carries the gateways' `--rate-limits` to the workers, which apply fairness.py.

The limits are lifted only while no running gateway has them on, so a test gateway beside real ones changes nothing.
"""

from turnkeep.engine.stored_types import RATED_RESULT
from turnkeep.redis import Keys, RedisRouter

_ON_FOR_MS = 3_000


async def announce_rate_limits(router: RedisRouter, keys: Keys, *, are_on: bool) -> None:
    """A gateway calls this every second. `off` does not expire, so it outlasts a restart or an outage."""
    if RATED_RESULT.in_use > 1:
        value = ("on", "PX", _ON_FOR_MS) if are_on else ("off", "NX")
        await router.call(("SET", keys.cluster.key("rate-limits"), *value), durable=False)


async def are_gains_limited(router: RedisRouter, keys: Keys) -> bool:
    """Never while release 0.1 may be running, since it would replay the log without the decisions."""
    return (
        RATED_RESULT.in_use > 1 and await router.call(("GET", keys.cluster.key("rate-limits")), durable=False) != b"off"
    )
