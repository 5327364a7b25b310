"""What a cluster with no players asks of Redis each second, by its numbers of partitions and gateways.

It has one worker and one Redis. Commands include those that scripts run, and writes are the changes that Redis counts.
"""

import asyncio
import time

import redis

from benchmarks.figures import Figure
from benchmarks.harness import Options
from turnkeep_lab.local_cluster.cluster import local_cluster
from turnkeep_lab.local_cluster.fleet import NO_RATE_LIMITS, ClusterConfig
from turnkeep_lab.local_cluster.processes import HOST

PARTITIONS = (16, 256)
GATEWAYS = (1, 4)
SETTLE_S = 1
COUNT_S = 6
# With many partitions, four gateways may cost this many times the scripts of one.
ALLOWED_RATIO = 1.2


async def measure(options: Options) -> list[Figure]:
    figures, scripts = [], {}
    for partitions in PARTITIONS:
        for gateways in GATEWAYS:
            rates = await per_second(partitions, gateways, options.scaled(COUNT_S, least=3))
            name = f"{partitions} partitions, {gateways} gateway{'s' * (gateways > 1)}"
            figures += [Figure(f"{name}: {what}", "a second", [rate]) for what, rate in rates.items()]
            scripts[gateways] = rates["scripts"]
    ratio = scripts[GATEWAYS[-1]] / scripts[GATEWAYS[0]]
    name = f"{PARTITIONS[-1]} partitions: scripts of {GATEWAYS[-1]} gateways against {GATEWAYS[0]}"
    return [*figures, Figure(name, "x", [ratio], at_most=ALLOWED_RATIO)]


async def per_second(partitions: int, gateways: int, seconds: int) -> dict[str, float]:
    flags = ("--partitions", str(partitions))
    config = ClusterConfig(gateways, gateway_flags=(*NO_RATE_LIMITS, *flags), worker_flags=flags)
    async with local_cluster(config) as cluster:
        await asyncio.sleep(SETTLE_S)
        with redis.Redis(HOST, cluster.shards[0].port) as client:
            before, began_s = totals(client), time.monotonic()
            await asyncio.sleep(seconds)
            after, spent_s = totals(client), time.monotonic() - began_s
    return {what: round((after[what] - before[what]) / spent_s) for what in after}


def totals(client: redis.Redis) -> dict[str, int]:
    info = client.info("all")
    return {
        "scripts": info["cmdstat_evalsha"]["calls"],
        "commands": info["total_commands_processed"],
        "writes": info["rdb_changes_since_last_save"],
    }
