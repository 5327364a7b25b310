"""Routes under /ops. The page holds no cluster data: its script fetches that with the operator token as a bearer."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from turnkeep.admin import actions, operator_log
from turnkeep.admin.operator_log import Operator
from turnkeep.admin.rollout import set_share
from turnkeep.admin.voiding import describe_voided, void_results
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment, not_synced
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep_gateway.http.auth import as_operator
from turnkeep_gateway.http.requests import DEFAULT_LIMIT, Limit, Offset, json_response
from turnkeep_gateway.settings import GatewaySettings
from turnkeep_web.ops.match_inspector import MatchInspector
from turnkeep_web.ops.overview import overview, recent_points
from turnkeep_web.ops.plots import plots_of
from turnkeep_web.site.pages import render


def ops_page_routes(settings: GatewaySettings) -> APIRouter:
    router = APIRouter()

    @router.get("/ops")
    async def ops_page(request: Request) -> Response:
        return render(request, "ops/ops.html" if settings.operator_tokens else "ops/off.html")

    return router


def ops_api_routes(
    redis: RedisRouter, deployment: Deployment, dispatcher: Dispatcher, inspector: MatchInspector
) -> APIRouter:
    async def authenticate(operator: Annotated[Operator, Depends(as_operator)]) -> Operator:
        if not deployment.partitions:
            raise not_synced()
        return operator

    logged = partial(operator_log.logged, redis, deployment)
    authenticated = Depends(authenticate)
    router = APIRouter(prefix="/ops", dependencies=[authenticated])

    @router.get("/overview")
    async def get_overview() -> Response:
        return _uncached(await overview(redis, deployment))

    @router.get("/plots")
    async def get_plots(request: Request) -> Response:
        response = render(request, "ops/plots.html", plots=plots_of(await recent_points(redis, deployment)))
        response.headers["Cache-Control"] = "no-store"
        return response

    @router.get("/log")
    async def get_log(offset: Offset = 0, limit: Limit = DEFAULT_LIMIT) -> Response:
        size, items = await operator_log.read_page(redis, deployment.keys, offset, limit)
        # Names are looked up now and never stored, so an erasure has none to find in the log.
        players = await inspector.finder.named(entry["player"] for entry in items if entry.get("player"))
        return _uncached({"items": items, "size": size, "players": players})

    @router.get("/live")
    async def get_live(offset: Offset = 0, limit: Limit = DEFAULT_LIMIT) -> Response:
        return _uncached(await inspector.finder.live(offset, limit))

    @router.get("/players")
    async def find_players(
        q: Annotated[str, Query(max_length=2000, pattern=r"\S")],
        before_ms: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
    ) -> Response:
        return _uncached(await inspector.finder.search(q.strip(), before_ms))

    @router.get("/match")
    async def inspect(
        id: str, seq: Annotated[int | None, Query(ge=1, lt=2**53)] = None, operator: Operator = authenticated
    ) -> Response:
        match_id = actions.parse_id(id)
        async with logged(operator, "inspect", match=match_id, seq=seq):
            return _uncached(await inspector.at_seq(match_id, seq))

    @router.post("/cluster/{action}")
    async def act_on_cluster(action: actions.ClusterAction, operator: Operator = authenticated) -> Response:
        async with logged(operator, action):
            return _uncached({"detail": await actions.on_cluster(redis, deployment, action)})

    @router.post("/rollout")
    async def roll_out(
        game: Annotated[str, Query(max_length=256)],
        version: Annotated[int, Query(ge=1, le=2**31)],
        percent: Annotated[int, Query(ge=0, le=100)],
        operator: Operator = authenticated,
    ) -> Response:
        async with logged(operator, "rollout" if percent else "withdraw", game=game, version=version, percent=percent):
            return _uncached({"detail": await set_share(redis, deployment, game, version, percent)})

    @router.post("/void")
    async def void(id: str, operator: Operator = authenticated) -> Response:
        player_id = actions.parse_id(id)
        async with logged(operator, "void", player=player_id):
            return _uncached(
                {"detail": describe_voided(await void_results(redis, deployment, player_id, inspector.archive))}
            )

    @router.post("/match/{action}")
    async def act_on_match(action: actions.MatchAction, id: str, operator: Operator = authenticated) -> Response:
        match_id = actions.parse_id(id)
        async with logged(operator, action, match=match_id):
            return _uncached({"detail": await actions.on_match(redis, deployment, dispatcher, action, match_id)})

    @router.post("/player/{action}")
    async def act_on_player(action: actions.PlayerAction, id: str, operator: Operator = authenticated) -> Response:
        player_id = actions.parse_id(id)
        async with logged(operator, action, player=player_id):
            return _uncached({"detail": await actions.on_player(redis, deployment, action, player_id)})

    return router


def _uncached(content: object) -> Response:
    return json_response(content, headers={"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
