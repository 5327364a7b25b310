"""Routes for load balancers and monitoring. They take no token and count against no rate."""

from collections.abc import Iterator

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from turnkeep.refusals import Refused
from turnkeep_services.gateway.gateway import Gateway
from turnkeep_services.gateway.routes.common import gateway_of

router = APIRouter(tags=["health"])


@router.get("/", include_in_schema=False)
async def index(request: Request) -> dict[str, object]:
    return {"name": "Turnkeep", "games": gateway_of(request).catalog.names, "docs": "/docs"}


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def readyz(request: Request) -> dict[str, str]:
    """Commands can be served: Redis answers, and every partition has a worker."""
    if not await gateway_of(request).has_workers():
        raise Refused("unavailable", "Some partitions have no worker.")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    text = generate_latest(REGISTRY) + generate_latest(_GatewayMetrics(gateway_of(request)))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


class _GatewayMetrics(Collector):
    """Read at each scrape from counts that the gateway keeps anyway, so a move pays for no lock."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def collect(self) -> Iterator[Metric]:
        gateway = self._gateway
        yield GaugeMetricFamily("turnkeep_gateway_sockets", "Open WebSockets.", len(gateway.roster.members))
        yield GaugeMetricFamily("turnkeep_gateway_watched_matches", "Matches with a watcher.", len(gateway.feeds))
        commands = CounterMetricFamily("turnkeep_gateway_commands", "Commands submitted.", labels=["outcome"])
        for outcome in ("accepted", "refused", "unavailable"):
            commands.add_metric([outcome], gateway.dispatcher.outcomes[outcome])
        yield commands
