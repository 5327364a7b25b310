"""Routes for load balancers and monitoring. They take no token and count against no rate."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from turnkeep.refusals import Refused
from turnkeep_services.gateway.metrics import Metrics
from turnkeep_services.gateway.routes.common import gateway_of

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def readyz(request: Request) -> dict[str, str]:
    """Commands can be served: Redis answers, and every partition has a worker."""
    if not await gateway_of(request).heartbeat.beat():
        raise Refused("unavailable", "Some partitions have no worker.")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    metrics: Metrics = request.app.state.metrics
    return Response(await metrics.text(), media_type=CONTENT_TYPE_LATEST)
