"""What routes share: the gateway, the caller, paging, and the shapes that OpenAPI shows."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import orjson
from fastapi import Depends, Header, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict

from turnkeep import limits
from turnkeep.refusals import Refused
from turnkeep.store.players import Player, digest
from turnkeep_services.gateway.gateway import Gateway


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class PlayerOut(BaseModel):
    id: str
    name: str


class Match(BaseModel):
    id: str
    game: str
    rules_version: int
    seq: int
    status: Literal["open", "running", "ended"]
    seats: list[PlayerOut | None]
    places: list[int] | None
    view: dict[str, Any]


class Matches(BaseModel):
    items: list[Match]


@dataclass(slots=True)
class Visit:
    """One request, once its token is checked and its rate is counted."""

    gateway: Gateway
    address: str
    caller: Player | None = None
    token_digest: str = ""

    @property
    def viewer(self) -> str | None:
        return self.caller.id if self.caller else None

    @property
    def player(self) -> Player:
        if self.caller is None:
            raise Refused("unauthenticated", "Send your token as 'Authorization: Bearer TOKEN'.")
        return self.caller

    def pay(self, requests: int) -> None:
        self.gateway.request_rate.spend(self.viewer or self.address, requests)


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def _anonymous_visit(request: Request) -> Visit:
    visit = Visit(gateway_of(request), request.client.host if request.client else "")
    visit.gateway.request_rate.spend(visit.address)
    return visit


async def _visit(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Visit:
    if bearer is None:
        visit = await _anonymous_visit(request)
        if "authorization" in request.headers:
            raise Refused("invalid_token", "The Authorization header must read 'Bearer TOKEN'.")
        return visit
    gateway, token_digest = gateway_of(request), digest(bearer.credentials.strip())
    try:
        player = await gateway.accounts.holder(token_digest)
    except Refused:
        await _anonymous_visit(request)
        raise
    gateway.request_rate.spend(player.id)
    return Visit(gateway, request.client.host if request.client else "", player, token_digest)


def json_response(content: object, status: int = 200) -> Response:
    """Views are JSON already, so FastAPI need not check them against the model again."""
    return Response(orjson.dumps(content), status, media_type="application/json")


Visitor = Annotated[Visit, Depends(_visit)]
Stranger = Annotated[Visit, Depends(_anonymous_visit)]
Offset = Annotated[int, Query(ge=0, lt=2**53)]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)]
IdempotencyKey = Annotated[str | None, Header(min_length=1, max_length=limits.COMMAND_ID_CHARS)]
DEFAULT_LIMIT = 20
