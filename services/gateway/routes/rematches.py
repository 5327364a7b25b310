"""Asking for a rematch."""

from typing import Any

from fastapi import APIRouter, Response

from turnkeep_services.gateway.rematches import ask_for_rematch
from turnkeep_services.gateway.routes.common import Body, Match, Visitor, json_response

router = APIRouter(prefix="/v1/matches", tags=["matches"])


class Rematch(Body):
    options: dict[str, Any] | None = None


@router.post("/{id}/rematch", response_model=Match)
async def rematch(visit: Visitor, id: str, body: Rematch) -> Response:
    """The first player to ask creates the rematch, and the others join it by asking too."""
    return json_response(await visit.shown(await ask_for_rematch(visit.gateway, visit.owner, id, body.options or {})))
