"""A match's chat rooms."""

from fastapi import APIRouter
from pydantic import BaseModel

from turnkeep.refusals import key_bound, key_not_allowed
from turnkeep_services.gateway.chat import Room
from turnkeep_services.gateway.routes.common import DEFAULT_LIMIT, Body, CommandId, Limit, Offset, Visitor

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
