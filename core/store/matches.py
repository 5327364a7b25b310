"""Reading stored matches: read_match.lua."""

from collections.abc import AsyncIterator, Sequence
from typing import Literal, NamedTuple

from turnkeep.store import scripts
from turnkeep.store.cluster import Cluster
from turnkeep.store.link import Link

# A long log is read in pages, so that no one call holds Redis up.
LOG_PAGE = 256


class StoredMatch(NamedTuple):
    tip: str
    committed_ms: int
    # Since when a worker has been unable to run it, if one has.
    parked_ms: int | None
    record: bytes
    state: bytes
    # The first page of the log, or the recent bulletins, whichever was asked for.
    items: list[bytes]


async def read_matches(
    link: Link, cluster: Cluster, match_ids: Sequence[str], items: Literal["log", "frames"] | None = None
) -> list[StoredMatch | None]:
    calls = []
    for match_id in match_ids:
        partition = cluster.partition_of(match_id)
        kinds = ("match", items) if items else ("match",)
        calls.append(scripts.READ_MATCH(tuple(partition.key(f"{kind}:{match_id}") for kind in kinds), LOG_PAGE - 1))
    return [
        tip and StoredMatch(tip.decode(), int(committed_ms), parked_ms and int(parked_ms), record, state, listed)
        for tip, committed_ms, parked_ms, record, state, listed in await link.call_all(calls)
    ]


async def read_log(link: Link, cluster: Cluster, match_id: str, start: int, last: int) -> AsyncIterator[bytes]:
    """The log's items from `start` to `last`, or to its end."""
    key = cluster.partition_of(match_id).key(f"log:{match_id}")
    while start <= last and (page := await link.call(("LRANGE", key, start, min(last, start + LOG_PAGE - 1)))):
        for item in page:
            yield item
        start += len(page)
