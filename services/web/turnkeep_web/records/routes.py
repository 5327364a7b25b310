"""The pages of a ladder, a game's open and live matches and a player."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from turnkeep import limits
from turnkeep.accounts.name_registry import DELETED_NAME
from turnkeep.accounts.players import Players
from turnkeep.engine.catalog import Catalog
from turnkeep.matches.lists import Lists
from turnkeep.matches.running import UnfinishedMatches
from turnkeep.ratings.modes import split_ladder
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.http.auth import AnonymousContext
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.ratings.routes import Season
from turnkeep_gateway.ratings.service import Ladders, RatingOut
from turnkeep_web.records.counting import marks_of
from turnkeep_web.records.ladder_search import search_ladder
from turnkeep_web.records.rating_plot import RatingPlot
from turnkeep_web.records.summaries import summary_of
from turnkeep_web.site.pages import TEMPLATES, PageRoute, render

_PER_PAGE = 25
# Links to seasons, on each side of the one shown.
_NEARBY_SEASONS = 3

PageNumber = Annotated[int, Query(ge=1, le=10**9)]
MainPage = Annotated[int, Query(alias="page", ge=1, le=10**9)]
SearchText = Annotated[str, Query(max_length=500)]
Position = Annotated[int, Query(ge=0, le=10**9)]

# A deleted player has no page to link to.
TEMPLATES.globals["deleted_name"] = DELETED_NAME


@dataclass(frozen=True, slots=True)
class Rated:
    """A player on one ladder, with one page of their changes of rating."""

    standing: RatingOut
    plot: RatingPlot
    changes: list[dict[str, Any]]
    page: int
    has_more: bool
    # Those in the history that have not been voided.
    matches: int
    uncounted: list[dict[str, Any]]
    # The matches here that the public cannot open, and how many of them are in the counts.
    private: set[str]
    counted_private: int

    @property
    def title(self) -> str:
        return _title(self.standing.ladder)

    @property
    def game(self) -> str:
        return split_ladder(self.standing.ladder)[0]


def record_routes(
    catalog: Catalog, ladders: Ladders, players: Players, lists: Lists, reader: Reader, deployment: Deployment
) -> APIRouter:
    router = APIRouter(route_class=PageRoute)
    unfinished = UnfinishedMatches(reader.router, deployment)

    @router.get("/ladders/{ladder}")
    async def ladder_page(
        request: Request,
        context: AnonymousContext,
        ladder: str,
        number: MainPage = 1,
        season: Season = None,
        player: str = "",
        q: SearchText = "",
        start: Position = 0,
    ) -> Response:
        """With `player`, the page that has their row. With `q`, the players that a search from `start` finds."""
        if player:
            # A page's read also applies recent bans, which move the rows below them.
            await ladders.store(ladder).page(0, 1, season=season)
            number = (await ladders.store(ladder).position_of(player, season) or 0) // _PER_PAGE + 1
        standings = await ladders.page(ladder, _offset(number), _PER_PAGE, season=season)
        game, mode = split_ladder(ladder)
        current = (await ladders.store(ladder).seasons()).current
        nearby = range(max(standings.season - _NEARBY_SEASONS, 1), min(standings.season + _NEARBY_SEASONS, current) + 1)
        of_game = await ladders.of_game(game, 0, limits.PAGE_ITEMS)
        in_use = [one for one in of_game if one.size or (await ladders.store(one.ladder).seasons()).current > 1]
        if mode is None and in_use and not standings.size and current == 1:
            # Links name a game, whose results may all belong to its modes.
            return RedirectResponse(f"/ladders/{max(in_use, key=lambda listed: listed.size).ladder}")
        found = None
        if q := q.strip():
            found = await search_ladder(ladders, players, ladder, standings.season, q, start, _PER_PAGE, context.charge)
        return render(
            request,
            "records/ladder.html",
            sought=player,
            text=q,
            found=found,
            start=start,
            game=game,
            ladder=ladder,
            title=_title(ladder),
            in_use=in_use,
            standings=standings,
            factions=await ladders.factions(ladder, standings.season),
            season=(await ladders.seasons(ladder, current - standings.season, 1))[0],
            seasons=sorted({1, *nearby, current}, reverse=True),
            number=number,
            has_more=number * _PER_PAGE < standings.size,
        )

    @router.get("/board/{game}")
    async def board_page(request: Request, context: AnonymousContext, game: str, number: MainPage = 1) -> Response:
        listed = await lists.open_matches(catalog.newest(game).name, _offset(number), _PER_PAGE + 1)
        now_ms = deployment.now_ms()
        matches = [
            summary_of(reading, now_ms)
            for reading in await reader.read_many(listed[:_PER_PAGE], context.charge)
            if reading.record.takes_players_at(now_ms)
        ]
        return render(
            request, "records/board.html", game=game, matches=matches, number=number, has_more=len(listed) > _PER_PAGE
        )

    @router.get("/live/{game}")
    async def live_page(request: Request, context: AnonymousContext, game: str, number: MainPage = 1) -> Response:
        listed = await unfinished.live(catalog.newest(game).name, _offset(number), _PER_PAGE + 1)
        readings = await reader.read_many(listed[:_PER_PAGE], context.charge)
        return render(
            request,
            "records/live.html",
            game=game,
            matches=[summary_of(reading, deployment.now_ms()) for reading in readings if not reading.record.ended],
            offset=_offset(number),
            limit=_PER_PAGE,
            number=number,
            has_more=len(listed) > _PER_PAGE,
        )

    @router.get("/p/{id}")
    async def player_page(
        request: Request,
        context: AnonymousContext,
        id: str,
        number: MainPage = 1,
        ladder: str = "",
        changes: PageNumber = 1,
        seasons: PageNumber = 1,
    ) -> Response:
        """`changes` is a page of the table under the plot of `ladder`, and `seasons` one of past seasons."""
        name, guest = await players.shown_one(id)
        listed = await lists.matches_of(id, _offset(number), _PER_PAGE + 1, private_too=False)
        standings = await ladders.of_player(id, 0, limits.PAGE_ITEMS)
        past = await ladders.past_of_player(id, _offset(seasons), _PER_PAGE + 1)
        rated = [await _rated(ladders, lists, own, changes if own.ladder == ladder else 1) for own in standings]
        readings = await reader.read_many(listed[:_PER_PAGE], context.charge)
        return render(
            request,
            "records/player.html",
            id=id,
            name=name,
            guest=guest,
            bot_of=next((game.name for game in catalog if id in game.bots), None),
            rated=list(filter(None, rated)),
            opened=ladder,
            past=[(own, _title(own.ladder)) for own in past[:_PER_PAGE]],
            past_page=seasons,
            has_more_past=len(past) > _PER_PAGE,
            matches=[summary_of(reading, deployment.now_ms(), id) for reading in readings],
            marks=await marks_of(reader.router, deployment.keys, reader.archive, id, readings),
            number=number,
            has_more=len(listed) > _PER_PAGE,
        )

    return router


async def _rated(ladders: Ladders, lists: Lists, standing: RatingOut, number: int) -> Rated | None:
    store = ladders.store(standing.ladder)
    points = await store.history(standing.player, 0, limits.KEPT_RATINGS)
    history = [point for point in points if point.get("season", 1) == standing.season]
    if not history:
        return None
    end = number * _PER_PAGE
    counted = {point["match"] for point in history} - {point["match"] for point in history if "voided" in point}
    uncounted = await store.uncounted(standing.player, 0, _PER_PAGE)
    private = await lists.private_among(standing.player, [item["match"] for item in (*history, *uncounted)])
    plot, changes, has_more = RatingPlot.of(history), history[_offset(number) : end], end < len(history)
    return Rated(standing, plot, changes, number, has_more, len(counted), uncounted, private, len(counted & private))


def _title(ladder: str) -> str:
    return ladder.replace(".", " ").capitalize()


def _offset(number: int) -> int:
    return (number - 1) * _PER_PAGE
