"""Exports ladders' logs and ended tournaments, parts of which are in the archive.

A job runner may move more there meanwhile. So these records come after all other keys, and each says afresh how much of
its ladder or tournament is archived. A season's standings move once, after many steps, so an export that meets that
moment is refused instead.
"""

import re
from collections.abc import AsyncIterator

from turnkeep.admin.ladder_archive import ArchivedLadder
from turnkeep.admin.season_copies import COMPLETE, SeasonCopy, read_copies
from turnkeep.admin.transfer.inventory import TAG, name_of
from turnkeep.admin.transfer.records import Key, Record, Rows
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import open_for_reading
from turnkeep.matches.archive_rows import (
    COUNTED,
    LADDER_LOGS,
    STANDINGS,
    TOURNAMENT_PARTS,
    TOURNAMENT_PLAYERS,
    TOURNAMENTS,
    Row,
    RowTable,
)
from turnkeep.process.failure import Failure
from turnkeep.ratings.log import read_entries, read_in_redis
from turnkeep.ratings.seasons import Seasons, SeasonSlot
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.archived import open_copy
from turnkeep.tournaments.forgetting import read_head
from turnkeep.tournaments.forgotten import MARK, Forgotten, Head, list_key
from turnkeep.tournaments.model import ID_PREFIX

_LOG_PART = re.compile(r"\{ladder:([^{}]+)\}:(?:season:(\d+):)?(?:log|archived)")
_PAGE = 256


class Histories:
    def __init__(self, router: RedisRouter, deployment: Deployment, archive: Archive | None) -> None:
        self._router = router
        self._deployment = deployment
        self._keys = deployment.keys
        self._archive = archive
        self._seasons: set[tuple[str, int]] = set()
        self._tournaments: set[str] = set()
        self._lists: set[str] = set()
        self._copies: list[SeasonCopy] = []

    async def begin(self) -> None:
        """Call it before reading any key."""
        self._copies = await self._read_copies()

    def takes(self, name: str) -> bool:
        """Call it with every key's name. Returns whether `records` will have the key."""
        if name.startswith((f"{TAG}match:{ID_PREFIX}", f"{TAG}log:{ID_PREFIX}")):
            self._tournaments.add(name.rpartition(":")[2])
            return True
        if name.endswith("}:tournaments"):
            self._lists.add(name)
        elif found := _LOG_PART.fullmatch(name):
            self._seasons.add((found[1], int(found[2] or 1)))
            return True
        return False

    async def records(self) -> AsyncIterator[Record]:
        if await self._read_copies() != self._copies:
            raise Failure("A season's standings have moved to or from the archive during the export. Export again.")
        parts = [
            *map(self._standings, self._copies),
            *(self._log(ladder, number) for ladder, number in sorted(self._seasons)),
            *map(self._counted, sorted({ladder for ladder, _ in self._seasons})),
            *map(self._tournament, sorted(self._tournaments)),
            self._forgotten_tournaments(),
        ]
        for part in parts:
            async for record in part:
                yield record

    async def _read_copies(self) -> list[SeasonCopy]:
        router, keys, copies = self._router, self._keys, list[SeasonCopy]()
        for name in sorted(map(bytes.decode, await router.call(("SMEMBERS", keys.cluster.key("season-ladders"))))):
            ended = range(1, (await Seasons.read(router, keys.ladder(name))).current)
            copies += (await read_copies(router, keys, self._archive, name, ended)).values()
        return copies

    async def _standings(self, copy: SeasonCopy) -> AsyncIterator[Record]:
        async for rows in copy.pages():
            yield Rows(STANDINGS.name, [[copy.ladder, copy.id, *row] for row in rows])
        yield Rows(STANDINGS.name, [[copy.ladder, copy.id, *COMPLETE]])

    async def _log(self, ladder: str, number: int) -> AsyncIterator[Record]:
        season = SeasonSlot(self._keys.ladder(ladder), number)
        read_archived = ArchivedLadder(self._router, self._keys, self._archive, ladder).entries
        archived, length, _ = await read_in_redis(self._router, season)
        for start in range(0, archived, _PAGE):
            entries = await read_archived(number, range(start, min(start + _PAGE, archived)))
            yield Rows(LADDER_LOGS.name, [[ladder, number, at, one.decode()] for at, one in enumerate(entries, start)])
        if archived:
            yield Key(name_of(self._keys, season.key("archived")), "string", [[str(archived)]])
        for start in range(archived, length, _PAGE):
            entries = await read_entries(self._router, season, start, _PAGE, read_archived)
            yield Key(name_of(self._keys, season.key("log")), "list", [[entry.decode()] for entry in entries])

    async def _counted(self, ladder: str) -> AsyncIterator[Record]:
        slot = self._keys.ladder(ladder)
        if (forgotten_ms := (await Seasons.read(self._router, slot)).forgotten_ms) >= 0:
            yield Key(name_of(self._keys, slot.key("seasons")), "hash", [["forgotten_ms", str(forgotten_ms)]])
            async for rows in self._rows(COUNTED, (ladder,)):
                yield rows

    async def _tournament(self, tournament_id: str) -> AsyncIterator[Record]:
        if head := await read_head(self._router, self._deployment, tournament_id):
            yield Key(f"{TAG}match:{tournament_id}", "hash", [[*field] for field in head.fields.items()])
            if head.log:
                yield Key(f"{TAG}log:{tournament_id}", "list", [[item] for item in head.log])
            async for rows in self._parts(tournament_id, head):
                yield rows

    async def _forgotten_tournaments(self) -> AsyncIterator[Record]:
        forgotten = Forgotten(self._router, self._keys, self._archive)
        if not await forgotten.ended_ms():
            return
        # A list may have been marked since it was read.
        names = sorted(self._lists | {name_of(self._keys, list_key(self._keys, None))})
        for start in range(0, len(names), _PAGE):
            some = names[start : start + _PAGE]
            marks = await self._router.call_all([("ZSCORE", f"{self._keys.prefix}:{name}", MARK) for name in some])
            for name, mark in zip(some, marks, strict=True):
                if mark:
                    yield Key(name, "zset", [[MARK, mark.decode()]])
        async for page in forgotten.pages():
            for row in page:
                yield Rows(TOURNAMENTS.name, [[*row]])
                async for rows in self._parts(str(row[0]), Head.in_row(row)):
                    yield rows
        async for rows in self._rows(TOURNAMENT_PLAYERS, ()):
            yield rows

    async def _parts(self, tournament_id: str, head: Head) -> AsyncIterator[Rows]:
        if seq := head.fields.get("archived"):
            await open_copy(self._router, self._deployment, self._archive, tournament_id, int(seq))
            async for rows in self._rows(TOURNAMENT_PARTS, (tournament_id, int(seq))):
                yield rows

    async def _rows(self, table: RowTable, prefix: Row) -> AsyncIterator[Rows]:
        async for page in table.pages(*await open_for_reading(self._router, self._keys, self._archive), prefix):
            yield Rows(table.name, [[*row] for row in page])
