"""Reads stored matches, whether they are whole, compacted or archived: read_match.lua.

A match moves only in that order, and each step is atomic. Reads look in the same order, so none misses it.
"""

import asyncio
from base64 import b64decode
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from turnkeep import limits
from turnkeep.engine.packing import Packed, Summary, appended, open_log, open_summary
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import read_archived
from turnkeep.redis import RedisRouter, Script, StorageFault
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.lockouts import Hold
from turnkeep.runtime.seal import unless_sealed

READ_MATCH = Script("matches/read_match")

# A long log is read in pages, so that no one call holds Redis up.
LOG_PAGE = 256


class WholeMatch(NamedTuple):
    tip: str
    committed_ms: int
    # Since when a worker has been unable to run it, if one has.
    parked_ms: int | None
    record: bytes
    state: bytes
    # The first page of the log, or the recent updates in no order, whichever was requested.
    items: list[bytes]
    # The small part of its recording, if it has one.
    last_views: bytes = b""
    # Its latest, which may have ended.
    hold: Hold | None = None


class CompactMatch:
    """Reads like a WholeMatch with no items. It is unpacked lazily, so a damaged one does not fail its batch."""

    parked_ms = hold = None

    def __init__(self, tip: str, summary: bytes) -> None:
        self.tip = tip
        self.items: list[bytes] = []
        self._summary = summary

    @property
    def committed_ms(self) -> int:
        return self._unpacked.committed_ms

    @property
    def record(self) -> bytes:
        return self._unpacked.record

    @property
    def state(self) -> bytes:
        return self._unpacked.state

    @property
    def last_views(self) -> bytes:
        return appended(Packed(self._summary, b"")).summary

    @cached_property
    def _unpacked(self) -> Summary:
        return open_summary(self._summary)


StoredMatch = WholeMatch | CompactMatch


async def read_matches(
    router: RedisRouter,
    deployment: Deployment,
    match_ids: Sequence[str],
    items: Literal["log", "frames"] | None = None,
    archive: Archive | None = None,
) -> list[StoredMatch | None]:
    """Raises ArchiveUnavailable if one of them is archived and cannot be read."""
    found = dict(zip(match_ids, await read_from_redis(router, deployment, match_ids, items), strict=True))
    if missing := [match_id for match_id, stored in found.items() if stored is None]:
        for match_id, packed in (await read_archived(router, deployment, archive, missing, with_history=False)).items():
            found[match_id] = CompactMatch(open_summary(packed.summary).tip, packed.summary)
    return [found[match_id] for match_id in match_ids]


async def read_from_redis(
    router: RedisRouter, deployment: Deployment, match_ids: Sequence[str], items: Literal["log", "frames"] | None = None
) -> list[StoredMatch | None]:
    """An archived match is not found."""
    kinds = ("match", "log") if items == "log" else ("match",)
    extent = LOG_PAGE - 1 if items == "log" else limits.STORED_FRAMES if items else 0
    calls = [
        READ_MATCH(tuple(deployment.partition_of(match_id).key(f"{kind}:{match_id}") for kind in kinds), extent)
        for match_id in match_ids
    ]
    return [reply[0] and _decode(*reply) for reply in await router.call_all(calls)]


async def read_with_logs(
    router: RedisRouter, deployment: Deployment, match_ids: Sequence[str]
) -> list[StoredMatch | StorageFault | None]:
    """With the first page of each log. A match whose keys are damaged gets a fault, and does not fail the others."""
    try:
        return [*await read_from_redis(router, deployment, match_ids, "log")]
    except StorageFault as fault:
        if len(match_ids) == 1:
            return [fault.copy()]
    return [found for match_id in match_ids for found in await read_with_logs(router, deployment, [match_id])]


async def read_log(
    router: RedisRouter, deployment: Deployment, match_id: str, start: int, last: int, archive: Archive | None = None
) -> AsyncIterator[bytes]:
    """The log's items from `start` to `last`, or to its end. Those of a compacted match have no command ids."""
    while start <= last:
        # Its partition may be split between two pages.
        key = deployment.partition_of(match_id).key(f"log:{match_id}")
        items = page = await router.call(unless_sealed(("LRANGE", key, start, min(last, start + LOG_PAGE - 1))))
        if not page and (packed := await read_packed(router, deployment, match_id, archive)):
            items = (await asyncio.to_thread(open_log, packed))[start : last + 1]
        for item in items:
            yield item
        if len(page) < LOG_PAGE:
            return
        start += LOG_PAGE


async def read_packed(
    router: RedisRouter, deployment: Deployment, match_id: str, archive: Archive | None
) -> Packed | None:
    """Without an archive, an archived match is not found."""
    head = deployment.partition_of(match_id).key(f"match:{match_id}")
    tip, joined = await router.call(unless_sealed(("HMGET", head, "tip", "packed")))
    if tip is None and archive:
        return (await read_archived(router, deployment, archive, [match_id], with_history=True)).get(match_id)
    return Packed.split(joined) if joined else None


def _decode(tip: bytes, *fields: Any) -> StoredMatch:
    if len(fields) == 1:
        return CompactMatch(tip.decode(), Packed.split(fields[0]).summary)
    committed_ms, parked_ms, record, state, items, last_views, hold = fields
    times_ms = int(committed_ms), parked_ms and int(parked_ms)
    last_views = b64decode(last_views) if last_views else b""
    return WholeMatch(tip.decode(), *times_ms, record, state, items, last_views, hold and Hold.parse(hold))
