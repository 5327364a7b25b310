"""Ladders. Each game has one, under its own name."""

from fastapi import APIRouter
from pydantic import BaseModel

from turnkeep.ratings import Standing
from turnkeep.refusals import Refused, quoted
from turnkeep.store.ladders import LadderStore, Page, Row
from turnkeep_services.gateway.routes.common import DEFAULT_LIMIT, Limit, Offset, Visit, Visitor

router = APIRouter(prefix="/v1/ladders/{ladder}", tags=["ladders"])


class FactionOut(BaseModel):
    rank: int
    name: str
    rating: int
    wins: int
    losses: int
    draws: int


class StandingOut(FactionOut):
    player: str
    main_faction: str | None


class Standings(BaseModel):
    items: list[StandingOut]
    size: int


class Factions(BaseModel):
    items: list[FactionOut]


class RatingChange(BaseModel):
    match: str
    at_ms: int
    rating: int
    change: int


class History(BaseModel):
    items: list[RatingChange]


@router.get("")
async def get_ladder(visit: Visitor, ladder: str, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT) -> Standings:
    """Highest rating first, and then by player id. Equal ratings share a rank."""
    return await _standings(visit, ladder, await _store(visit, ladder).page(offset, limit))


@router.get("/players/{id}")
async def get_standing(visit: Visitor, ladder: str, id: str) -> StandingOut:
    """A player with no rated match has rank 0."""
    store, name = _store(visit, ladder), await visit.name_of(id)
    rows = (await store.page(0, 1, around=id)).rows
    return _standing(visit, ladder, rows[0] if rows else Row(0, id, Standing()), name)


@router.get("/players/{id}/around")
async def get_neighbours(visit: Visitor, ladder: str, id: str, limit: Limit = DEFAULT_LIMIT) -> Standings:
    """The page with the player in its middle. It is empty if they are not on the ladder."""
    store = _store(visit, ladder)
    await visit.name_of(id)
    return await _standings(visit, ladder, await store.page(0, limit, around=id))


@router.get("/players/{id}/history")
async def get_history(
    visit: Visitor, ladder: str, id: str, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT
) -> History:
    """Newest first."""
    store = _store(visit, ladder)
    await visit.name_of(id)
    return History(items=[RatingChange(**point) for point in await store.history(id, offset, limit)])


@router.get("/factions")
async def get_factions(visit: Visitor, ladder: str, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT) -> Factions:
    """Highest rating first. Equal ratings keep the game's order and share a rank."""
    stored = await _store(visit, ladder).factions()
    standings = {name: stored.get(name, Standing()) for name in visit.gateway.catalog.newest(ladder).factions}
    items = [
        FactionOut(rank=1 + sum(other.rating > each.rating for other in standings.values()), name=name, **_record(each))
        for name, each in standings.items()
    ]
    return Factions(items=sorted(items, key=lambda item: item.rank)[offset : offset + limit])


def _store(visit: Visit, ladder: str) -> LadderStore:
    if ladder not in (names := visit.gateway.catalog.names):
        raise Refused("unknown_ladder", f"There is no ladder {quoted(ladder)}. The ladders are: {', '.join(names)}.")
    return visit.gateway.ladder(ladder)


async def _standings(visit: Visit, ladder: str, page: Page) -> Standings:
    names = await visit.gateway.players.shown_names([row.player for row in page.rows])
    return Standings(items=[_standing(visit, ladder, row, names[row.player]) for row in page.rows], size=page.size)


def _standing(visit: Visit, ladder: str, row: Row, name: str) -> StandingOut:
    main = row.standing.main_faction(visit.gateway.catalog.newest(ladder).factions)
    return StandingOut(rank=row.rank, player=row.player, name=name, main_faction=main, **_record(row.standing))


def _record(standing: Standing) -> dict[str, int]:
    return {"rating": standing.rating, "wins": standing.wins, "losses": standing.losses, "draws": standing.draws}
