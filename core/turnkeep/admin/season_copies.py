"""Reads ladders whose ended seasons may be in the archive. season_archive.py moves them.

A copy of a season never changes, and has a row for each player, banned or not, with their place from 0. Redis has the
copy's id, and the places of those who are banned now. So a page costs the same at any depth.
"""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import MissingFromArchive, check_namespace, open_for_reading
from turnkeep.matches.archive_rows import STANDINGS
from turnkeep.ratings import bans
from turnkeep.ratings.carry_over import ReadStandings, entered_seasons, points_due
from turnkeep.ratings.draft import decode_standings
from turnkeep.ratings.elo import Ladder, Standing
from turnkeep.ratings.ladders import LadderStore, Page, ranked
from turnkeep.redis import Keys, RedisRouter, Script

T = TypeVar("T")

READ_PLACES = Script("redis/clock", "ratings/read_places")
HIDE_PLACES = Script("redis/clock", "ratings/hide_places")

_PAGE = 500


class CopiedRow(NamedTuple):
    player: str
    place: int
    # How many have a higher rating.
    above: int
    # Empty if all their matches were voided.
    standing: str
    carried: int


# The row that is written last, so that a copy which is lost is not taken for one that lacks a player.
COMPLETE = CopiedRow("", -1, 0, "", 0)


def ladder_of(rows: Sequence[CopiedRow]) -> Ladder:
    standings = decode_standings({row.player: row.standing.encode() for row in rows if row.standing})
    return Ladder(standings, {}, {row.player: row.carried for row in rows if row.carried})


@dataclass
class SeasonCopy:
    router: RedisRouter
    keys: Keys
    archive: Archive | None
    ladder: str
    season: int
    id: int
    rows: int

    async def of_players(self, players: Iterable[str]) -> list[CopiedRow]:
        rows = await self._get("player", [COMPLETE.player, *players])
        if rows[:1] != [COMPLETE]:
            raise await self.loss()
        return rows[1:]

    async def at_places(self, places: Sequence[int]) -> list[CopiedRow]:
        rows = await self._get("place", places) if places else []
        if len(rows) != len(places):
            raise await self.loss()
        return rows

    async def pages(self) -> AsyncIterator[list[CopiedRow]]:
        await self.of_players(())
        for start in range(0, self.rows, _PAGE):
            yield await self.at_places(range(start, min(start + _PAGE, self.rows)))

    async def page(self, offset: int, limit: int, around: str) -> tuple[int, Page]:
        """With the offset of its first row."""
        centre = next((row.place for row in await self.of_players([around])), sys.maxsize) if around else ""
        while True:
            newest = await bans.newest_change(self.router, self.keys)
            call = READ_PLACES(self._script_keys, offset, limit, centre, newest)
            if not isinstance(reply := await self.router.call(call), int):
                break
            await self._catch_up(applied=reply)
        size, offset, *places = reply
        rows = await self.at_places(places)
        above = rows[0].above if rows else 0
        hidden = await self.router.call(("ZCOUNT", self._script_keys[2], "-inf", f"({above}"))
        return offset, Page(size, ranked(ladder_of(rows).players, offset, 1 + above - hidden))

    async def loss(self) -> MissingFromArchive:
        await check_namespace(self.router, self.keys, self.archive)
        cause = f"The archive has lost standings of season {self.season} of ladder {self.ladder}."
        return MissingFromArchive(cause, "lacks it at present")

    async def _catch_up(self, applied: int) -> None:
        ends, last = await bans.changes_after(self.router, self.keys, applied)
        rows = await self.of_players(ends) if ends else []
        words = (word for row in rows if row.standing for word in (row.player, ends[row.player], row.place))
        await self.router.call(HIDE_PLACES(self._script_keys, self.id, applied, last, bans.CHANGES_PER_WRITE, *words))

    async def _get(self, column: str, values: Sequence[str | int]) -> list[CopiedRow]:
        archive, namespace = await open_for_reading(self.router, self.keys, self.archive)
        rows = await STANDINGS.get(archive, namespace, (self.ladder, self.id), values, column)
        copied = (CopiedRow._make(row[2:]) for row in rows)
        return sorted(copied, key=lambda row: row.place)

    @property
    def _script_keys(self) -> tuple[str, ...]:
        slot, season = self.keys.ladder(self.ladder), self.season
        return *slot.guarded(f"copy:{season}"), slot.key(f"hidden:{season}"), slot.key(f"hidden-until:{season}")


async def read_copies(
    router: RedisRouter, keys: Keys, archive: Archive | None, ladder: str, seasons: Sequence[int]
) -> dict[int, SeasonCopy]:
    """Of those seasons that are archived. It makes no query."""
    found = await router.call_all([("HMGET", keys.ladder(ladder).key(f"copy:{one}"), "id", "rows") for one in seasons])
    return {
        season: SeasonCopy(router, keys, archive, ladder, season, int(copy_id), int(rows))
        for season, (copy_id, rows) in zip(seasons, found, strict=True)
        if copy_id
    }


class WholeLadder(LadderStore):
    """Reads any season. The current one never needs the archive."""

    def __init__(self, router: RedisRouter, keys: Keys, archive: Archive | None, name: str) -> None:
        super().__init__(router, keys, name)
        self._archive = archive

    @property
    def _read_archived(self) -> ReadStandings:
        return self.archived_standings

    async def copy_of(self, season: int) -> SeasonCopy | None:
        return (await self._copies([season])).get(season)

    async def archived_standings(self, season: int, players: Sequence[str]) -> Ladder | None:
        copy = await self.copy_of(season)
        return ladder_of(await copy.of_players(players)) if copy else None

    async def page(self, offset: int, limit: int, around: str = "", season: int | None = None) -> Page:
        async def in_archive(copy: SeasonCopy) -> Page:
            return (await copy.page(offset, limit, around))[1]

        return await self._read(season, partial(super().page, offset, limit, around), in_archive)

    async def position_of(self, player: str, season: int | None = None) -> int | None:
        async def in_archive(copy: SeasonCopy) -> int | None:
            offset, page = await copy.page(0, 1, player)
            return offset if page.rows else None

        return await self._read(season, partial(super().position_of, player), in_archive)

    async def players(self, offset: int, limit: int, season: int | None = None) -> list[str]:
        async def in_archive(copy: SeasonCopy) -> list[str]:
            return [row.player for row in (await copy.page(offset, limit, ""))[1].rows]

        return await self._read(season, partial(super().players, offset, limit), in_archive)

    async def standings_of(self, players: Sequence[str], season: int | None = None) -> list[Standing]:
        async def in_archive(copy: SeasonCopy) -> list[Standing]:
            ladder, seasons = ladder_of(await copy.of_players(players)), await self.seasons()
            entered = await entered_seasons(self._router, seasons, players)
            absent = {player: own for player, own in entered.items() if copy.season not in own}
            ladder.carried |= await points_due(self._router, seasons, copy.season, absent, self._read_archived)
            return [ladder.standing_of(player) for player in players]

        return await self._read(season, partial(super().standings_of, players), in_archive)

    async def past_seasons_of(self, player: str) -> list[int]:
        """It needs no archive for a player who is in no archived season."""
        entered = (await entered_seasons(self._router, await self.seasons(), [player]))[player]
        # Before and after, since a season may move either way meanwhile.
        copies, in_redis = await self._copies(entered), await super().past_seasons_of(player)
        copies |= await self._copies(entered)
        if not copies or not await self._router.call(("HEXISTS", self._slot.key("last-archived"), player)):
            return in_redis
        archive, namespace = await open_for_reading(self._router, self._keys, self._archive)
        statement = f"""SELECT copy_id, player, standing FROM {STANDINGS.name}
            WHERE shelf = ? AND ladder = ? AND player IN (?, ?) AND copy_id IN ({", ".join("?" * len(copies))})"""
        values = namespace, self._name, COMPLETE.player, player, *(copy.id for copy in copies.values())
        found = {
            (copy_id, one): own for copy_id, one, own in await archive.transact(lambda run: run(statement, values))
        }
        for copy in copies.values():
            if (copy.id, COMPLETE.player) not in found:
                raise await copy.loss()
        return sorted({*in_redis, *(one for one, copy in copies.items() if found.get((copy.id, player)))}, reverse=True)

    async def _copies(self, seasons: Sequence[int]) -> dict[int, SeasonCopy]:
        return await read_copies(self._router, self._keys, self._archive, self._name, seasons)

    async def _read(
        self,
        season: int | None,
        in_redis: Callable[[int | None], Awaitable[T]],
        in_archive: Callable[[SeasonCopy], Awaitable[T]],
    ) -> T:
        """Reads again if the season has moved meanwhile."""
        if season is None:
            return await in_redis(None)
        after = await self.copy_of(season)
        while True:
            copy = after
            found = await (in_archive(copy) if copy else in_redis(season))
            if (after := await self.copy_of(season)) == copy:
                return found
