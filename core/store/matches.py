"""Reading stored matches: read_match.lua."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from turnkeep.engine.formats import decode_record
from turnkeep.store import scripts
from turnkeep.store.cluster import Cluster
from turnkeep.store.link import Link


class StoredMatch(NamedTuple):
    tip: str
    committed_ms: int
    record: bytes
    state: bytes
    # The log or the recent bulletins, whichever was asked for.
    items: list[bytes]

    @property
    def seq(self) -> int:
        return decode_record(self.record).seq


async def read_matches(
    link: Link, cluster: Cluster, match_ids: Sequence[str], items: Literal["log", "frames"] | None = None
) -> list[StoredMatch | None]:
    calls = []
    for match_id in match_ids:
        partition = cluster.partition_of(match_id)
        kinds = ("match", items) if items else ("match",)
        calls.append(scripts.READ_MATCH(tuple(partition.key(f"{kind}:{match_id}") for kind in kinds)))
    return [
        None if tip is None else StoredMatch(tip.decode(), int(committed_ms), record, state, listed)
        for tip, committed_ms, record, state, listed in await link.call_all(calls)
    ]
