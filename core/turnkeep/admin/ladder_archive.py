"""Moves the old part of a ladder's logs, and of its set of counted matches, to the archive, and reads them there.

Workers have no archive, and must still count a result once. So a match is forgotten only when its result is in no
outbox, and the ladder notes the latest end of any match that it has forgotten. A worker counts a result from before
then only if it finds it in an outbox: see LadderStore.record.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from turnkeep.admin.season_archive import archive_seasons, restore_season
from turnkeep.admin.season_copies import WholeLadder
from turnkeep.engine.stored_types import RATED_RESULT
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_databases import Run
from turnkeep.matches.archive_index import MissingFromArchive, check_namespace, claim_namespace, open_for_reading
from turnkeep.matches.archive_rows import COUNTED, LADDER_LOGS
from turnkeep.ratings.draft import decode_result
from turnkeep.ratings.elo import Ladder
from turnkeep.ratings.log import read_in_redis, results_in_outboxes
from turnkeep.ratings.seasons import Seasons, SeasonSlot
from turnkeep.redis import Keys, RedisRouter, Script
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import Result

TRIM_LOG = Script("ratings/trim_log")

_PER_BATCH = 1000
_VISIT_EVERY_MS = 60_000


@dataclass
class ArchivedLadder:
    router: RedisRouter
    keys: Keys
    archive: Archive | None
    name: str

    async def entries(self, season: int, numbers: range) -> list[bytes]:
        archive, namespace = await open_for_reading(self.router, self.keys, self.archive)
        rows = await LADDER_LOGS.get(archive, namespace, (self.name, season), numbers)
        if len(rows) < len(numbers):
            await check_namespace(self.router, self.keys, archive)
            cause = f"The archive at {archive.description} has lost results of ladder {self.name}."
            raise MissingFromArchive(cause, "lacks it at present")
        return [str(entry).encode() for *_, entry in sorted(map(tuple, rows))]

    @property
    def whole(self) -> WholeLadder:
        return WholeLadder(self.router, self.keys, self.archive, self.name)

    async def standings(self, season: int, players: Sequence[str]) -> Ladder | None:
        return await self.whole.archived_standings(season, players)

    async def restore(self, season: int) -> bool:
        if copy := await self.whole.copy_of(season):
            await restore_season(copy)
        return copy is not None

    async def counted_among(self, match_ids: Sequence[str]) -> set[str]:
        """Here and below, read Redis's set first, so that a match which moves meanwhile is found."""
        if not match_ids or not await self._has_forgotten():
            return set()
        archive, namespace = await open_for_reading(self.router, self.keys, self.archive)
        return {str(match_id) for _, match_id in await COUNTED.get(archive, namespace, (self.name,), match_ids)}

    async def counted(self) -> set[str]:
        if not await self._has_forgotten():
            return set()
        archive, namespace = await open_for_reading(self.router, self.keys, self.archive)
        return {str(row[1]) async for page in COUNTED.pages(archive, namespace, (self.name,)) for row in page}

    async def _has_forgotten(self) -> bool:
        return (await Seasons.read(self.router, self.keys.ladder(self.name))).forgotten_ms >= 0


async def list_ladder(router: RedisRouter, keys: Keys, name: str) -> None:
    """Only after the version switch: release 0.1 needs the whole log and set."""
    RATED_RESULT.require(2)
    await router.call(("ZADD", keys.cluster.key("ladders"), "NX", 0, name))


async def ladders_to_archive(router: RedisRouter, deployment: Deployment, before_ms: int) -> list[str]:
    names = await router.call(("ZRANGE", deployment.keys.cluster.key("ladders"), 0, before_ms, "BYSCORE"))
    return [name.decode() for name in names]


async def archive_ladder(
    router: RedisRouter, deployment: Deployment, archive: Archive, name: str, before_ms: int
) -> int:
    """Archives a batch of what is older than a time, and returns its size. A crash at any point is safe."""
    keys = deployment.keys
    seasons = await Seasons.read(router, keys.ladder(name))
    slots = [seasons.slot(number) for number in range(1, seasons.current + 1)]
    lengths = await router.call_all([("LLEN", season.key("log")) for season in slots])
    for season, length in zip(slots, lengths, strict=True):
        has_work = length > 1 or season.number == seasons.current
        if has_work and (moved := await _archive_season(router, deployment, archive, name, season, before_ms)):
            return moved
    if moved := await archive_seasons(router, keys, archive, name, seasons, before_ms):
        return moved
    await router.call(("ZADD", keys.cluster.key("ladders"), "XX", before_ms + _VISIT_EVERY_MS, name))
    return 0


async def _archive_season(
    router: RedisRouter, deployment: Deployment, archive: Archive, name: str, season: SeasonSlot, before_ms: int
) -> int:
    ladder, start = deployment.keys.ladder(name), (await read_in_redis(router, season)).archived
    # The last entry always stays, since `verify` and `export` find a log by its key.
    stored = (await read_in_redis(router, season, start, _PER_BATCH + 1)).entries[:-1]
    old = "ZRANGE", ladder.key("unlogged"), 0, before_ms, "BYSCORE", "LIMIT", 0, _PER_BATCH, "WITHSCORES"
    flat = await router.call(old)
    ends_ms = {match_id.decode(): int(at_ms) for match_id, at_ms in zip(flat[::2], flat[1::2], strict=True)}
    entries = [*itertools.takewhile(lambda entry: _is_older(entry, before_ms), map(decode_result, stored))]
    if not entries and not ends_ms:
        return 0
    waiting = {result.match for result in await results_in_outboxes(router, deployment.partitions, name)}
    entries = [*itertools.takewhile(lambda entry: getattr(entry, "match", None) not in waiting, entries)]
    ends_ms = {match_id: at_ms for match_id, at_ms in ends_ms.items() if match_id not in waiting}
    ends_ms |= {entry.match: entry.at_ms for entry in entries if isinstance(entry, Result)}
    if not entries and not ends_ms:
        return 0
    namespace = await claim_namespace(router, deployment.keys, archive)
    rows = [(name, season.number, at, entry.decode()) for at, entry in enumerate(stored[: len(entries)], start)]

    def store(run: Run) -> None:
        LADDER_LOGS.put(run, namespace, rows)
        COUNTED.put(run, namespace, [(name, match_id) for match_id in ends_ms])

    await archive.transact(store, writes=True)
    keys = *season.guarded("log"), season.key("archived"), *map(ladder.key, ("seasons", "counted", "unlogged"))
    is_trimmed = await router.call(TRIM_LOG(keys, start, len(rows), max(ends_ms.values(), default=0), *ends_ms))
    return max(len(rows), len(ends_ms)) if is_trimmed else 0


def _is_older(entry: object, before_ms: int) -> bool:
    return not isinstance(entry, Result) or (entry.refund or entry).at_ms <= before_ms
