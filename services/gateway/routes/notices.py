"""The inboxes of notices, for those who were away."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from turnkeep import limits
from turnkeep.store.keys import Slot
from turnkeep.store.notices import inbox_of, newest_notices
from turnkeep_services.gateway.routes.common import DEFAULT_LIMIT, Limit, Offset, Visit, Visitor

router = APIRouter(prefix="/v1", tags=["notices"])


class Notices(BaseModel):
    items: list[dict[str, Any]]


@router.get("/notices")
async def list_notices(visit: Visitor, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT) -> Notices:
    """The caller's own, newest first."""
    return await _page(visit, visit.gateway.cluster.keys.player(visit.owner.id), offset, limit)


@router.get("/games/{game}/notices")
async def list_board_notices(visit: Visitor, game: str, offset: Offset = 0, limit: Limit = DEFAULT_LIMIT) -> Notices:
    """The board's, newest first, without those that the caller caused."""
    return await _page(visit, visit.gateway.cluster.keys.board(visit.gateway.catalog.newest(game).name), offset, limit)


async def _page(visit: Visit, owner: Slot, offset: int, limit: int) -> Notices:
    kept = await newest_notices(visit.gateway.read_link, inbox_of(owner), 0, limits.KEPT_NOTICES)
    shown = [notice for notice in kept if visit.caller is None or notice.caller != visit.caller.id]
    return Notices(items=[notice.as_json() for notice in shown[offset : offset + limit]])
