"""The cluster's status for /ops. All of it comes from Redis, so every gateway shows the same."""

from collections import Counter
from typing import Any

from turnkeep.admin.cluster_stats import read_cluster_stats
from turnkeep.admin.metrics_history import STEP_MS, recent_metrics
from turnkeep.admin.status import status_of, why_no_queues
from turnkeep.jobs.reports import reported_queues
from turnkeep.process.metrics import quantile_s
from turnkeep.redis import RedisRouter
from turnkeep.redis.checks import check_redis, describe_lost_shards
from turnkeep.redis.topology import IN_MEMORY
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment, not_synced


async def overview(router: RedisRouter, deployment: Deployment) -> dict[str, Any]:
    if deployment.topology.lost and (fault := await describe_lost_shards(router)):
        raise Refused("unavailable", fault)
    stats = await read_cluster_stats(router, deployment.keys)
    if stats is None:
        raise not_synced()
    findings = [] if deployment.topology.description == IN_MEMORY else await check_redis(router, stats.durability)
    # A full Redis refuses the runners' reports, so their absence proves nothing.
    is_full = any((finding.subject, finding.level) == ("memory", "fail") for finding in findings)
    return status_of(stats, findings) | {
        "queues": await reported_queues(router, deployment.keys),
        "jobs_fault": None if stats.queues or is_full else why_no_queues(stats.upgrade.readers),
        "figures": await recent_points(router, deployment),
        "now_ms": deployment.now_ms(),
    }


async def recent_points(router: RedisRouter, deployment: Deployment) -> list[dict[str, float]]:
    history = await recent_metrics(router, deployment)
    return [{"at_ms": at_ms, **_point(counts)} for at_ms, counts in history.items()]


def _point(counts: Counter[str]) -> dict[str, float]:
    if not counts:
        return {}
    point = {f"{name}_per_s": counts[name] * 1000 / STEP_MS for name in ("accepted", "refused", "unavailable")}
    for name, share in (("p50_ms", 0.5), ("p99_ms", 0.99)):
        if (took_s := quantile_s(counts, share)) is not None:
            point[name] = round(took_s * 1000, 2)
    return point | {"backlog": counts["backlog"], "gateways": counts["gateways"]}
