"""What each durability costs, on one Redis and under Sentinel.

Each setting plays one game, for the latency of an idle server, and then 200 at once. CPU includes the replicas'.
"""

from functools import partial

import psutil

from benchmarks.figures import Figure
from benchmarks.harness import Options, checked, games, local_fleet
from turnkeep_lab.chaos.sentinel_set import SentinelSet
from turnkeep_lab.chaos.topology import LocalTopology, SingleRedis
from turnkeep_lab.load import run
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.load.report import Report
from turnkeep_lab.local_cluster.fleet import Fleet

GAMES = 200
PLAN = run.Plan(timeout_s=120)
SETTINGS: dict[str, tuple[str, type[LocalTopology], str]] = {
    "commit on one Redis, appendfsync everysec": ("commit", SingleRedis, "everysec"),
    "default on one Redis, appendfsync always": ("auto", SingleRedis, "always"),
    "commit under Sentinel, appendfsync everysec": ("commit", SentinelSet, "everysec"),
    "replica under Sentinel, appendfsync everysec": ("replica", SentinelSet, "everysec"),
    "default under Sentinel, appendfsync always": ("auto", SentinelSet, "always"),
}


async def measure(options: Options) -> list[Figure]:
    count = options.scaled(GAMES)
    results = await options.alternate({name: partial(one_run, count, *setting) for name, setting in SETTINGS.items()})
    figures = []
    for name, runs in results.items():
        per_cpu_s, per_s, idle_ms = zip(*runs, strict=True)
        figures.append(Figure(name, "moves per CPU-second", per_cpu_s))
        figures += [Figure("  at full load", "moves a second", per_s), Figure("  one idle game, p50", "ms", idle_ms)]
    return figures


async def one_run(count: int, durability: str, kind: type[LocalTopology], appendfsync: str) -> tuple[float, ...]:
    async with local_fleet(1, durability, kind, appendfsync) as (fleet, redis):
        processes = [psutil.Process(process.pid) for process in (*fleet.processes, *redis.nodes)]
        idle = await play(fleet, 1)
        before_s = sum(sum(process.cpu_times()[:2]) for process in processes)
        busy = await play(fleet, count)
        cpu_s = sum(sum(process.cpu_times()[:2]) for process in processes) - before_s
    return busy["moves"] / cpu_s, busy["moves_per_s"], idle["latency_ms"]["p50"]


async def play(fleet: Fleet, count: int) -> Report:
    return checked(await run.measure(fleet.urls, [ChessScenario(script) for script in games(count)], PLAN))
