"""The player's own party, and the link that invites to one."""

from fastapi import APIRouter, Request, Response

from turnkeep.accounts.players import Players
from turnkeep.engine.catalog import Catalog
from turnkeep.parties.store import Parties
from turnkeep_gateway.http.auth import AnonymousContext
from turnkeep_web.site.pages import PageRoute, render


def party_page_routes(catalog: Catalog, parties: Parties, players: Players) -> APIRouter:
    router = APIRouter(prefix="/party", route_class=PageRoute)

    @router.get("")
    async def party_page(request: Request) -> Response:
        # The arena has two seats and is always rated, so the queue refuses a party of two or more.
        offered = [name for name in catalog.names if catalog.newest(name).clients_create and name != "arena"]
        return render(request, "party/party.html", offered=offered, has_arena="arena" in catalog.names)

    @router.get("/{id}")
    async def invitation_page(request: Request, _: AnonymousContext, id: str) -> Response:
        party = await parties.find(id)
        if party is None or party.leader is None:
            return render(request, "party/ended.html", 404)
        leader = (await players.shown([party.leader]))[party.leader]
        return render(request, "party/invitation.html", party=party, leader=leader)

    return router
