"""Counts the workers that have died on some mail of a partition: accuse.lua."""

from collections.abc import Sequence

from turnkeep.store import scripts
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link

_KEPT_MS = 24 * 3600 * 1000


async def accuse(link: Link, partitions: Sequence[Partition], suspect: str, worker_id: str) -> list[int]:
    """Called before it runs. For each partition, how many other workers began it and did not finish."""
    calls = [scripts.ACCUSE(each.guarded(f"suspect:{suspect}"), worker_id, _KEPT_MS) for each in partitions]
    return [count - 1 for count in await link.call_all(calls, safe=False)]


async def acquit(link: Link, partitions: Sequence[Partition], suspect: str) -> None:
    await link.call_all([("DEL", each.key(f"suspect:{suspect}")) for each in partitions], safe=False)
