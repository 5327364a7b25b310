"""What a partition stores while another shard is lost: lockout_report.lua and lockout_holds.lua.

The gateway's clocks/lockouts.py explains what for.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

from turnkeep.engine.outages import Outage
from turnkeep.redis import Partition, RedisRouter, Script

REPORT = Script("redis/clock", "runtime/partition", "runtime/lockout_report")
HOLDS = Script("redis/clock", "runtime/partition", "runtime/seal", "runtime/lockout_holds")

# Published on a match's feed channel.
HOLD_CHANGED = b"hold changed"
# A player counts as connected for this long after a gateway's report.
CONNECTED_FOR_MS = 1000

_RELEASES_PER_CALL = 500


class Hold(NamedTuple):
    """A time in which one match's clocks stand still, because one of its players may be locked out."""

    start_ms: int
    # None while it lasts.
    end_ms: int | None = None

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        return cls(*map(int, text.split()))

    def as_outage(self, now_ms: int) -> Outage:
        return Outage(self.start_ms, self.end_ms or max(now_ms, self.start_ms), "storage_down")


class Lockout(NamedTuple):
    """A partition's reply to a report."""

    now_ms: int
    # When the first shard was lost.
    since_ms: int
    # The lockout begins only once all gateways agree on the loss, and again if another shard is lost.
    began_ms: int
    # When the last check began, or 0 until every match has been checked once.
    checked_ms: int
    # Where the scan of the timers goes on. None unless it is the caller's turn to check.
    cursor: bytes | None


async def report(
    router: RedisRouter,
    partition: Partition,
    lost_shards: str,
    connected: Collection[str],
    left: Collection[str],
    *,
    may_begin: bool,
    wants_turn: bool,
) -> Lockout | None:
    flags = int(may_begin), int(wants_turn)
    reply = await router.call(
        REPORT(partition.script_keys, lost_shards, *flags, CONNECTED_FOR_MS, len(left), *left, *connected)
    )
    return Lockout(*reply) if reply else None


async def finish_check(
    router: RedisRouter, partition: Partition, lockout: Lockout, cursor: bytes, holds: Mapping[str, int | None]
) -> None:
    """`holds` has each match that was checked, with the time from which to hold it, or None if it may run."""
    checked_ms = lockout.now_ms if lockout.checked_ms or cursor == b"0" else 0
    pairs = (each for match_id, since_ms in holds.items() for each in (match_id, since_ms or ""))
    await router.call(
        HOLDS(partition.script_keys, HOLD_CHANGED, "checked", lockout.began_ms, checked_ms, cursor, *pairs)
    )


async def end(router: RedisRouter, partition: Partition) -> bool:
    """Ends the partition's lockout and releases its matches. Returns whether there was anything to do."""
    if not await router.call(("EXISTS", partition.key("lockout"), partition.key("holds"))):
        return False
    while await router.call(HOLDS(partition.script_keys, HOLD_CHANGED, "over", _RELEASES_PER_CALL)):
        pass
    return True
