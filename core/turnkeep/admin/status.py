"""The report of `turnkeep status` and /ops: workers, partitions, running matches, and any faults."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from turnkeep.admin.cluster_stats import ClusterStats
from turnkeep.admin.rollout import describe_versions
from turnkeep.engine import stored_types
from turnkeep.redis.checks import Finding

# Longer than a takeover, so that a takeover in progress is not reported as a fault.
_LONGEST_WAIT_MS = 5000
WAITS = {"command_wait_ms": "command", "timer_overdue_ms": "due timer", "outbox_wait_ms": "outbox entry"}


def why_no_queues(readers: Iterable[str]) -> str:
    """A job runner reports no queue while RQ's Redis is down, but it is still among the readers."""
    waiting = "Webhooks, exports and archiving wait."
    if any(reader.startswith("jobs ") for reader in readers):
        return f"A job runner is up but reports no queues. House bots move. {waiting} Check RQ's Redis (--jobs-redis)."
    stopped = "House bots do not move, and their matches' clocks are stopped."
    return f"No job runner is up. {stopped} {waiting} Start `turnkeep jobs`."


def status_of(stats: ClusterStats, findings: list[Finding]) -> dict[str, Any]:
    versions = sorted({*(+stats.running), *(version for offer in stats.workers.values() for version in offer)})
    matches: list[dict[str, Any]] = [
        {
            "game": game,
            "version": version,
            "running": stats.running[game, version],
            "workers": sum((game, version) in offer for offer in stats.workers.values()),
        }
        for game, version in versions
    ]
    # These come first, since they cause the others.
    faults = [finding.text for finding in findings if finding.level == "fail"]
    faults += [
        f"{rules['game']} version {rules['version']} has running matches, and not every worker has it."
        for rules in matches
        if rules["running"] and rules["workers"] < len(stats.workers)
    ]
    if unowned := [partition.number for partition in stats.partitions if partition.owner is None]:
        faults.append(f"Partitions with no worker: {', '.join(map(str, unowned))}.")
    if any(partition.is_unreachable for partition in stats.partitions):
        faults.append("No gateway can reach itself at its --public-url, so clocks stand still. Their logs say why.")
    if parked := sum(partition.parked for partition in stats.partitions):
        faults.append(f"Parked matches: {parked}.")
    if stuck := sum(partition.stuck for partition in stats.partitions):
        faults.append(f"Matches whose timer fails: {stuck}.")
    faults += (
        f"The webhook receiver at {receiver.host} answered 410 Gone, and its events wait. "
        f"Run `turnkeep enable-webhook {receiver.id}`, or remove its --webhook."
        for receiver in stats.disabled_receivers
    )
    faults += (
        f"The outbox of partition {partition.number} is blocked: {partition.outbox_fault}."
        for partition in stats.partitions
        if partition.outbox_fault
    )
    if stats.growth and stats.growth.obstacle:
        faults.append(f"The growth to {stats.growth.target} partitions waits. {stats.growth.obstacle}")
    waits = {name: max(getattr(partition, name) for partition in stats.partitions) for name in WAITS}
    faults += (f"The oldest {WAITS[name]} has waited {ms} ms." for name, ms in waits.items() if ms > _LONGEST_WAIT_MS)
    lag_ms: dict[str, int] = {}
    for partition in stats.partitions:
        lag_ms |= {name: max(ms, lag_ms.get(name, 0)) for name, ms in partition.consumer_lag_ms.items()}
    faults += (f"The {name} consumer is {ms} ms behind." for name, ms in lag_ms.items() if ms > _LONGEST_WAIT_MS)
    workers = [
        {
            "id": worker,
            "partitions": sum(partition.owner == worker for partition in stats.partitions),
            "games": [f"{game}:{version}" for game, version in sorted(offer)],
        }
        for worker, offer in stats.workers.items()
    ]
    partitions = [asdict(partition) for partition in stats.partitions]
    return {
        "ok": not faults,
        "workers": workers,
        "partitions": partitions,
        "matches": matches,
        "versions": [*describe_versions(stats)],
        "failed": [match for partition in stats.partitions for match in partition.failed],
        "stored_versions": {
            "in_use": {stored_type.name: 1 for stored_type in stored_types.ALL} | stats.upgrade.in_use,
            "wanted": stats.upgrade.wanted,
            "waiting_for": stats.upgrade.behind,
            "readers": stats.upgrade.readers,
        },
        "durability": str(stats.durability),
        "clocks_paused": any(partition.is_paused for partition in stats.partitions),
        "growing_to": stats.growth and stats.growth.target,
        "closed": stats.is_closed,
        **waits,
        "consumer_lag_ms": lag_ms,
        "redis": [asdict(finding) for finding in findings],
        "faults": faults,
    }
