"""The longest that a gateway's and a worker's event loop is held, in CPU time, with 5,000 games on 10,000 sockets.

A hold is a turn of the loop, so it includes all the messages that had arrived by then. It runs once.
"""

import asyncio

from benchmarks.figures import Figure
from benchmarks.harness import Options, checked, games
from benchmarks.probes import ProbedCluster, probed_cluster
from turnkeep_lab.load import run
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.load.pace import Pace

GAMES = 5000
PLIES = 4
PACE = Pace(interval_s=5)
MAX_HOLD_MS = 10
MAX_COLLECTION_MS = 5

_ROLES = ("gateway", "worker")
_CLOSING_S = 2


async def measure(options: Options) -> list[Figure]:
    scenarios = [ChessScenario(script) for script in games(options.scaled(GAMES), options.scaled(PLIES, least=2))]
    async with probed_cluster() as probed:
        await _figures(probed, "starting")
        async with run.prepared(probed.cluster, scenarios, run.Plan(PACE)) as prepared:
            figures = await _figures(probed, "while the games are set up")
            await prepared.play()
            figures += await _figures(probed, "during play", MAX_HOLD_MS)
            checked(await prepared.check())
        await asyncio.sleep(_CLOSING_S)
        return figures + await _figures(probed, "while all sockets close")


async def _figures(probed: ProbedCluster, phase: str, max_hold_ms: float | None = None) -> list[Figure]:
    figures = []
    for role in _ROLES:
        longest = await probed.longest_ms(role)
        figures += [
            Figure(f"{role}'s longest hold {phase}", "ms", [longest["hold"]], at_most=max_hold_ms),
            Figure("  its longest garbage collection", "ms", [longest["collection"]], at_most=MAX_COLLECTION_MS),
        ]
    return figures
