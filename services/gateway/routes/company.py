"""What players do beside a match: chat, and asking for a rematch."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from turnkeep.refusals import key_bound, key_not_allowed
from turnkeep_services.gateway.chat import Room
from turnkeep_services.gateway.rematches import ask_for_rematch
from turnkeep_services.gateway.routes.common import (
    DEFAULT_LIMIT,
    Body,
    CommandId,
    Limit,
    Match,
    Offset,
    Visitor,
    json_response,
)

router = APIRouter(prefix="/v1/matches", tags=["matches"])


class NewLine(Body):
    text: str
    room: Room = "players"


class Line(BaseModel):
    id: int
    player: str
    name: str
    text: str
    at_ms: int


class Lines(BaseModel):
    items: list[Line]


class Rematch(Body):
    options: dict[str, Any] | None = None


@router.get("/{id}/chat")
async def read_chat(
    visit: Visitor, id: str, room: Room = "players", offset: Offset = 0, limit: Limit = DEFAULT_LIMIT
) -> Lines:
    """Newest first."""
    lines = await visit.gateway.chat.lines(id, room, await visit.viewer(id), offset, limit)
    return Lines(items=[Line(**line.as_json()) for line in lines])


@router.post("/{id}/chat", status_code=201)
async def say(visit: Visitor, id: str, body: NewLine, command_id: CommandId) -> Line:
    player = visit.player
    if player.key and (lock := await visit.gateway.session_keys.lock(player.id, player.key)) and lock.match != id:
        raise key_bound(lock.match) if lock.match else key_not_allowed()
    return Line(**(await visit.gateway.chat.say(player, id, body.room, body.text, command_id)).as_json())


@router.post("/{id}/rematch", response_model=Match)
async def rematch(visit: Visitor, id: str, body: Rematch) -> Response:
    """The first player to ask creates the rematch, and the others join it by asking too."""
    return json_response(await visit.shown(await ask_for_rematch(visit.gateway, visit.owner, id, body.options or {})))
