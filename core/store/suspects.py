"""Counts the workers that have died on one input, so that it cannot kill them all in turn."""

from turnkeep.store import scripts
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link

_KEPT_MS = 24 * 3600 * 1000


async def accuse(link: Link, partition: Partition, suspect: str, worker_id: str) -> int:
    """Called before an input runs. Returns how many other workers began it and did not finish."""
    call = scripts.ACCUSE(partition.guarded(f"suspect:{suspect}"), worker_id, _KEPT_MS)
    return int(await link.call(call, safe=False)) - 1


async def acquit(link: Link, partition: Partition, suspect: str) -> None:
    await link.call(("DEL", partition.key(f"suspect:{suspect}")), safe=False)
