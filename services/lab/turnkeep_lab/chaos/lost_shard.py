"""The loss of a whole shard of Redis Cluster, and the check that the others go on."""

import asyncio
from typing import cast

import httpx

from turnkeep.client.http import tls_context
from turnkeep.redis import Unavailable
from turnkeep_lab.chaos.history import now_ms
from turnkeep_lab.chaos.redis_cluster import RedisCluster
from turnkeep_lab.chaos.system import FaultParams, System
from turnkeep_lab.local_cluster.redis_node import Node

# Every clock stands still at first, until the gateways know which players are locked out.
_CLOCKS_START_WITHIN_S = 10
_RUNNING_WITHIN_MS = 1000
_POLL_S = 0.2


async def lose_shard(system: System, params: FaultParams) -> None:
    """A gateway is killed too, so that some players must reconnect without their token's shard."""
    redis, fleet = cast(RedisCluster, system.redis), system.fleet
    master = params.pick(await redis.masters())
    owners = {
        partition.key("pulse"): await redis.master_of(partition.slot) for partition in fleet.deployment.partitions
    }
    pulses = {key: owner for key, owner in owners.items() if owner is not master}
    nodes = [*await redis.replicas_of(master), master]
    for node in nodes:
        node.freeze()
    try:
        async with asyncio.timeout(_CLOCKS_START_WITHIN_S):
            await _until_clocks_run(pulses, are_running=False)
            await _until_clocks_run(pulses, are_running=True)
    except TimeoutError:
        system.history.violations.add("failed", f"without {master.name}, clocks stood still on the other shards")
    for url in fleet.urls:
        if not await _is_ready(url):
            system.history.violations.add("failed", f"without {master.name}, {url}/readyz failed")
    gateway = params.pick(fleet.gateways)
    gateway.kill()
    await asyncio.sleep(params.duration_s)
    for node in nodes:
        node.thaw()
    await fleet.restart(gateway)


async def _until_clocks_run(pulses: dict[str, Node], *, are_running: bool) -> None:
    while True:
        try:
            served_ms = [int(await owner.call("HGET", key, "gateway_ms") or 0) for key, owner in pulses.items()]
        except Unavailable:
            served_ms = [0]
        if (min(served_ms) > now_ms() - _RUNNING_WITHIN_MS) == are_running:
            return
        await asyncio.sleep(_POLL_S)


async def _is_ready(url: str) -> bool:
    try:
        async with httpx.AsyncClient(verify=tls_context(), trust_env=False) as http:
            return (await http.get(f"{url}/readyz")).is_success
    except httpx.TransportError:
        return False
