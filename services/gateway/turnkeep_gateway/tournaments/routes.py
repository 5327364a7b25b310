"""Routes for tournaments. Whoever has a tournament's id can read it."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from turnkeep import limits
from turnkeep.game.record import SERVER
from turnkeep.matches.creation_ids import CreationId
from turnkeep.tournaments.model import Status, tournament_id_for
from turnkeep.tournaments.terms import Request as NewTournament
from turnkeep_gateway.http.auth import REQUIRE_SERVER_KEY, Context, RequestContext
from turnkeep_gateway.http.conventions import is_head
from turnkeep_gateway.http.requests import DEFAULT_LIMIT, Body, CommandId, Limit, Offset
from turnkeep_gateway.tournaments.downloads import Downloads
from turnkeep_gateway.tournaments.organising import Organising
from turnkeep_gateway.tournaments.reader import TournamentReader
from turnkeep_gateway.tournaments.responses import (
    TournamentList,
    TournamentLog,
    TournamentMatches,
    TournamentOut,
    TournamentStanding,
    TournamentStandings,
)

Round = Annotated[int | None, Query(ge=1, lt=2**31)]
_Id = Annotated[str, Field(max_length=256)]


class Entry(Body):
    options: dict[str, Any] | None = Field(default=None, description="Personal options, such as a deck.")
    party: _Id | None = Field(default=None, description="For a team game: the party that the caller leads.")


class Departure(Body):
    if_open: bool = Field(default=False, description="Refuse with `already_started`, instead of pausing.")


class ArrangedEntry(Entry):
    player: _Id


class NamedEntrant(Body):
    entrant: _Id


class Invitations(Body):
    players: list[_Id] = Field(min_length=1, max_length=limits.TOURNAMENT_INVITATIONS)


class Correction(Body):
    number: int = Field(ge=0, lt=2**31)
    places: list[Annotated[int, Field(ge=1, le=limits.SEATS)]] | None = Field(
        max_length=limits.SEATS, description="In the order of the match's `entrants`. Null makes it void."
    )
    revision: int | None = Field(
        None, ge=0, lt=2**31, description="The match's, as you saw it. Without it, only a first correction is taken."
    )


def tournament_routes(reader: TournamentReader, organising: Organising) -> APIRouter:
    router = APIRouter(tags=["tournaments"])
    store = reader.store

    @router.get("/v1/tournaments")
    async def list_tournaments(
        _: Context, status: Status = "open", game: str | None = None, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT
    ) -> TournamentList:
        """Those that are not private. Open ones come soonest first, and others newest first."""
        name = None if game is None else organising.creation.catalog.newest(game).name
        return TournamentList(items=await reader.shown_many(await store.listed(status, name, offset, limit)))

    @router.get("/v1/players/{id}/tournaments")
    async def list_tournaments_of_player(
        context: Context, id: str, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT
    ) -> TournamentList:
        """Those that they created or entered, newest first. Only they see their private ones."""
        await reader.players.name_of(id)
        return TournamentList(items=await reader.of_player(id, _viewer(context), offset, limit, context.charge))

    @router.get("/v1/tournaments/{id}")
    async def get_tournament(context: Context, id: str) -> TournamentOut:
        return await reader.shown(await store.read(id), _viewer(context))

    @router.get("/v1/tournaments/{id}/standings")
    async def get_tournament_standings(
        _: Context, id: str, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT
    ) -> TournamentStandings:
        return TournamentStandings(items=await reader.standings(await store.read(id), offset, limit))

    @router.get("/v1/tournaments/{id}/standings/{player}")
    async def get_tournament_standing(_: Context, id: str, player: str) -> TournamentStanding:
        """That of a player, or of the party that they entered with."""
        return await reader.standing(await store.read(id), player)

    @router.get("/v1/tournaments/{id}/matches")
    async def get_tournament_matches(
        _: Context,
        id: str,
        round: Round = None,
        status: Literal["playing"] | None = None,
        offset: Offset = 0,
        limit: Limit = DEFAULT_LIMIT,
    ) -> TournamentMatches:
        """In the order of pairing."""
        return await reader.matches(await store.read(id), round, status, offset, limit)

    @router.get("/v1/tournaments/{id}/log")
    async def get_tournament_log(
        _: Context, id: str, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT
    ) -> TournamentLog:
        """What its organisers have done."""
        return TournamentLog(items=await reader.log(await store.read(id), offset, limit))

    @router.post("/v1/tournaments/{id}/join")
    async def join_tournament(context: Context, id: str, body: Entry | None = None) -> TournamentOut:
        """Enters, or returns after leaving or missing a match."""
        entry = body or Entry()
        await organising.join(id, context.owner.id, entry.options, entry.party)
        return await reader.shown(await store.read(id), context.owner.id)

    @router.post("/v1/tournaments/{id}/leave")
    async def leave_tournament(context: Context, id: str, body: Departure | None = None) -> TournamentOut:
        """Before the start it withdraws the entry. Later it pauses, and a running match still counts."""
        await organising.service.leave(id, context.owner.id, if_open=bool(body and body.if_open))
        return await reader.shown(await store.read(id), context.owner.id)

    async def player(context: Context) -> str:
        return context.owner.id

    _add_organiser_routes(router, "/v1/tournaments", "", reader, organising, player)
    return router


def server_tournament_routes(reader: TournamentReader, organising: Organising) -> APIRouter:
    """The server key organises any tournament, and has no quota."""
    router = APIRouter(tags=["server"], dependencies=[REQUIRE_SERVER_KEY])

    @router.post("/v1/server/tournaments/{id}/join")
    async def enter_player(id: str, body: ArrangedEntry) -> TournamentOut:
        """As if the player had asked. `you` is their standing."""
        await organising.check_may_play(body.player)
        await organising.join(id, body.player, body.options, body.party)
        return await reader.shown(await reader.store.read(id), body.player)

    async def server() -> str:
        return SERVER

    _add_organiser_routes(router, "/v1/server/tournaments", "_as_server", reader, organising, server)
    return router


def _add_organiser_routes(
    router: APIRouter,
    prefix: str,
    suffix: str,
    reader: TournamentReader,
    organising: Organising,
    identify: Callable[..., Awaitable[str]],
) -> None:
    service, organiser = organising.service, Depends(identify)

    @router.post(prefix, status_code=201, name=f"create_tournament{suffix}")
    async def create(body: NewTournament, command_id: CommandId, by: str = organiser) -> TournamentOut:
        """The caller organises it, and is not entered."""
        own_id = tournament_id_for(by, command_id)
        chosen = CreationId(own_id) if command_id is None else await service.ids.for_key(own_id)
        await organising.create(chosen, by, body)
        return await shown(chosen.id, by)

    @router.post(prefix + "/{id}/start", name=f"start_tournament{suffix}")
    async def start(id: str, by: str = organiser) -> TournamentOut:
        """For a tournament without `starts_ms`."""
        await service.start(id, by)
        return await shown(id, by)

    @router.post(prefix + "/{id}/invite", name=f"invite_to_tournament{suffix}")
    async def invite(id: str, body: Invitations, by: str = organiser) -> TournamentOut:
        await organising.invite(id, by, body.players)
        return await shown(id, by)

    @router.post(prefix + "/{id}/remove", name=f"remove_from_tournament{suffix}")
    async def remove(id: str, body: NamedEntrant, by: str = organiser) -> TournamentOut:
        """The entrant is ranked last, and cannot return."""
        await service.remove(id, by, body.entrant)
        return await shown(id, by)

    @router.post(prefix + "/{id}/correct", name=f"correct_tournament{suffix}")
    async def correct(id: str, body: Correction, by: str = organiser) -> TournamentOut:
        """Changes what a match scores in the tournament. The match itself and ratings stay as they are."""
        await service.correct(id, by, body.number, body.places, body.revision)
        return await shown(id, by)

    @router.post(prefix + "/{id}/cancel", name=f"cancel_tournament{suffix}")
    async def cancel(id: str, by: str = organiser) -> TournamentOut:
        """Running matches play on, and do not count."""
        await service.cancel(id, by)
        return await shown(id, by)

    async def shown(id: str, by: str) -> TournamentOut:
        return await reader.shown(await reader.store.read(id), None if by == SERVER else by)


def download_routes(downloads: Downloads) -> APIRouter:
    """TRF, and one route for each export format of any game, such as /v1/tournaments/{id}/pgn."""
    router = APIRouter(prefix="/v1/tournaments", tags=["tournaments"])
    store = downloads.tournaments.store

    @router.get("/{id}/trf", response_class=Response)
    async def export_tournament_trf(context: Context, id: str) -> Response:
        """FIDE's report of a Swiss with two sides to a match."""
        text = await downloads.trf(await store.read(id), context.charge)
        return Response(text, headers=_attachment(id, "trf"), media_type="text/plain; charset=utf-8")

    def add(name: str) -> None:
        @router.get(f"/{{id}}/{name}", name=f"export_tournament_{name}", response_class=Response)
        async def export(
            request: Request,
            context: Context,
            id: str,
            round: Round = None,
            offset: Offset = 0,
            limit: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
        ) -> Response:
            """Every match so far in the order of pairing, or a part of them, as for the list of matches."""
            tournament, viewer = await store.read(id), _viewer(context)
            caller = context.caller.id if context.caller else context.address
            media_type = downloads.admit(caller, tournament, name, limit, context.charge)
            texts = downloads.texts(caller, viewer, tournament, name, round, offset, limit)
            return StreamingResponse(
                () if is_head(request.scope) else texts, 200, _attachment(id, name), f"{media_type}; charset=utf-8"
            )

    for name in sorted({name for game in downloads.catalog for name in game.exports}):
        add(name)
    return router


def _viewer(context: RequestContext) -> str | None:
    """A session key is for one match, and is a spectator here."""
    return context.caller.id if context.caller and not context.caller.key else None


def _attachment(id: str, name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{id}.{name}"'}
