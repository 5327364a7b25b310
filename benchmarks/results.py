"""What a run of a benchmark measured, and on which machine, as a file that outlives the run."""

import platform
import subprocess
from pathlib import Path

import msgspec

from benchmarks.figures import Figure
from benchmarks.harness import Options, redis_server
from turnkeep_lab.load.report import hardware

FOLDER = Path("bench-results")


class Result(msgspec.Struct):
    machine: str
    options: Options
    seconds: int
    figures: list[Figure]

    def median(self, name: str) -> float:
        (figure,) = (figure for figure in self.figures if figure.name.strip() == name)
        return figure.median


def this_machine() -> str:
    server, _, rest = subprocess.check_output([redis_server(), "--version"], text=True).partition(" server v=")
    return f"{hardware()}, Python {platform.python_version()}, {server} {rest.split()[0]}"


def save(folder: Path, name: str, result: Result) -> None:
    """A trial is kept apart, so that it replaces no result from which the docs are drawn."""
    path = folder / (f"{name}.json" if result.options.is_full_size else f"{name}.trial.json")
    path.write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")


def load(folder: Path, name: str) -> Result | None:
    path = folder / f"{name}.json"
    return msgspec.json.decode(path.read_bytes(), type=Result) if path.exists() else None
