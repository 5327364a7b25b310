"""`turnkeep doctor`: whether a Redis is set up to store matches safely."""

from dataclasses import asdict

from turnkeep.admin.cluster_stats import read_cluster_stats
from turnkeep.admin.status import why_no_queues
from turnkeep.hosting.connecting import connected
from turnkeep.jobs.reports import is_archiving
from turnkeep.redis.checks import Finding, check_redis
from turnkeep_cli.options import DurabilityName, Json, RedisFlags
from turnkeep_cli.output import show

_NO_ARCHIVE = (
    "No job runner has an archive, so Redis keeps every match and grows for ever. "
    "Give gateways and `turnkeep jobs` the same --archive."
)


async def doctor(redis: RedisFlags, durability: DurabilityName = None, as_json: Json = False) -> None:
    """Check a Redis's version, eviction, memory and durability. Exits with 1 if Turnkeep cannot use it."""
    deployment = redis.deployment(durability=durability)
    async with connected(deployment, "doctor") as router:
        findings = await check_redis(router, await deployment.durability_at_start(router))
        is_usable = all(finding.level != "fail" for finding in findings)
        # After a failed check, this may not be a data node at all. It could be a sentinel.
        if is_usable and (stats := await read_cluster_stats(router, deployment.keys)) is not None:
            if stats.queues:
                findings.append(Finding("jobs", "ok", "A job runner is up."))
            else:
                findings.append(Finding("jobs", "warn", why_no_queues(stats.upgrade.readers)))
            if await is_archiving(router, deployment.keys):
                findings.append(Finding("archive", "ok", "Old matches leave Redis for the archive."))
            else:
                findings.append(Finding("archive", "warn", _NO_ARCHIVE))
    text = "\n".join(f"{finding.level.upper():4} {finding.subject}: {finding.text}" for finding in findings)
    show({"ok": is_usable, "findings": [asdict(finding) for finding in findings]}, text, as_json=as_json)
