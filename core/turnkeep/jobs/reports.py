"""The lengths of the job queues, as job runners report them. RQ may use a Redis that only the runners know."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from turnkeep import limits
from turnkeep.engine.stored_types import JOB_REPORT, UnknownFormat
from turnkeep.redis import Keys, RedisRouter
from turnkeep.runtime import versions
from turnkeep.runtime.deployment import Deployment

# Runners report once a second.
_STALE_AFTER_MS = 10_000
# A webhook receiver that is no longer configured would otherwise be listed for ever.
_KEPT_MS = limits.WEBHOOK_DAYS * 24 * 3600 * 1000


class QueueLengths(NamedTuple):
    queued: int
    running: int
    to_be_retried: int
    failed: int

    @property
    def unfinished(self) -> int:
        return self.queued + self.running + self.to_be_retried


async def report_queues(router: RedisRouter, deployment: Deployment, lengths: Mapping[str, QueueLengths]) -> None:
    """Runners share their queues, so each report replaces the last, whichever runner made it."""
    key, at_ms = deployment.keys.jobs.key("queues"), deployment.now_ms()
    if await has_unregistered_runner(router, deployment.keys, at_ms):
        # Its reports are the only sign of it, and we are about to overwrite them, so register it on its behalf.
        await versions.register_readers(router, deployment.keys, [f"jobs {versions.UNREGISTERED}"], {})
    reports = {kind: {"at_ms": at_ms, "announced": True, **counts._asdict()} for kind, counts in lengths.items()}
    await router.call_all([("HSET", key, kind, JOB_REPORT.encode(report)) for kind, report in reports.items()])


async def report_archiving(router: RedisRouter, deployment: Deployment) -> None:
    # A full Redis refuses this, which must not stop the archiving.
    await router.try_all([("HSET", deployment.keys.jobs.key("pulse"), "archiving_ms", deployment.now_ms())])


async def is_archiving(router: RedisRouter, keys: Keys) -> bool:
    """Whether a runner that has an archive is up."""
    at_ms, (now_s, _) = await router.call_all([("HGET", keys.jobs.key("pulse"), "archiving_ms"), ("TIME",)])
    return int(now_s) * 1000 - int(at_ms or 0) <= _STALE_AFTER_MS


async def has_unregistered_runner(router: RedisRouter, keys: Keys, now_ms: int) -> bool:
    """Whether a runner of release 0.1 is up. That release does not register which versions it can read."""
    reports = await reported_queues(router, keys)
    return any(
        now_ms - report["at_ms"] <= versions.PRESENT_FOR_MS and not report.get("announced") for report in reports
    )


async def served_queues(router: RedisRouter, keys: Keys, now_ms: int) -> dict[str, QueueLengths]:
    """The recently reported queues, by kind. Empty while no runner is up."""
    return {
        report["kind"]: QueueLengths(*(report[field] for field in QueueLengths._fields))
        for report in await reported_queues(router, keys)
        if now_ms - report["at_ms"] <= _STALE_AFTER_MS
    }


async def delete_old_reports(router: RedisRouter, deployment: Deployment) -> None:
    reports = await reported_queues(router, deployment.keys)
    if old := [report["kind"] for report in reports if deployment.now_ms() - report["at_ms"] > _KEPT_MS]:
        await router.call(("HDEL", deployment.keys.jobs.key("queues"), *old))


async def reported_queues(router: RedisRouter, keys: Keys) -> list[dict[str, Any]]:
    """Skips a report that this release cannot read: it is soon replaced, and nothing depends on it."""
    flat, reports = await router.call(("HGETALL", keys.jobs.key("queues"))), []
    for kind, report in sorted(zip(flat[::2], flat[1::2], strict=True)):
        with contextlib.suppress(UnknownFormat):
            reports.append({"kind": kind.decode(), **JOB_REPORT.decode(report)})
    return reports
