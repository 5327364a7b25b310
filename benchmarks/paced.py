"""From a move to the opponent's socket, with 5,000 games that each move every 5 s.

Setting the games up takes as long as playing them, so each durability has one cluster, and a run is two plies of every
game. The runs follow each other without a break.

The driver's own delays are kept out. It collects no garbage during play, and a move is timed from when it was sent, and
not from when its timer was due. That hides no stall of the server, since no timer depends on another game's move.
"""

import asyncio
import gc
import time
from collections.abc import Sequence

from benchmarks.figures import Figure
from benchmarks.harness import DURABILITIES, Options, checked, games, warm_cluster
from turnkeep.process.tasks import running
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.load.match_socket import MatchSocket
from turnkeep_lab.load.pace import Pace
from turnkeep_lab.load.report import percentiles_ms
from turnkeep_lab.load.run import Plan, prepared
from turnkeep_lab.local_cluster.fleet import ClusterConfig

GAMES = 5000
PLIES_PER_RUN = 2
PLAN = Plan(Pace(interval_s=5))
MAX_P99_MS = 10

_FREEZE_EVERY_S = 0.05


class TimedFromSending(ChessScenario):
    def _move(self, socket: MatchSocket, ply: int) -> None:
        sent_s = time.perf_counter()
        super()._move(socket, ply)
        self._timed_from_s = sent_s


async def measure(options: Options) -> list[Figure]:
    return [figure for name, config in DURABILITIES.items() for figure in await under(name, config, options)]


async def under(name: str, config: ClusterConfig, options: Options) -> list[Figure]:
    plies = PLIES_PER_RUN * options.runs
    scenarios = [TimedFromSending(script) for script in games(options.scaled(GAMES), plies)]
    async with warm_cluster(config) as cluster, prepared(cluster, scenarios, PLAN) as run:
        async with running(_hide_from_the_collector()):
            await run.play()
        report = checked(await run.check())
    runs = [_latency_ms(scenarios, first) for first in range(0, plies, PLIES_PER_RUN)]
    return [
        Figure(f"{name}, p99", "ms", [one["p99"] for one in runs], at_most=MAX_P99_MS, notes=report["driver_limits"]),
        Figure("  p50", "ms", [one["p50"] for one in runs]),
        Figure("  p99 of all runs together", "ms", [report["latency_ms"]["p99"]]),
        Figure("  the slowest move", "ms", [report["latency_ms"]["max"]]),
        Figure("  the driver's timers were late by, p99", "ms", [report["drivers"][0]["lag_p99_ms"]]),
    ]


def _latency_ms(scenarios: Sequence[ChessScenario], first_ply: int) -> dict[str, float]:
    plies = slice(first_ply, first_ply + PLIES_PER_RUN)
    return percentiles_ms(latency for scenario in scenarios for latency in scenario.timings.latencies_s[plies])


async def _hide_from_the_collector() -> None:
    """`gc.disable` would not stop the collections that `serving.run` asks for. The driver unfreezes when it closes."""
    while True:
        gc.freeze()
        await asyncio.sleep(_FREEZE_EVERY_S)
