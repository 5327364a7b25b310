"""`make chaos`: runs `turnkeep chaos` with new seeds, over each topology in turn, until the totals are reached.

Each report is added to chaos.jsonl as its run ends, and the docs are redrawn from that file. So the command can be
stopped and given again. Delete the file to start anew. A violation stops it, with that run's logs kept.

A single run leaves cores idle, since its players wait through every outage and its checks follow its play. So there
are as many runs at once as cores.
"""

import argparse
import asyncio
import itertools
import json
import math
import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import pages
from benchmarks.results import FOLDER, this_machine
from turnkeep.hosting import serving
from turnkeep.hosting.children import TURNKEEP, child, clean_environment
from turnkeep.process.failure import Failure, exit_on_failure
from turnkeep_lab.chaos.history import KINDS
from turnkeep_lab.chaos.plan import TOPOLOGIES

COMMANDS = 5_000_000
FAULTS = 1000

Report = dict[str, Any]


@dataclass(frozen=True)
class Size:
    seconds: int
    games: int
    calm: int = 0


FULL = Size(seconds=80, games=400, calm=5)
QUICK = Size(seconds=5, games=32)


@dataclass
class Series:
    path: Path
    size: Size
    until_s: float
    reports: list[Report] = field(init=False)

    def __post_init__(self) -> None:
        self.reports = [*map(json.loads, self.path.read_text().splitlines())] if self.path.exists() else []

    @property
    def is_clean(self) -> bool:
        return not violations(self.reports)

    @property
    def is_complete(self) -> bool:
        return total(self.reports, "acked") >= COMMANDS and total(self.reports, "faults") >= FAULTS

    def seeds(self) -> Iterator[int]:
        for seed in itertools.count(1 + max((report["seed"] for report in self.reports), default=0)):
            if self.is_complete or not self.is_clean or time.monotonic() >= self.until_s:
                return
            yield seed

    async def run_each(self, seeds: Iterator[int]) -> None:
        for seed in seeds:
            self.reports.append(report := await self._run(seed))
            with self.path.open("a") as file:
                print(json.dumps(report), file=file)
            if self.size == FULL:
                pages.replace("chaos", table(self.reports))
                pages.replace("chaos headline", headline(self.reports))
            print(f"Seed {seed}, {report['topology']}: {_counts([report])}. In all: {_counts(self.reports)}.")
            for line in report["violations"] + report["too_little"]:
                print(f"  {line}")

    async def _run(self, seed: int) -> Report:
        topology, logs = [*TOPOLOGIES][seed % len(TOPOLOGIES)], self.path.with_name(f"{self.path.stem}-{seed}")
        logs.mkdir(exist_ok=True)
        flags = {"seed": seed, "topology": topology, **vars(self.size), "log-dir": logs}
        command = [*TURNKEEP, "chaos", "--json", *(f"--{name}={value}" for name, value in flags.items())]
        with (
            (logs / "report.json").open("wb") as printed,
            (logs / "faults.txt").open("wb") as faults,
            child(command, stdout=printed, stderr=faults, env=clean_environment()) as run,
        ):
            await asyncio.to_thread(run.wait)
        if not (text := (logs / "report.json").read_text()):
            raise Failure(f"Seed {seed} on {topology} gave no report. Its logs are in {logs}.")
        report: Report = json.loads(text) | vars(self.size) | {"machine": this_machine()}
        if report["ok"]:
            shutil.rmtree(logs)
        return report


def total(reports: Sequence[Report], name: str) -> int:
    return sum(report[name] for report in reports)


def violations(reports: Sequence[Report]) -> int:
    return sum(total(reports, kind) for kind in KINDS)


def table(reports: Sequence[Report]) -> str:
    def row(name: str, runs: Sequence[Report]) -> list[str]:
        counts = len(runs), *(total(runs, count) for count in ("acked", "faults", "saved_by_credit")), violations(runs)
        return [name, *(f"{count:,}" for count in counts)]

    by_topology = {name: [report for report in reports if report["topology"] == name] for name in TOPOLOGIES}
    rows = [["Topology", "Runs", "Acknowledged", "Faults", "Turns saved by credit", "Violations"]]
    rows += [*(row(f"`{name}`", runs) for name, runs in by_topology.items()), row("all", reports)]
    return f"{pages.table(rows)}\n\n{pages.measured_on(report['machine'] for report in reports)}"


def headline(reports: Sequence[Report]) -> str:
    found = violations(reports)
    outcome = f"found {found:,} violations" if found else "lost and doubled nothing"
    return f"Chaos runs of {total(reports, 'acked'):,} commands through {total(reports, 'faults'):,} faults {outcome}."


def _counts(reports: Sequence[Report]) -> str:
    return (
        f"{total(reports, 'acked'):,} commands, {total(reports, 'faults'):,} faults, {violations(reports)} violations"
    )


async def run_at_once(series: Series, count: int, most: int | None) -> None:
    seeds = itertools.islice(series.seeds(), most)
    # A run that cannot start does not cut the others short.
    for outcome in await asyncio.gather(*(series.run_each(seeds) for _ in range(count)), return_exceptions=True):
        if outcome:
            raise outcome


def main() -> None:
    parser = argparse.ArgumentParser("make chaos ARGS=", description=__doc__)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no run after this long (no limit)")
    parser.add_argument("--at-once", type=int, default=os.cpu_count(), help="runs at a time (the number of cores)")
    parser.add_argument("--quick", action="store_true", help="one short run of each topology, which redraws nothing")
    parser.add_argument("--out", type=Path, default=FOLDER, help=f"folder for chaos.jsonl and logs ({FOLDER})")
    arguments = parser.parse_args()
    if arguments.at_once < 1 or not arguments.minutes > 0:
        parser.error("--at-once is at least 1, and --minutes is above 0")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot keep results in {arguments.out}: {error.strerror}")
    name, size, most = ("chaos.trial", QUICK, len(TOPOLOGIES)) if arguments.quick else ("chaos", FULL, None)
    series = Series(arguments.out / f"{name}.jsonl", size, time.monotonic() + 60 * arguments.minutes)
    with exit_on_failure():
        serving.run(run_at_once(series, arguments.at_once, most))
    print(f"{series.path} has {_counts(series.reports)}. The goal is {COMMANDS:,} commands and {FAULTS:,} faults.")
    sys.exit(not series.is_clean)


if __name__ == "__main__":
    main()
