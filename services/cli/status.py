"""`turnkeep status`: who runs what in a cluster, and whether anything is left unserved."""

from dataclasses import asdict
from typing import Any

from turnkeep.store.census import Census, take_census
from turnkeep.store.checkup import Finding, check_up
from turnkeep.store.cluster import Cluster
from turnkeep_services.cli import options, serving
from turnkeep_services.cli.failure import explained
from turnkeep_services.cli.inspection import linked, no_cluster, show

# Longer than a takeover, so that one which is under way is no fault.
_LONGEST_WAIT_MS = 5000
_WAITS = {"command_wait_ms": "command", "timer_overdue_ms": "due timer", "outbox_wait_ms": "outbox entry"}


def status(
    redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX, as_json: options.Json = False
) -> None:
    """Show workers, partitions, and running matches by rules version. Exits with 1 if any is unserved."""
    with explained():
        report = serving.run(_read(serving.cluster_at(redis, prefix, None)))
    show(report, _as_text(report), as_json=as_json)


async def _read(cluster: Cluster) -> dict[str, Any]:
    async with linked(cluster, "status") as link:
        census = await take_census(link, cluster.keys)
        if census is None:
            raise no_cluster(cluster)
        return _report(census, await check_up(link, census.durability))


def _report(census: Census, findings: list[Finding]) -> dict[str, Any]:
    versions = sorted({*(+census.running), *(version for offer in census.workers.values() for version in offer)})
    matches: list[dict[str, Any]] = [
        {
            "game": game,
            "version": version,
            "running": census.running[game, version],
            "workers": sum((game, version) in offer for offer in census.workers.values()),
        }
        for game, version in versions
    ]
    faults = [
        f"{each['game']} version {each['version']} has running matches, and not every worker has it."
        for each in matches
        if each["running"] and each["workers"] < len(census.workers)
    ]
    if unowned := [each.number for each in census.partitions if each.owner is None]:
        faults.append(f"Partitions with no worker: {', '.join(map(str, unowned))}.")
    if parked := sum(each.parked for each in census.partitions):
        faults.append(f"Parked matches: {parked}.")
    if stuck := sum(each.stuck for each in census.partitions):
        faults.append(f"Matches whose timer fails: {stuck}.")
    waits = {name: max(getattr(each, name) for each in census.partitions) for name in _WAITS}
    faults += (f"The oldest {_WAITS[name]} has waited {ms} ms." for name, ms in waits.items() if ms > _LONGEST_WAIT_MS)
    faults += (finding.text for finding in findings if finding.level == "fail")
    workers = [
        {
            "id": worker,
            "partitions": sum(each.owner == worker for each in census.partitions),
            "games": [f"{game}:{version}" for game, version in sorted(offer)],
        }
        for worker, offer in census.workers.items()
    ]
    partitions = [asdict(each) for each in census.partitions]
    return {
        "ok": not faults,
        "workers": workers,
        "partitions": partitions,
        "matches": matches,
        "failed": [match for each in census.partitions for match in each.failed],
        "durability": str(census.durability),
        "clocks_paused": any(each.is_paused for each in census.partitions),
        "closed": census.is_closed,
        **waits,
        "redis": [asdict(finding) for finding in findings],
        "faults": faults,
    }


def _as_text(report: dict[str, Any]) -> str:
    lines = [f"Workers: {len(report['workers'])}"]
    lines += (
        f"  {each['id']}  {each['partitions']} partitions  {' '.join(each['games'])}" for each in report["workers"]
    )
    lines += (
        f"Matches with waiting commands: {sum(each['backlog'] for each in report['partitions'])}",
        "Running matches:",
    )
    lines += (f"  {each['game']} version {each['version']}: {each['running']}" for each in report["matches"])
    lines.append("Longest waits: " + ", ".join(f"{subject} {report[name]} ms" for name, subject in _WAITS.items()))
    lines.append("Redis: " + " ".join(finding["text"] for finding in report["redis"]))
    lines.append(f"Durability: {report['durability']}")
    lines += ["Clocks are paused. `turnkeep resume` starts them."] * report["clocks_paused"]
    lines += ["New matches are stopped. `turnkeep open` takes them again."] * report["closed"]
    lines += (f"Failed: {match}" for match in report["failed"])
    return "\n".join(lines + [f"FAULT {fault}" for fault in report["faults"]])
