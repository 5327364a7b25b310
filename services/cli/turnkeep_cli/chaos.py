"""The flags and the output of `turnkeep chaos`."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from turnkeep.hosting import serving
from turnkeep.hosting.valkey import obtain_server
from turnkeep.process.failure import Failure, value_errors_as_failures
from turnkeep.redis.durability import AUTO, Durability
from turnkeep_cli.options import DurabilityName, Json, flag
from turnkeep_cli.output import show

# An ended match is compacted after an hour, and its log must still be there for the check.
_MAX_SECONDS = 1200
_INTERRUPTED = 130


def chaos(
    seed: Annotated[int, flag("--seed", "Chooses the faults and the games.")] = 1,
    seconds: Annotated[float, flag("--seconds", "The length of the schedule.", min=1, max=_MAX_SECONDS)] = 60,
    topology: Annotated[str, flag("--topology", "The Redis topology.", metavar="single|sentinel|cluster")] = "single",
    durability: DurabilityName = None,
    games: Annotated[int, flag("--games", "Matches at once.", min=2, max=2000)] = 200,
    calm: Annotated[float, flag("--calm", "Seconds of play added after each fault.", min=0)] = 0,
    fault: Annotated[list[str] | None, flag("--fault", "Only faults of this kind. Repeatable.", metavar="KIND")] = None,
    tournament: Annotated[
        list[str] | None,
        flag("--tournament", "Play tournaments of this format. Repeatable.", metavar="swiss|arena|knockout"),
    ] = None,
    grow: Annotated[bool, flag("--grow", "Keep doubling the partitions meanwhile.")] = False,
    log_dir: Annotated[Path | None, flag("--log-dir", "Keep each process's log here.", metavar="DIR")] = None,
    as_json: Json = False,
) -> None:
    """Start a cluster on loopback, break it while games are played, and check that nothing was lost."""
    from turnkeep_lab.chaos.plan import Plan, choose_formats, choose_kinds
    from turnkeep_lab.chaos.run import run, scratch_folder
    from turnkeep_lab.chaos.schedule import draw_schedule

    async def run_until_signalled(server: str, folder: Path) -> dict[str, Any]:
        task = asyncio.create_task(run(plan, server, folder, log))
        # Cancel only once: a second signal must not interrupt the clean-up.
        serving.on_stop_signal(lambda: task.cancelling() or task.cancel())
        return await task

    log = partial(typer.echo, err=True)
    topology = topology.strip().lower()
    with value_errors_as_failures("--durability: {}."):
        level = Durability.parse(durability) if durability else AUTO
    schedule = draw_schedule(seed, seconds, choose_kinds(topology, level, _names(fault), log))
    if not seconds + calm * len(schedule) <= _MAX_SECONDS:
        raise Failure(f"--seconds, with --calm for each of {len(schedule)} faults, may come to {_MAX_SECONDS} at most.")
    plan, server = (
        Plan(seed, seconds, topology, level, games, schedule, choose_formats(_names(tournament)), grow, calm),
        obtain_server(),
    )
    with scratch_folder(log_dir and log_dir.expanduser()) as folder:
        try:
            report = serving.run(run_until_signalled(server, folder))
        except asyncio.CancelledError:
            raise SystemExit(_INTERRUPTED) from None
    show(report, _as_text(report), as_json=as_json)


def _names(values: list[str] | None) -> set[str]:
    return {name.replace("_", "-") for text in values or [] for name in text.lower().replace(",", " ").split()}


def _as_text(report: dict[str, Any]) -> str:
    from turnkeep_lab.chaos.history import KINDS

    lines = [
        f"{report['acked']} commands were acknowledged in {report['seconds']} s, through {report['faults']} faults.",
        f"Checked: {report['frames']} frames and snapshots, {report['repeats']} repeated commands,"
        f" {sum(report['matches'].values())} ended matches.",
        f"Outage credit saved {report['saved_by_credit']} players.",
    ]
    if ended := report["tournaments"]:
        lines.append(f"Tournaments ended: {', '.join(f'{count} {name}' for name, count in ended.items())}.")
    if report["takeovers"]:
        lines.append(f"A killed worker's matches moved again within {report['takeover_ms_p99']} ms (p99).")
    lines.append(", ".join(f"{kind.replace('_', ' ')} {report[kind]}" for kind in KINDS).capitalize() + ".")
    lines += [f"VIOLATION {text}" for text in report["violations"]]
    return "\n".join(lines + [f"TOO LITTLE WAS PLAYED: {text}" for text in report["too_little"]])
