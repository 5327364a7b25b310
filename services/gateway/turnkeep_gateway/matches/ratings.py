"""The ratings of a match's players, and what its result did to them."""

import asyncio
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from turnkeep import limits
from turnkeep.game.bots import is_bot
from turnkeep.game.record import Record
from turnkeep.ratings.elo import START
from turnkeep.ratings.ladders import LadderStore
from turnkeep.refusals import unknown_match
from turnkeep_gateway.http.auth import Context
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matches.reading import check_readable
from turnkeep_gateway.overload.costly_reads import Charge

_POINTS_PER_READ = 100


class SeatRating(BaseModel):
    rating: int = Field(description="Before the match's result.")
    change: int | None = Field(default=None, description="Null until the result has been counted, and if it never is.")
    voided: bool = Field(default=False, description="Whether an operator has taken the change back.")
    detail: str | None = Field(
        default=None, description="Why the match did not count in full, in words for its player."
    )


class MatchRatings(BaseModel):
    ladder: str
    rated: bool = Field(description="Whether a result goes to the ladder, unless the game's rules say otherwise.")
    seats: list[SeatRating | None] = Field(description="Null for a free seat, a bot, or a rating no longer kept.")


def match_rating_routes(store_of: Callable[[str], LadderStore], reader: Reader) -> APIRouter:
    router = APIRouter(prefix="/v1/matches", tags=["ladders"])

    @router.get("/{id}/ratings")
    async def get_match_ratings(context: Context, id: str) -> MatchRatings:
        """A result is counted a moment after the match has ended."""
        record = await reader.record(id)
        if record.deleted:
            raise unknown_match(id)
        check_readable(id, record, await context.viewer(id))
        store, players = store_of(record.ladder), [one for one in record.seats if one and not is_bot(one)]
        if record.ended:
            found = await _all_at_the_end(store, players, id, record, context.charge)
        else:
            found = [SeatRating(rating=standing.rating) for standing in await store.standings_of(players)]
        by_player: dict[str | None, SeatRating | None] = dict(zip(players, found, strict=True))
        return MatchRatings(ladder=record.ladder, rated=record.is_rated, seats=list(map(by_player.get, record.seats)))

    return router


async def _all_at_the_end(
    store: LadderStore, players: list[str], match_id: str, record: Record, charge: Charge
) -> list[SeatRating | None]:
    async def read() -> list[SeatRating | None]:
        return await asyncio.gather(*(_at_the_end(store, player, match_id, record, charge) for player in players))

    found = await read()
    # If only some have a change, the result may have been counted between their reads.
    return await read() if len({seat.change is None for seat in found if seat}) > 1 else found


async def _at_the_end(
    store: LadderStore, player: str, match_id: str, record: Record, charge: Charge
) -> SeatRating | None:
    points = await _history_since(store, player, record.changed_ms, charge)
    own = [point for point in points if point["match"] == match_id]
    if counted := next((point for point in own if not point.get("voided")), None):
        shown = SeatRating(rating=counted["rating"] - counted["change"], change=counted["change"], voided=len(own) > 1)
    elif earlier := next((point for point in points if point["at_ms"] < record.changed_ms), None):
        shown = SeatRating(rating=await store.rating_since(earlier, record.changed_ms))
    elif len(points) < limits.KEPT_RATINGS:
        shown = SeatRating(rating=START)
    else:
        return None
    for item in await store.uncounted(player, 0, limits.KEPT_UNCOUNTED) if record.is_rated else ():
        if item["match"] == match_id:
            shown.change, shown.detail = item["change"], item["detail"]
    return shown


async def _history_since(store: LadderStore, player: str, at_ms: int, charge: Charge) -> list[dict[str, Any]]:
    """Newest first, back to a point from before `at_ms` if there is one."""
    points = await store.history(player, 0, _POINTS_PER_READ)
    page = points
    while len(page) == _POINTS_PER_READ and page[-1]["at_ms"] >= at_ms:
        charge(1)
        page = await store.history(player, len(points), _POINTS_PER_READ)
        points += page
    return points
