"""CPU for a move on 16 Redis shards against one, with the same load on each shard and with the same load in all.

A deployment adds shards as its load grows. So in the first comparison each shard comes with a gateway, a worker, four
partitions and 25 moves a second, which is all that two cores can carry 16 times. Batches are then equally small, and a
ratio above 1 is work that grows faster than the cluster. Opponents connect to different gateways. At so light a load
much of the cost is idle work. So the ratio is given with it, and again without.

In the second, one gateway and one worker play the same games at full speed. Each batch is then split 16 ways, so this
shows the price of more shards than the load needs.

One shard is a plain Redis, and 16 are a Redis Cluster. Both clusters stay up, and play new games in turn.
"""

import asyncio
import statistics
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from benchmarks.figures import Figure
from benchmarks.harness import (
    CLOSED_LOOP,
    Options,
    by_role,
    cost,
    cpu_us_per_move,
    driver_limits,
    games,
    idle_cores,
    play_on,
    warm_cluster,
)
from turnkeep_lab.load.pace import Pace
from turnkeep_lab.load.report import Report
from turnkeep_lab.load.run import Plan
from turnkeep_lab.local_cluster.fleet import ClusterConfig

SHARDS = 16
PARTITIONS_PER_SHARD = 4
GAMES_PER_SHARD = 20
PACED = Plan(Pace(interval_s=0.8))
GAMES_AT_FULL_SPEED = 500
PLIES = 16
IDLE_S = 5
MAX_RATIO = 1.2


async def measure(options: Options) -> list[Figure]:
    shards, plies = options.scaled(SHARDS, least=2), options.scaled(PLIES, least=6)
    return [*await same_load_on_each(options, shards, plies), *await same_load_in_all(options, shards, plies)]


async def same_load_on_each(options: Options, shards: int, plies: int) -> list[Figure]:
    small, large = (ClusterConfig(n, n, n, partitions=n * PARTITIONS_PER_SHARD) for n in (1, shards))
    async with warm_cluster(small) as one, warm_cluster(large) as many:
        clusters = {1: one, shards: many}
        results = await options.alternate(
            {n: partial(play_on, cluster, games(n * GAMES_PER_SHARD, plies), PACED) for n, cluster in clusters.items()}
        )
        idle = await asyncio.gather(*(idle_cores(cluster, options.scaled(IDLE_S)) for cluster in clusters.values()))
    figures, busy = compared("the same load on each shard", results, MAX_RATIO), []
    # If the machine was full, the large cluster's batches were larger.
    figures[0] = replace(figures[0], notes=driver_limits(results[shards]))
    for (n, reports), cores in zip(results.items(), idle, strict=True):
        costs_us = [cpu_us_per_move(report) - 1e6 * cores / report["moves_per_s"] for report in reports]
        busy.append(Figure(f"  without idle work, on {n}", "µs a move", costs_us))
        figures += [Figure(f"  idle work for each shard, on {n}", "% of a core", [100 * cores / n]), busy[-1]]
    return [*figures, busy[1].over(busy[0], f"  without idle work, {shards} shards against 1", at_most=MAX_RATIO)]


async def same_load_in_all(options: Options, shards: int, plies: int) -> list[Figure]:
    scripts = games(options.scaled(GAMES_AT_FULL_SPEED), plies)
    async with warm_cluster() as one, warm_cluster(ClusterConfig(shards=shards)) as many:
        turns = {n: partial(play_on, cluster, scripts, CLOSED_LOOP) for n, cluster in {1: one, shards: many}.items()}
        return compared("the same load in all", await options.alternate(turns), None)


def compared(load: str, results: Mapping[int, list[Report]], max_ratio: float | None) -> list[Figure]:
    (_, on_one), (shards, on_many) = results.items()
    one, many = cost(f"{load}, on 1", on_one), cost(f"{load}, on {shards}", on_many)
    return [
        *(one, *by_role(on_one), many, *by_role(on_many)),
        many.over(one, f"  {shards} shards against 1", at_most=max_ratio),
        Figure("  the busiest shard against the mean", "x", [*map(imbalance, on_many)]),
    ]


def imbalance(report: Report) -> float:
    processes = report["cluster"]["processes"]
    spent_s: list[float] = [used["cpu_s"]["play"] for name, used in processes.items() if name.startswith("redis")]
    return max(spent_s) / statistics.mean(spent_s)
