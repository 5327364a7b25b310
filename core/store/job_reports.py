"""How long RQ's queues are. They may lie in another Redis, which only job runners know, so those report here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from turnkeep.engine.formats import read_versioned, versioned
from turnkeep.store.cluster import Cluster
from turnkeep.store.link import Link


class QueueLengths(NamedTuple):
    queued: int
    running: int
    to_be_retried: int
    failed: int


async def report_queues(link: Link, cluster: Cluster, lengths: Mapping[str, QueueLengths]) -> None:
    """Runners share their queues, so the latest report of any is right."""
    key, at_ms = cluster.keys.jobs.key("queues"), cluster.now_ms()
    await link.call_all(
        [("HSET", key, kind, versioned({"at_ms": at_ms, **each._asdict()})) for kind, each in lengths.items()]
    )


async def reported_queues(link: Link, cluster: Cluster) -> list[dict[str, Any]]:
    flat = await link.call(("HGETALL", cluster.keys.jobs.key("queues")))
    reports = sorted(zip(flat[::2], flat[1::2], strict=True))
    return [{"kind": kind.decode(), **read_versioned(report)} for kind, report in reports]
