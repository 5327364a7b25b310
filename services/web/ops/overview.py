"""The whole cluster at a glance. All of it comes from Redis, so every gateway shows the same."""

from collections import Counter
from typing import Any

from turnkeep.store.census import take_census
from turnkeep.store.checkup import check_up
from turnkeep.store.cluster import Cluster, not_settled
from turnkeep.store.endpoint import IN_MEMORY
from turnkeep.store.figures import STEP_MS, recent_figures
from turnkeep.store.job_reports import reported_queues
from turnkeep.store.link import Link
from turnkeep_services.operating.health import status_of
from turnkeep_services.timings import quantile_s


async def overview(link: Link, cluster: Cluster) -> dict[str, Any]:
    census = await take_census(link, cluster.keys)
    if census is None:
        raise not_settled()
    findings = [] if cluster.endpoint.description == IN_MEMORY else await check_up(link, census.durability)
    figures = await recent_figures(link, cluster)
    return status_of(census, findings) | {
        "queues": await reported_queues(link, cluster.keys),
        "figures": [{"at_ms": at_ms, **_point(counts)} for at_ms, counts in figures.items()],
        "now_ms": cluster.now_ms(),
    }


def _point(counts: Counter[str]) -> dict[str, float]:
    if not counts:
        return {}
    point = {f"{name}_per_s": counts[name] * 1000 / STEP_MS for name in ("accepted", "refused", "unavailable")}
    for name, share in (("p50_ms", 0.5), ("p99_ms", 0.99)):
        if (took_s := quantile_s(counts, share)) is not None:
            point[name] = round(took_s * 1000, 2)
    return point | {"backlog": counts["backlog"], "gateways": counts["gateways"]}
