"""Reads ladders with their players' names, for the API and the web pages."""

import asyncio
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict
from pydantic import BaseModel, Field

from turnkeep import limits
from turnkeep.accounts.players import Players, ShownName
from turnkeep.admin.season_copies import WholeLadder
from turnkeep.engine.catalog import Catalog
from turnkeep.game.checks import is_mode
from turnkeep.matches.archive import Archive
from turnkeep.ratings.elo import Standing
from turnkeep.ratings.ladders import LadderStore, Row
from turnkeep.ratings.modes import mode_ladders, split_ladder
from turnkeep.redis import Keys, RedisRouter
from turnkeep.refusals import Refused, quoted


class FactionOut(BaseModel):
    rank: int
    name: str
    rating: int
    wins: int
    losses: int
    draws: int


class StandingOut(FactionOut):
    player: str
    guest: bool
    main_faction: str | None


class Standings(BaseModel):
    items: list[StandingOut]
    size: int
    season: int


class RatingOut(StandingOut):
    ladder: str
    season: int


class SeasonOut(BaseModel):
    season: int
    started_ms: int | None = Field(description="Null for season 1.")
    ended_ms: int | None = Field(description="Null for the current season.")
    ends_ms: int | None = Field(description="When the current season is scheduled to end, if it is.")
    carry_percent: int | None = Field(
        description="How much of a rating's distance from 1000 goes into the next season."
    )


class LadderOut(BaseModel):
    ladder: str
    game: str
    mode: str | None = Field(description="Null for the game's own ladder.")
    size: int = Field(description="The number of players who are rated this season.")


class Ladders:
    def __init__(
        self, router: RedisRouter, keys: Keys, catalog: Catalog, players: Players, archive: Archive | None
    ) -> None:
        self._router = router
        self._keys = keys
        self._catalog = catalog
        self._players = players
        self._archive = archive

    def store(self, ladder: str) -> LadderStore:
        """Any mode of a game that has modes is a ladder, which is empty until its first result."""
        game, mode = split_ladder(ladder)
        if game not in self._catalog.names or not (mode is None or (is_mode(mode) and self._has_modes(game))):
            known = (f"{name}, {name}.MODE" if self._has_modes(name) else name for name in self._catalog.names)
            raise Refused(
                "unknown_ladder", f"There is no ladder {quoted(ladder)}. The ladders are: {', '.join(known)}."
            )
        return WholeLadder(self._router, self._keys, self._archive, ladder)

    async def of_game(self, game: str, offset: int, limit: int) -> list[LadderOut]:
        """The game's own, and then those of its modes that have a result."""
        names = [self._catalog.newest(game).name, *await self._mode_ladders(game, offset + limit)][offset:][:limit]
        sizes = await asyncio.gather(*(self.store(name).size() for name in names))
        return [
            LadderOut(ladder=name, game=game, mode=split_ladder(name)[1], size=size)
            for name, size in zip(names, sizes, strict=True)
        ]

    async def played_by(self, player_id: str) -> list[str]:
        """The ladders on which the player has had a result in any season, by game and then by mode."""
        games = self._catalog.names
        # The first season's standings, those who have entered a later one, and those who are in an archived one.
        found = await self._router.call_all(
            [
                ("HEXISTS", self._keys.ladder(own).key(part), player_id)
                for own in games
                for part in ("standings", "entered", "last-archived")
            ]
        )
        on_own = map(max, found[::3], found[1::3], found[2::3])
        modes = await asyncio.gather(*(self._mode_ladders(own, limits.LADDERS_PER_PLAYER, player_id) for own in games))
        return [
            ladder for own, is_on, more in zip(games, on_own, modes, strict=True) for ladder in [own] * is_on + more
        ]

    async def of_player(self, player_id: str, offset: int, limit: int) -> list[RatingOut]:
        """The player's standing on each ladder that they are on this season, by game and then by mode."""
        name, ladders = await self._players.shown_one(player_id), await self.played_by(player_id)
        seasons = await asyncio.gather(*(self.store(ladder).seasons() for ladder in ladders))
        current = [(ladder, own.current) for ladder, own in zip(ladders, seasons, strict=True)]
        return (await self._ratings(player_id, name, current))[offset:][:limit]

    async def past_of_player(self, player_id: str, offset: int, limit: int) -> list[RatingOut]:
        """The player's final standings, by ladder and then newest first."""
        name, ladders = await self._players.shown_one(player_id), await self.played_by(player_id)
        seasons = await asyncio.gather(*(self.store(ladder).past_seasons_of(player_id) for ladder in ladders))
        past = [(ladder, number) for ladder, own in zip(ladders, seasons, strict=True) for number in own]
        return await self._ratings(player_id, name, past[offset:][:limit])

    async def seasons(self, ladder: str, offset: int, limit: int) -> list[SeasonOut]:
        """Newest first, and so starting with the current one."""
        seasons = await self.store(ladder).seasons()
        numbers = range(seasons.current, 0, -1)[offset:][:limit]
        ended = await seasons.ended(self._router, [number for number in numbers if number < seasons.current])
        items = [SeasonOut(**asdict(season), ends_ms=None) for season in ended]
        if seasons.current in numbers:
            plan = seasons.schedule
            current = SeasonOut(
                season=seasons.current,
                started_ms=await seasons.started_ms(self._router),
                ended_ms=None,
                ends_ms=plan.ends_ms if plan else None,
                carry_percent=plan.carry_percent if plan else None,
            )
            items.insert(0, current)
        return items

    async def page(
        self, ladder: str, offset: int, limit: int, around: str = "", season: int | None = None
    ) -> Standings:
        store = self.store(ladder)
        if around:
            await self._players.name_of(around)
        season = season or (await store.seasons()).current
        page = await store.page(offset, limit, around, season)
        names = await self._players.shown([row.player for row in page.rows])
        items = [self._standing(ladder, row, names[row.player]) for row in page.rows]
        return Standings(items=items, size=page.size, season=season)

    async def standing(self, ladder: str, player_id: str, season: int | None = None) -> StandingOut:
        store, name = self.store(ladder), await self._players.shown_one(player_id)
        rows = (await store.page(0, 1, player_id, season)).rows
        row = rows[0] if rows else Row(0, player_id, (await store.standings_of([player_id], season))[0])
        return self._standing(ladder, row, name)

    async def history(self, ladder: str, player_id: str, offset: int, limit: int) -> list[dict[str, Any]]:
        store = self.store(ladder)
        await self._players.name_of(player_id)
        return await store.history(player_id, offset, limit)

    async def uncounted(self, ladder: str, player_id: str, offset: int, limit: int) -> list[dict[str, Any]]:
        store = self.store(ladder)
        await self._players.name_of(player_id)
        return await store.uncounted(player_id, offset, limit)

    async def factions(self, ladder: str, season: int | None = None) -> list[FactionOut]:
        stored = await self.store(ladder).factions(season)
        standings = {name: stored.get(name, Standing()) for name in self._factions_of(ladder)}
        factions = [
            FactionOut(
                rank=1 + sum(other.rating > own.rating for other in standings.values()), name=name, **_results(own)
            )
            for name, own in standings.items()
        ]
        return sorted(factions, key=lambda faction: faction.rank)

    async def _ratings(self, player_id: str, name: ShownName, seasons: Sequence[tuple[str, int]]) -> list[RatingOut]:
        pages = await asyncio.gather(*(self.store(ladder).page(0, 1, player_id, number) for ladder, number in seasons))
        return [
            RatingOut(ladder=ladder, season=number, **dict(self._standing(ladder, row, name)))
            for (ladder, number), page in zip(seasons, pages, strict=True)
            for row in page.rows
        ]

    def _has_modes(self, game: str) -> bool:
        return any(version.ladder for version in self._catalog if version.name == game)

    async def _mode_ladders(self, game: str, count: int, player_id: str | None = None) -> list[str]:
        return await mode_ladders(self._router, self._keys, game, count, player_id) if self._has_modes(game) else []

    def _factions_of(self, ladder: str) -> Sequence[str]:
        return self._catalog.newest(split_ladder(ladder)[0]).factions

    def _standing(self, ladder: str, row: Row, shown: ShownName) -> StandingOut:
        main = row.standing.main_faction(self._factions_of(ladder))
        return StandingOut(
            rank=row.rank,
            player=row.player,
            name=shown.name,
            guest=shown.guest,
            main_faction=main,
            **_results(row.standing),
        )


def _results(standing: Standing) -> dict[str, int]:
    return {"rating": standing.rating, "wins": standing.wins, "losses": standing.losses, "draws": standing.draws}
