"""`turnkeep status`: which worker owns which partitions, and whether any match is not being served."""

from typing import Any

from turnkeep.admin.cluster_stats import read_cluster_stats
from turnkeep.admin.status import WAITS, status_of, why_no_queues
from turnkeep.hosting.connecting import connected, no_cluster
from turnkeep.redis.checks import check_redis
from turnkeep.runtime.versions import UNREGISTERED
from turnkeep_cli.options import Json, RedisFlags
from turnkeep_cli.output import show

_OUT_OF_MEMORY = "Workers: unknown. Redis is out of memory, so none can report."
_ROLLOUT = "  Version {version} of {game} takes {percent:g}% of new matches. {advice}"
_QUEUE = "  {kind}: {queued} queued, {running} running, {to_be_retried} to be retried, {failed} failed"


async def status(redis: RedisFlags, as_json: Json = False) -> None:
    """Show workers, partitions, and running matches by rules version. Exits with 1 if any is unserved."""
    deployment = redis.deployment()
    async with connected(deployment, "status") as router:
        stats = await read_cluster_stats(router, deployment.keys)
        if stats is None:
            raise no_cluster(deployment)
        queues = [{"kind": kind, **lengths._asdict()} for kind, lengths in stats.queues.items()]
        findings = await check_redis(router, await deployment.stored_durability(router))
    report = status_of(stats, findings) | {"queues": queues}
    show(report, _as_text(report), as_json=as_json)


def _as_text(report: dict[str, Any]) -> str:
    is_full = any((finding["subject"], finding["level"]) == ("memory", "fail") for finding in report["redis"])
    lines = [_OUT_OF_MEMORY if is_full and not report["workers"] else f"Workers: {len(report['workers'])}"]
    lines += (
        f"  {worker['id']}  {worker['partitions']} partitions  {' '.join(worker['games'])}"
        for worker in report["workers"]
    )
    lines += (
        f"Matches with waiting commands: {sum(partition['backlog'] for partition in report['partitions'])}",
        "Running matches:",
    )
    lines += map("  {game} version {version}: {running}".format_map, report["matches"])
    if changing := [rules for rules in report["versions"] if rules["advice"] or 0 < rules["percent"] < 100]:
        lines += "Roll-out:", *(_ROLLOUT.format_map(rules).rstrip() for rules in changing)
    lines.append("Longest waits: " + ", ".join(f"{subject} {report[name]} ms" for name, subject in WAITS.items()))
    readers = report["stored_versions"]["readers"]
    lines.append("Jobs:" if report["queues"] else "Jobs: unknown" if is_full else why_no_queues(readers))
    lines += map(_QUEUE.format_map, report["queues"])
    lines.append("Redis: " + " ".join(finding["text"] for finding in report["redis"]))
    lines.append(f"Durability: {report['durability']}")
    lines += _versions_as_text(report["stored_versions"])
    lines += ["Clocks are paused. `turnkeep resume` starts them."] * report["clocks_paused"]
    lines += ["New matches are stopped. `turnkeep open` takes them again."] * report["closed"]
    if report["growing_to"]:
        lines.append(f"Growing: {len(report['partitions'])} of {report['growing_to']} partitions.")
    lines += (f"Failed: {match}" for match in report["failed"])
    return "\n".join(lines + [f"FAULT {fault}" for fault in report["faults"]])


def _versions_as_text(versions: dict[str, Any]) -> list[str]:
    def listed(table: dict[str, int]) -> str:
        return ", ".join(f"{name} {version}" for name, version in sorted(table.items()) if version > 1)

    upgraded = listed(versions["in_use"])
    lines = [
        f"Stored versions: {upgraded}, and 1 for every other type" if upgraded else "Stored versions: 1 for every type"
    ]
    if versions["wanted"]:
        waiting_for = ", ".join(versions["waiting_for"])
        when = f"once these are upgraded: {waiting_for}" if waiting_for else "in a few seconds"
        lines.append(f"  {listed(versions['wanted'])} will be written {when}")
    elif old := [reader for reader in versions["readers"] if reader.endswith(UNREGISTERED)]:
        lines.append(f"  Not upgraded yet: {', '.join(old)}")
    return lines
