"""A match's latency with 10,000 signed-in spectators on its players' gateway, against the same match with none.

It moves four times a second, which is too seldom for a p99. That is taken from a faster game on the same gateway.
"""

import asyncio
import contextlib
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path

from benchmarks.bystander_cluster import long_game
from benchmarks.figures import Figure
from benchmarks.harness import Options
from benchmarks.probes import ProbedCluster, probed_cluster
from turnkeep.process.failure import Failure
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.load.pace import Pace, Pacer
from turnkeep_lab.load.report import percentiles_ms
from turnkeep_lab.load.session import Session

SPECTATORS = 10_000
WATCHED_PACE = Pace(think_s=0.25)
BYSTANDER_PACE = Pace(think_s=0.02)
# A phase lasts until the crowd has been served, and at least this long.
PHASE_S = 5
MAX_RATIO = 1.5
# By the method of benchmarks/crowd.py.
PHASES = {
    "arrive": "all arrive",
    "watch": "all watch",
    "ask_for_snapshots": "all need a snapshot",
    "chat": "all join the chat",
    "reconnect": "all reconnect",
}

_PLIES = 2000
_NONE = "no spectators"
_MEDIAN, _P99, _HOLD = "the watched match's median", "another match's p99", "the gateway's longest hold"

# Has the crowd do something, and returns how many frames it has missed so far.
Order = Callable[[str], Awaitable[int]]


async def measure(options: Options) -> list[Figure]:
    values: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    async with probed_cluster() as probed, contextlib.aclosing(Session(probed.cluster.urls)) as session:
        watched = await _started(session, WATCHED_PACE)
        async with _crowd(probed.cluster.urls[0], watched.match_id, options.scaled(SPECTATORS)) as order:
            timed = partial(_timed, probed, session, watched, options.scaled(PHASE_S))
            for phase, action in {_NONE: "watch", **{name: action for action, name in PHASES.items()}}.items():
                for what, value in (await timed(partial(order, action))).items():
                    values[phase, what].append(value)
            missed = await order("watch")
    figures = {(phase, what): Figure(f"{phase}: {what}", "ms", runs) for (phase, what), runs in values.items()}
    return [
        Figure("frames that spectators missed", "", [missed], at_most=0),
        *figures.values(),
        *(
            figures[phase, _MEDIAN].over(figures[_NONE, _MEDIAN], f"{phase}: median against none", at_most=MAX_RATIO)
            for phase in PHASES.values()
        ),
    ]


async def _timed(
    probed: ProbedCluster,
    session: Session,
    watched: ChessScenario,
    least_s: float,
    action: Callable[[], Awaitable[object]],
) -> dict[str, float]:
    bystander = await _started(session, BYSTANDER_PACE)
    await probed.longest_ms("gateway")
    phase = asyncio.gather(action(), asyncio.sleep(least_s))
    of_watched, of_bystander, _ = await asyncio.gather(_play(watched, phase.done), _play(bystander, phase.done), phase)
    return {
        _MEDIAN: percentiles_ms(of_watched)["p50"],
        _P99: percentiles_ms(of_bystander)["p99"],
        _HOLD: (await probed.longest_ms("gateway"))["hold"],
    }


async def _started(session: Session, pace: Pace) -> ChessScenario:
    scenario = ChessScenario(long_game(_PLIES))
    await scenario.set_up(session, 0)
    scenario.pacer, scenario.last_ply = Pacer(pace), 0
    return scenario


async def _play(scenario: ChessScenario, is_over: Callable[[], bool]) -> list[float]:
    """Returns the latencies of the moves that it played."""
    played = len(scenario.timings.latencies_s)
    while not is_over() and scenario.last_ply < scenario.plies:
        scenario.last_ply += 2
        await scenario.play()
        if scenario.error:
            raise Failure(scenario.error)
    return list(scenario.timings.latencies_s[played:])


@contextlib.asynccontextmanager
async def _crowd(url: str, match_id: str, count: int) -> AsyncIterator[Order]:
    command, pipe = (sys.executable, "-m", "benchmarks.crowd", url, match_id, str(count)), asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, cwd=Path(__file__).parents[1])

    async def answer() -> int:
        if process.stdout and (line := await process.stdout.readline()):
            return int(line)
        raise Failure("The spectators' process exited unexpectedly.")

    async def order(action: str) -> int:
        if process.stdin:
            process.stdin.write(f"{action}\n".encode())
        return await answer()

    try:
        await answer()
        yield order
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
