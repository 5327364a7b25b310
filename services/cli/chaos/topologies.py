"""One Redis, a Sentinel set or a Redis Cluster, on loopback and quick to notice a failure."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import TypeVar

from turnkeep_services.cli.chaos.redis_cluster import RedisCluster
from turnkeep_services.cli.chaos.sentinel_set import SentinelSet
from turnkeep_services.cli.chaos.topology import SingleRedis, Topology
from turnkeep_services.cli.loopback.redis_node import Nursery

T = TypeVar("T", bound=Topology)

TOPOLOGIES: dict[str, type[Topology]] = {"single": SingleRedis, "sentinel": SentinelSet, "cluster": RedisCluster}


@contextlib.asynccontextmanager
async def started(
    kind: type[T], server: str, folder: Path, settings: Mapping[str, str] | None = None, *, proxied: bool = False
) -> AsyncIterator[T]:
    """If proxied, clients, replicas and sentinels reach each node through its proxy, so the loop must not block."""
    async with contextlib.AsyncExitStack() as stack:
        topology = kind()
        await topology.start(Nursery(stack, server, folder, settings or {}, proxied))
        await topology.until_whole()
        yield topology
