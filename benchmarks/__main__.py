"""`make bench`: measures Turnkeep's speed and memory on this machine, and redraws the figures in the docs.

A run that is quick, scaled, short of runs or without the peers redraws nothing.
"""

import argparse
import importlib
import time
from pathlib import Path

from benchmarks import bystander, pages, survival, tournaments
from benchmarks.figures import Figure
from benchmarks.harness import RUNS, Options
from benchmarks.results import FOLDER, Result, save, this_machine
from turnkeep.hosting import serving
from turnkeep.process.failure import exit_on_failure

# Each is a module here, and a region of performance.md.
NAMES = (
    "throughput",
    "boardgame_io",
    "human_pace",
    "moves",
    "set_up",
    "growth",
    "scaling",
    "live_matches",
    "idle_cost",
    "single_slots",
    "idle",
    "paced",
    "holds",
    "spectators",
    "bystander",
    "large_pool",
    "overload",
    "lists",
    "seasons",
    "tournaments",
    "gateway_memory",
    "redis_memory",
    "storage",
    "history",
    "durability",
    "survival",
    "pairing",
)
# Each of these runs one of a benchmark's loads.
PARTS = tuple(
    f"{module.__name__.partition('.')[2]}.{part}"
    for module in (bystander, tournaments, survival)
    for part in module.PARTS
)
QUICK_SCALE = 0.05


def read_arguments() -> tuple[list[str], Options, Path]:
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    choices = ", ".join(NAMES + PARTS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{choices}; all if none is given")
    parser.add_argument("--quick", action="store_true", help=f"one run at {QUICK_SCALE} of the size, to try it out")
    parser.add_argument("--runs", type=int, help=f"runs of each contender, in alternation ({RUNS})")
    parser.add_argument("--scale", type=float, help="multiplies the numbers of games and sockets (1)")
    parser.add_argument("--no-peers", action="store_true", help="measure Turnkeep alone")
    parser.add_argument("--out", type=Path, default=FOLDER, help=f"folder for NAME.json ({FOLDER})")
    arguments = parser.parse_intermixed_args()
    names = [name.lower().replace("-", "_") for name in arguments.names]
    if unknown := [name for name in names if name not in NAMES + PARTS]:
        parser.error(f"there is no benchmark {unknown[0]!r}. Choose from {choices}")
    runs = arguments.runs if arguments.runs is not None else 1 if arguments.quick else RUNS
    scale = arguments.scale if arguments.scale is not None else QUICK_SCALE if arguments.quick else 1
    if runs < 1 or not 0 < scale <= 10:
        parser.error("--runs is at least 1, and --scale is above 0 and at most 10")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot keep results in {arguments.out}: {error.strerror}")
    return names or list(NAMES), Options(runs, scale, not arguments.no_peers), arguments.out


def main() -> None:
    names, options, folder = read_arguments()
    print(machine := this_machine())
    if not options.is_full_size:
        print("This is a trial, so the docs stay as they are.")
    for name in names:
        module_name, *parts = name.split(".")
        module = importlib.import_module(f"benchmarks.{module_name}")
        print(f"\n{name}: {(module.__doc__ or '').splitlines()[0]}", flush=True)
        started_s = time.monotonic()
        with exit_on_failure():
            figures: list[Figure] = serving.run(module.measure(options, parts) if parts else module.measure(options))
            result = Result(machine, options, round(time.monotonic() - started_s), figures)
            print(*(f"  {figure}" for figure in figures), f"  It took {result.seconds} s.", sep="\n", flush=True)
            save(folder, name, result)
            if options.is_full_size and not parts:
                pages.redraw(name, folder)


if __name__ == "__main__":
    main()
