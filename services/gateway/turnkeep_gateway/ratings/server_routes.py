"""The route with which a studio's back end voids a cheat's results."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from turnkeep.admin import operator_log
from turnkeep.admin.voiding import void_results
from turnkeep.matches.archive import Archive
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.http.auth import REQUIRE_SERVER_KEY, client_address


class Voided(BaseModel):
    voided: int = Field(description="How many results this request voided. A repeat gives 0.")


def voiding_routes(redis: RedisRouter, deployment: Deployment, archive: Archive | None) -> APIRouter:
    router = APIRouter(prefix="/v1/server", tags=["server"], dependencies=[REQUIRE_SERVER_KEY])

    async def write_entry(entry: operator_log.Entry) -> None:
        await operator_log.append(redis, deployment.keys, entry | {"at_ms": deployment.now_ms()})

    @router.post("/players/{id}/void")
    async def void_player_results(request: Request, id: str) -> Voided:
        """Takes back every rated result of the player, on every ladder, for all who played in it."""
        entry = {"action": "void", "player": id[:64], "user": "server key", "address": client_address(request)}
        async with operator_log.with_outcome(entry, write_entry):
            return Voided(voided=await void_results(redis, deployment, id, archive))

    return router
