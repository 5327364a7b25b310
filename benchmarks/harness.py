"""What the benchmarks share: their games, a warmed-up cluster, and checked runs."""

import asyncio
import contextlib
import functools
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import chess

from benchmarks.figures import Figure
from turnkeep.hosting.private_redis import find_server, private_redis
from turnkeep.process.failure import Failure
from turnkeep_lab.chaos.topology import LocalTopology, SingleRedis
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.load.report import Report, report_of
from turnkeep_lab.load.run import Outcome, Plan, measure
from turnkeep_lab.load.scripts import DISTINCT_SCRIPTS, Script
from turnkeep_lab.local_cluster.cluster import LocalCluster, local_cluster
from turnkeep_lab.local_cluster.fleet import ClusterConfig, Fleet

K = TypeVar("K")
T = TypeVar("T")

PLIES = 80
ONE_OF_EACH = ClusterConfig()
# No peer waits for a disk or a replica.
LIKE_THE_PEERS = ClusterConfig(durability="commit")
DURABILITIES = {"commit": LIKE_THE_PEERS, "default": ONE_OF_EACH}
CLOSED_LOOP = Plan()
RUNS = 3

_WARM_UP_GAMES = 50


@dataclass(frozen=True)
class Options:
    runs: int
    scale: float
    has_peers: bool

    @property
    def is_full_size(self) -> bool:
        """Whether its figures may go into the docs."""
        return self.runs >= RUNS and self.scale == 1 and self.has_peers

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    async def alternate(self, contenders: Mapping[K, Callable[[], Awaitable[T]]]) -> dict[K, list[T]]:
        """Runs the contenders in turn, so that a slow period of the machine affects all of them."""
        results = defaultdict(list)
        for _ in range(self.runs):
            for name, run in contenders.items():
                results[name].append(await run())
        return dict(results)


def redis_server() -> str:
    return find_server() or sys.exit("The benchmarks need redis-server or valkey-server.")


def games(count: int, plies: int = PLIES) -> list[Script]:
    return [_game(number % DISTINCT_SCRIPTS, plies) for number in range(count)]


def warm_up_games() -> list[Script]:
    return [_game(-number, PLIES) for number in range(1, _WARM_UP_GAMES + 1)]


@functools.cache
def _game(number: int, plies: int) -> Script:
    """A random game that is not over at its last ply, even on the peers, which end a game at a claimable draw."""
    rng, board = random.Random(str(number)), chess.Board()
    while len(board.move_stack) < plies:
        board.push(rng.choice(list(board.legal_moves)))
        if board.is_game_over() or board.halfmove_clock >= 100 or board.is_repetition(3):
            for _ in range(rng.randint(1, len(board.move_stack))):
                board.pop()
    return Script.of(f"game {number}", board)


@contextlib.contextmanager
def scratch_redis() -> Iterator[str]:
    """The URL of an empty Redis."""
    with tempfile.TemporaryDirectory() as folder, private_redis(redis_server(), Path(folder)) as redis:
        yield redis.url


@contextlib.asynccontextmanager
async def local_fleet(
    workers: int,
    durability: str | None = None,
    topology: type[LocalTopology] = SingleRedis,
    appendfsync: str = "always",
) -> AsyncIterator[tuple[Fleet, LocalTopology]]:
    """One gateway and some workers that a benchmark may kill, and their Redis."""
    with tempfile.TemporaryDirectory() as folder:
        async with (
            topology.started(redis_server(), Path(folder), {"appendfsync": appendfsync}) as redis,
            Fleet.started(redis.url, Path(folder), ClusterConfig(workers=workers, durability=durability)) as fleet,
        ):
            yield fleet, redis


@contextlib.asynccontextmanager
async def warm_cluster(config: ClusterConfig = ONE_OF_EACH) -> AsyncIterator[LocalCluster]:
    async with local_cluster(config) as cluster:
        await warm_up(cluster)
        yield cluster


async def warm_up(cluster: LocalCluster) -> None:
    await play_on(cluster, warm_up_games(), CLOSED_LOOP)


def checked(outcome: Outcome) -> Report:
    report = report_of(outcome)
    if not report["ok"]:
        raise Failure(f"{len(outcome.errors)} games failed, such as {report['faults'][0]}")
    return report


async def play(scripts: Sequence[Script], plan: Plan = CLOSED_LOOP, config: ClusterConfig = ONE_OF_EACH) -> Report:
    """Plays the scripts on a new cluster."""
    async with warm_cluster(config) as cluster:
        return await play_on(cluster, scripts, plan)


async def play_on(cluster: LocalCluster, scripts: Sequence[Script], plan: Plan) -> Report:
    return checked(await measure(cluster, [ChessScenario(script) for script in scripts], plan))


async def idle_cores(cluster: LocalCluster, seconds: float) -> float:
    before = cluster.usage()
    await asyncio.sleep(seconds)
    return sum(usage.cpu_s - before[name].cpu_s for name, usage in cluster.usage().items()) / seconds


def cpu_us_per_move(report: Report) -> float:
    return float(sum(report["cluster"]["cpu_us_per_move"].values()))


def cost(name: str, reports: Sequence[Report]) -> Figure:
    return Figure(name, "µs a move", [*map(cpu_us_per_move, reports)])


def by_role(reports: Sequence[Report], *labels: str) -> list[Figure]:
    splits = [report["cluster"]["cpu_us_per_move"] for report in reports]
    return [Figure(", ".join([f"  {role}", *labels]), "µs a move", [one[role] for one in splits]) for role in splits[0]]


def driver_limits(reports: Sequence[Report]) -> list[str]:
    """The driver's warnings, to show beside a latency that they may have affected."""
    return list(max((report["driver_limits"] for report in reports), key=len))
