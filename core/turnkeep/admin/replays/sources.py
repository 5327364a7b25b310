"""Reads matches, with their logs, from Redis, an archive or an export. It writes nothing."""

import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import NamedTuple

from turnkeep.admin.transfer import export_file
from turnkeep.admin.transfer.inventory import TAG
from turnkeep.admin.transfer.records import Compacted, Key
from turnkeep.engine.formats import decode_record
from turnkeep.engine.packing import Packed, open_log, open_summary
from turnkeep.engine.played import UNREADABLE, PlayedMatch
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import read_archived
from turnkeep.matches.reading import WholeMatch, read_from_redis, read_log, read_packed
from turnkeep.redis import RedisRouter, StorageFault
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.layout import read_layout
from turnkeep.runtime.mailbox import is_match_id

_MATCHES_PER_READ = 50


class Whole(NamedTuple):
    record: bytes
    state: bytes
    log: list[bytes]
    updates: list[bytes]


class Found(NamedTuple):
    """A match as it is stored. Unpacking is left to the process that replays it."""

    id: str
    # None if its keys are damaged.
    stored: Whole | Packed | None

    @property
    def game(self) -> str | None:
        """None if it cannot be read."""
        try:
            if isinstance(self.stored, Packed):
                return decode_record(open_summary(self.stored.summary).record).game
            return self.stored and decode_record(self.stored.record).game
        except UNREADABLE:
            return None

    def opened(self) -> PlayedMatch:
        if self.stored is None:
            raise ValueError("its keys are damaged")
        if isinstance(self.stored, Whole):
            record = decode_record(self.stored.record)
            return PlayedMatch(self.id, record, self.stored.state, self.stored.log[: record.seq + 1])
        summary = open_summary(self.stored.summary)
        return PlayedMatch(self.id, decode_record(summary.record), summary.state, open_log(self.stored))

    @property
    def updates(self) -> list[bytes]:
        return self.stored.updates if isinstance(self.stored, Whole) else []


async def for_reading(router: RedisRouter, deployment: Deployment) -> Deployment | None:
    """A copy that knows its partitions without syncing, which would write. None if no cluster has started."""
    if (layout := await read_layout(router, deployment.keys)) is None:
        return None
    copy = Deployment(deployment.topology, deployment.keys.prefix)
    copy.use_layout(layout)
    return copy


async def from_redis(
    router: RedisRouter, deployment: Deployment, match_ids: Sequence[str], archive: Archive | None
) -> AsyncIterator[Found]:
    """Leaves out a match that has expired, and without `archive`, one that is archived."""

    async def read(match_id: str) -> Found | None:
        try:
            (stored,) = await read_from_redis(router, deployment, [match_id], "frames")
            if isinstance(stored, WholeMatch):
                log = [item async for item in read_log(router, deployment, match_id, 0, 2**31, archive)]
                return Found(match_id, Whole(stored.record, stored.state, log, stored.items)) if log else None
            packed = await read_packed(router, deployment, match_id, archive) if stored else None
        except StorageFault:
            return Found(match_id, None)
        return packed and Found(match_id, packed)

    for start in range(0, len(match_ids), _MATCHES_PER_READ):
        page = match_ids[start : start + _MATCHES_PER_READ]
        found = {each.id: each for each in await asyncio.gather(*map(read, page)) if each}
        for each in found.values():
            yield each
        if archive and (missing := [match_id for match_id in page if match_id not in found]):
            archived = await read_archived(router, deployment, archive, missing, with_history=True)
            for match_id, packed in archived.items():
                yield Found(match_id, packed)


async def from_archive(archive: Archive) -> AsyncIterator[Found]:
    """The matches of every deployment that shares it."""
    for namespace in await archive.namespaces():
        after = ""
        while rows := await archive.page(namespace, after, _MATCHES_PER_READ):
            for after, packed in rows.items():
                yield Found(after, packed)


async def from_export(path: Path) -> AsyncIterator[Found]:
    """Matches that are not compacted come last, since their keys may be anywhere in the file."""
    heads: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    logs: defaultdict[str, list[bytes]] = defaultdict(list)
    for record in export_file.read(path):
        if isinstance(record, Compacted):
            yield Found(record.match, Packed(record.summary, record.history))
        elif isinstance(record, Key) and is_match_id(match_id := record.name.rpartition(":")[2]):
            if record.name == f"{TAG}match:{match_id}":
                heads[match_id] |= {field: value.encode() for field, value in record.items}
            elif record.name == f"{TAG}log:{match_id}":
                logs[match_id] += (item.encode() for (item,) in record.items)
    for match_id, head in heads.items():
        updates = [value for field, value in head.items() if field.startswith("frame:")]
        yield Found(match_id, Whole(head.get("record", b""), head.get("state", b""), logs[match_id], updates))


async def sampled(matches: AsyncIterator[Found], size: int) -> AsyncIterator[Found]:
    """A uniform sample of a source that cannot be shuffled, holding no more than the sample."""
    kept: list[Found] = []
    seen = 0
    async for found in matches:
        seen += 1
        if len(kept) < size:
            kept.append(found)
        elif (place := random.randrange(seen)) < size:
            kept[place] = found
    for found in kept:
        yield found
