"""Reads a season's log, whose oldest entries may be in the archive, and finds the results still on their way to it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from turnkeep.ratings.seasons import SeasonSlot
from turnkeep.redis import Partition, RedisRouter, Script
from turnkeep.runtime.events import MatchRated, Result
from turnkeep.runtime.waiting_events import waiting_events

READ_LOG = Script("ratings/read_log")

# Takes a season's number, and the numbers of entries that the archive has.
ReadArchived = Callable[[int, range], Awaitable[list[bytes]]]


class LogPart(NamedTuple):
    # Of the whole log, how many entries are in the archive, and how many it has with those.
    archived: int
    length: int
    entries: list[bytes]


async def read_in_redis(
    router: RedisRouter, season: SeasonSlot, start: int = 0, count: int = 0, *, durable: bool = True
) -> LogPart:
    call = READ_LOG((season.key("log"), season.key("archived")), start, count)
    return LogPart(*await router.call(call, durable=durable))


async def read_entries(
    router: RedisRouter, season: SeasonSlot, start: int, count: int, read_archived: ReadArchived
) -> list[bytes]:
    """Fewer than `count` only at the end of the log."""
    part = await read_in_redis(router, season, start, count)
    if start >= part.archived:
        return part.entries
    entries = await read_archived(season.number, range(start, min(start + count, part.archived)))
    if left := count - len(entries):
        entries += await read_entries(router, season, part.archived, left, read_archived)
    return entries


async def results_in_outboxes(router: RedisRouter, partitions: Sequence[Partition], ladder: str) -> list[Result]:
    events = await waiting_events(router, partitions)
    return [event.result for event in events if isinstance(event, MatchRated) and event.ladder == ladder]
