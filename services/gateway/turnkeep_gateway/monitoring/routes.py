"""Routes for load balancers and monitoring. They are not rate-limited, except for wrong tokens."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.clocks import public_url
from turnkeep_gateway.clocks.heartbeat import Heartbeat
from turnkeep_gateway.http.auth import OperatorToken, check_operator
from turnkeep_gateway.monitoring.metrics import Metrics


def health_routes(
    deployment: Deployment, heartbeat: Heartbeat, collector: Metrics, metrics_port: int | None
) -> APIRouter:
    router = APIRouter(tags=["health"])

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @router.get("/readyz")
    async def readyz() -> dict[str, str]:
        """Commands can be served: it reaches as much of Redis as other gateways do, and workers are up."""
        if not await heartbeat.is_ready():
            raise Refused("unavailable", "Some partitions have no worker.")
        return {"status": "ready"}

    @router.get(public_url.PATH)
    async def time() -> dict[str, int]:
        """The cluster's time. Gateways ask for it at their public URL, to see that players can reach them."""
        return {"now_ms": deployment.now_ms()}

    @router.get("/metrics", response_class=Response)
    async def metrics(request: Request, bearer: OperatorToken) -> Response:
        """Prometheus metrics, for operators. On the --metrics-port they take no token."""
        _, port = request.scope["server"]
        if port != metrics_port:
            check_operator(request, bearer)
        return Response(await collector.text(), media_type=CONTENT_TYPE_LATEST)

    return router
