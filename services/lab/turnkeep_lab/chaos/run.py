"""One chaos run, from starting its cluster to its report."""

import asyncio
import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from turnkeep.hosting.children import TURNKEEP, child, clean_environment
from turnkeep.hosting.game_files import load_catalog
from turnkeep.matches.reading import read_log
from turnkeep.process.failure import Failure
from turnkeep.process.tasks import in_own_task
from turnkeep.redis import Unavailable
from turnkeep_lab.chaos.checker import Checker
from turnkeep_lab.chaos.growth import growing
from turnkeep_lab.chaos.history import History, Violations, now_ms
from turnkeep_lab.chaos.plan import TOPOLOGIES, Plan
from turnkeep_lab.chaos.report import report_of
from turnkeep_lab.chaos.schedule import BOTH, POWER_CUT, Fault
from turnkeep_lab.chaos.system import System
from turnkeep_lab.chaos.tournaments import TournamentWorkload
from turnkeep_lab.chaos.workload import Workload
from turnkeep_lab.local_cluster.fleet import ClusterConfig, Fleet
from turnkeep_lab.local_cluster.processes import until

GATEWAYS = 2
WORKERS = 3


@contextlib.contextmanager
def scratch_folder(log_dir: Path | None) -> Iterator[Path]:
    """A temporary folder for a run. Its logs are copied to `log_dir` at the end."""
    try:
        if log_dir:
            log_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Failure(f"Cannot keep logs in {log_dir}: {error.strerror}.") from None
    with tempfile.TemporaryDirectory(prefix="turnkeep-chaos-") as folder:
        try:
            yield Path(folder)
        finally:
            if log_dir:
                for path in Path(folder).glob("*.log"):
                    shutil.copy(path, log_dir)


async def run(plan: Plan, server: str, folder: Path, log: Callable[[str], object]) -> dict[str, Any]:
    settings = {"appendfsync": _appendfsync(plan)}
    config = ClusterConfig(GATEWAYS, WORKERS, durability=None if plan.durability.is_auto else str(plan.durability))
    async with (
        TOPOLOGIES[plan.topology].started(server, folder, settings, proxied=True) as redis,
        Fleet.started(redis.url, folder, config) as fleet,
    ):
        history = History(fleet.deployment.partition_of)
        players = fleet.urls, history, plan.games, plan.seed
        workload = TournamentWorkload(*players, plan.formats) if plan.formats else Workload(*players)
        system = System(redis, fleet, workload, history)
        injected: list[Fault] = []
        async with workload.playing():
            started_s = time.monotonic()
            try:
                await in_own_task(_inject_faults(system, plan, injected, log))
            except* (Failure, Unavailable) as errors:
                # What was played until then is still worth checking.
                history.violations.add("crashes", str(getattr(error := errors.exceptions[0], "cause", error)))
            played_s = time.monotonic() - started_s
        log(f"Checking {history.acked} commands in {len(history.matches)} matches.")
        checker = Checker(history, load_catalog([], ()))
        async with asyncio.TaskGroup() as checks:
            verified = checks.create_task(_verify(fleet, folder, history.violations))
            for match_id in history.matches:
                await checker.check(match_id, await _stored_log(fleet, match_id))
        for process in fleet.processes:
            if count := process.log_path.read_text(errors="replace").count("Traceback"):
                history.violations.add("crashes", f"the log of {process.name} has {count} tracebacks")
    heading = {"seed": plan.seed, "topology": plan.topology, "durability": str(fleet.deployment.durability)}
    return report_of(heading, injected, played_s, system, checker, verified.result())


def _appendfsync(plan: Plan) -> str:
    if plan.durability.is_strict:
        return "always"
    # Under everysec a slow disk can delay the write, and then even a kill loses it.
    return "everysec" if any(fault.kind.name == POWER_CUT for fault in plan.schedule) else "no"


async def _inject_faults(system: System, plan: Plan, injected: list[Fault], log: Callable[[str], object]) -> None:
    """Injects every fault of the schedule, in order. On a busy machine they are late, and the run takes longer."""
    started_s, layers = time.monotonic(), {layer: asyncio.Lock() for layer in BOTH}

    async def inject(fault: Fault) -> None:
        log(f"{fault} (at {now_ms()}, after {system.history.acked} commands)")
        injected.append(fault)
        await fault.kind.inject(system, fault.params)
        if "redis" in fault.kind.layers:
            await system.redis.until_healthy()
        await system.workload.until_recovered()
        await asyncio.sleep(plan.calm_s)
        for layer in fault.kind.layers:
            layers[layer].release()

    async with growing(system.fleet, log) if plan.grows else contextlib.nullcontext(), asyncio.TaskGroup() as faults:
        for fault in plan.schedule:
            await asyncio.sleep(started_s + fault.at_s - time.monotonic())
            for layer in fault.kind.layers:
                await layers[layer].acquire()
            faults.create_task(inject(fault))
    await asyncio.sleep(started_s + plan.seconds - time.monotonic())
    await system.fleet.until_healthy()


async def _stored_log(fleet: Fleet, match_id: str) -> list[bytes]:
    async def read() -> list[list[bytes]]:
        # In a list, so that `until` accepts an empty log.
        return [[item async for item in read_log(fleet.router, fleet.deployment, match_id, 0, sys.maxsize)]]

    log: list[bytes] = (await until(read, f"the log of match {match_id}"))[0]
    return log


async def _verify(fleet: Fleet, folder: Path, violations: Violations) -> int:
    """Returns the number of tournaments whose standings it recomputed."""
    await fleet.until_outboxes_empty()
    command, path = [*TURNKEEP, "verify", "--json", "--redis", fleet.redis_url], folder / "verify.log"
    with (
        path.open("wb") as log,
        child(command, stdout=log, stderr=subprocess.STDOUT, env=clean_environment()) as verify,
    ):
        await asyncio.to_thread(verify.wait)
    last_line = path.read_text(errors="replace").strip().rpartition("\n")[2]
    try:
        report = json.loads(last_line)
        faults, tournaments = report["faults"], int(report["tournaments"])
    except (ValueError, KeyError):
        faults, tournaments = [], 0
    if verify.returncode and not faults:
        faults = [f"turnkeep verify failed: {last_line}"]
    for fault in faults:
        violations.add("verify_faults", fault)
    return tournaments
