"""One game's median latency under each load that could delay it, compared with its latency on the idle cluster.

Each load runs once, on a new cluster. While Redis is full nobody can move, so that one is measured by memory and later
moves.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial

from benchmarks import bystander_loads
from benchmarks.bystander_cluster import BystanderCluster, Sample, started
from benchmarks.figures import Figure
from benchmarks.harness import Options, games
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.load.pace import Pace
from turnkeep_lab.load.session import for_each
from turnkeep_lab.local_cluster.fleet import NO_RATE_LIMITS
from turnkeep_lab.local_cluster.processes import HOST, until

TIMED_S = 8
FULL_S = 60
FULL_GAMES = 400
FULL_PACE = Pace(think_s=1)
MAX_RATIO = 2
MAX_GROWTH = 1.25

_WARM_UP_S = 1
# A gateway accepts no new match until it has seen that Redis has room again.
_ADMISSION_DELAY_S = 2
_MEMORY_READINGS = 4
_RATIO, _GROWTH = "against idle", "at its peak, against before"

Load = Callable[[BystanderCluster, Options, Sample], AbstractAsyncContextManager[None]]


async def under_load(load: Load, gateway_flags: Sequence[str], options: Options) -> Sample:
    sample, seconds = Sample(float), options.scaled(TIMED_S, least=2)
    async with started(gateway_flags) as cluster:
        await cluster.median_move_ms(_WARM_UP_S)
        idle_ms = sample["idle", "ms"] = await cluster.median_move_ms(seconds)
        async with load(cluster, options, sample):
            began_s, before = time.monotonic(), _cpu_s(cluster)
            loaded_ms = sample["under the load", "ms"] = await cluster.median_move_ms(seconds)
            sample[_RATIO, "x"] = loaded_ms / idle_ms
            for role, cpu_s in _cpu_s(cluster).items():
                sample[f"{role}'s CPU", "%"] = 100 * (cpu_s - before[role]) / (time.monotonic() - began_s)
    return sample


async def with_redis_full(options: Options) -> Sample:
    sample, seconds, full_s = Sample(float), options.scaled(TIMED_S, least=2), options.scaled(FULL_S, least=4)
    scenarios = [ChessScenario(script) for script in games(options.scaled(FULL_GAMES))]
    async with started(NO_RATE_LIMITS) as cluster:
        await for_each(scenarios, lambda scenario: scenario.set_up(cluster.session, 0))
        idle_ms = sample["idle", "ms"] = await cluster.median_move_ms(seconds)
        async with bystander_loads.playing(scenarios, FULL_PACE):
            await asyncio.sleep(2 * FULL_PACE.think_s)
            readings = [_memory_mb(cluster)]
            await cluster.redis.call("CONFIG", "SET", "maxmemory", 1)
            for _ in range(_MEMORY_READINGS):
                await asyncio.sleep(full_s / _MEMORY_READINGS)
                readings.append(_memory_mb(cluster))
            await cluster.redis.call("CONFIG", "SET", "maxmemory", 0)
            stalled = [(scenario.timings.arrived_s, len(scenario.timings.arrived_s)) for scenario in scenarios]
            await until(lambda: all(len(arrived) > count for arrived, count in stalled), "every game to resume")
        await asyncio.sleep(_ADMISSION_DELAY_S)
        after_ms = sample["afterwards", "ms"] = await cluster.median_move_ms(seconds)
        sample[_RATIO, "x"] = after_ms / idle_ms
    for role, before_mb in readings[0].items():
        for number, reading in enumerate(readings):
            sample[f"{role} after {number * full_s / _MEMORY_READINGS:g} s", "MB"] = reading[role]
        sample[f"{role} {_GROWTH}", "x"] = max(reading[role] for reading in readings) / before_mb
    return sample


PARTS: dict[str, Callable[[Options], Awaitable[Sample]]] = {
    "tickets": partial(under_load, bystander_loads.tickets, NO_RATE_LIMITS),
    "readers": partial(under_load, bystander_loads.readers, ("--trusted-proxy", HOST)),
    "spectators": partial(under_load, bystander_loads.spectators, NO_RATE_LIMITS),
    "full_redis": with_redis_full,
}


async def measure(options: Options, parts: Sequence[str] = tuple(PARTS)) -> list[Figure]:
    samples = {part: await PARTS[part](options) for part in parts}
    return [
        Figure(f"{part}: {name}", unit, [value], at_most=_target(name))
        for part, sample in samples.items()
        for (name, unit), value in sample.items()
    ]


def _target(name: str) -> float | None:
    return MAX_RATIO if name.endswith(_RATIO) else MAX_GROWTH if name.endswith(_GROWTH) else None


def _cpu_s(cluster: BystanderCluster) -> dict[str, float]:
    return {role: sum(process.cpu_times()[:2]) for role, process in cluster.processes.items()}


def _memory_mb(cluster: BystanderCluster) -> dict[str, float]:
    return {role: process.memory_info().rss / 1e6 for role, process in cluster.processes.items()}
