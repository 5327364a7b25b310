"""From a move to the opponent's socket, with one game on an idle server.

The target is ten round trips to the same Redis from redis-py, or 2 ms if that is more.
"""

import statistics
import time
from functools import partial

import redis

from benchmarks.figures import Figure
from benchmarks.peer_runs import play_on_peer
from benchmarks.rig import Effort, checked, driver_limits, games, warm_cluster
from turnkeep_services.cli.chaos.processes import HOST
from turnkeep_services.cli.load import run
from turnkeep_services.cli.load.chess_table import ChessTable
from turnkeep_services.cli.load.pace import Pace
from turnkeep_services.cli.load.report import Report
from turnkeep_services.cli.load.scripts import Script

PLIES = 200
# Long enough for every process to fall asleep between moves.
THINK_S = 0.02
PINGS = 2000
ROUND_TRIPS = 10
FLOOR_MS = 2
PEER = "colyseus-chessops-redis"


async def measure(effort: Effort) -> list[Figure]:
    (script,) = games(1, effort.sized(PLIES, least=20))
    peers = {PEER: partial(play_on_peer, PEER, [script], THINK_S)} if effort.has_peers else {}
    results = await effort.in_turn({"turnkeep": partial(one_game, script), **peers})
    p50s_ms = {name: [report["latency_ms"]["p50"] for report in reports] for name, reports in results.items()}
    trip = Figure("a Redis round trip", "ms", [report["round_trip_ms"] for report in results["turnkeep"]])
    target_ms, notes = max(FLOOR_MS, ROUND_TRIPS * trip.median), driver_limits(results["turnkeep"])
    ours = Figure("turnkeep, p50", "ms", p50s_ms["turnkeep"], at_most=target_ms, notes=notes)
    return [ours, trip, *(Figure(f"{peer}, p50", "ms", p50s_ms[peer]) for peer in peers)]


async def one_game(script: Script) -> Report:
    async with warm_cluster() as cluster:
        report = checked(await run.measure(cluster, [ChessTable(script)], run.Plan(Pace(think_s=THINK_S))))
        return report | {"round_trip_ms": round_trip_ms(cluster.shards[0].port)}


def round_trip_ms(port: int) -> float:
    trips_s = []
    with redis.Redis(HOST, port) as client:
        for _ in range(PINGS):
            sent_s = time.perf_counter()
            client.ping()
            trips_s.append(time.perf_counter() - sent_s)
    return statistics.median(trips_s) * 1000
