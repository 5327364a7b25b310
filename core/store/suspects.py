"""Counts the workers that have died on one input, so that it cannot kill them all in turn."""

from turnkeep.store.keys import Partition
from turnkeep.store.link import Link

_KEPT_MS = 24 * 3600 * 1000


async def accuse(link: Link, partition: Partition, suspect: str) -> int:
    """Called before an input runs. Returns how many workers began it earlier and did not finish."""
    key = partition.key(f"suspect:{suspect}")
    count, _ = await link.call_all([("INCR", key), ("PEXPIRE", key, _KEPT_MS)])
    return int(count) - 1


async def acquit(link: Link, partition: Partition, suspect: str) -> None:
    await link.call(("DEL", partition.key(f"suspect:{suspect}")))
