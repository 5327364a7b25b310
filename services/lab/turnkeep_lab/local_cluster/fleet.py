"""Gateways and workers on one Redis, each of which can be stopped and restarted."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from turnkeep.admin.cluster_stats import ClusterStats, read_cluster_stats
from turnkeep.client.http import tls_context
from turnkeep.hosting import serving
from turnkeep.hosting.children import TURNKEEP, clean_environment
from turnkeep.hosting.connecting import connected
from turnkeep.redis import RedisRouter
from turnkeep.redis.keys import DEFAULT_PREFIX
from turnkeep.runtime.deployment import Deployment
from turnkeep_lab.local_cluster.processes import HOST, Process, reserved_port, until

NO_RATE_LIMITS = ("--rate-limits", "off")


@dataclass(frozen=True)
class ClusterConfig:
    gateways: int = 1
    workers: int = 1
    shards: int = 1
    durability: str | None = None
    game_files: Sequence[Path] = ()
    gateway_flags: Sequence[str] = NO_RATE_LIMITS
    worker_flags: Sequence[str] = ()
    partitions: int | None = None


def name_part(process: Process) -> str:
    """A string that is part of its id and of its Redis connections' names."""
    return f"-{process.pid}-"


@dataclass(frozen=True)
class Fleet:
    redis_url: str
    deployment: Deployment
    router: RedisRouter
    workers: list[Process] = field(default_factory=list)
    gateways: list[Process] = field(default_factory=list)
    # In the order of `gateways`, which keep their ports across restarts.
    urls: list[str] = field(default_factory=list)

    @classmethod
    @contextlib.asynccontextmanager
    async def started(
        cls, redis_url: str, folder: Path, config: ClusterConfig, variables: Mapping[str, str] | None = None
    ) -> AsyncIterator["Fleet"]:
        shared_flags = ["--redis", redis_url, *(part for path in config.game_files for part in ("--game", str(path)))]
        shared_flags += ["--durability", config.durability] if config.durability else []
        shared_flags += ["--partitions", str(config.partitions)] if config.partitions else []
        environment = {**clean_environment(), **(variables or {})}

        def start(role: str, number: int, *flags: str) -> Process:
            name, command = f"{role}-{number}", [*TURNKEEP, role, *shared_flags, *flags]
            return stack.enter_context(Process(name, command, folder / f"{name}.log", environment))

        async with contextlib.AsyncExitStack() as stack:
            deployment = serving.deployment_at(redis_url, DEFAULT_PREFIX, None)
            fleet = cls(redis_url, deployment, await stack.enter_async_context(connected(deployment, "fleet")))
            for number in range(1, config.workers + 1):
                fleet.workers.append(start("worker", number, *config.worker_flags))
            for number in range(1, config.gateways + 1):
                port = str(stack.enter_context(reserved_port()))
                fleet.gateways.append(start("gateway", number, *config.gateway_flags, "--host", HOST, "--port", port))
                fleet.urls.append(f"http://{HOST}:{port}")
            await fleet.until_healthy()
            await deployment.refresh_settings(fleet.router)
            yield fleet

    @property
    def processes(self) -> list[Process]:
        return [*self.gateways, *self.workers]

    async def stats(self) -> ClusterStats:
        async def read() -> ClusterStats | None:
            for process in self.processes:
                process.require_healthy()
            return await read_cluster_stats(self.router, self.deployment.keys)

        stats: ClusterStats = await until(read, "the cluster stats")
        return stats

    async def partitions_of(self, worker: Process) -> list[int]:
        partitions = (await self.stats()).partitions
        return [partition.number for partition in partitions if name_part(worker) in (partition.owner or "")]

    async def restart(self, *processes: Process) -> None:
        for process in processes:
            process.start()
        for process in processes:
            await self.until_serving(process)

    async def until_serving(self, process: Process) -> None:
        is_serving = self._is_ready if process in self.gateways else self.partitions_of
        await until(lambda: is_serving(process), f"{process.name} to serve", every_s=0.1)

    async def _is_ready(self, gateway: Process) -> bool:
        gateway.require_healthy()
        with contextlib.suppress(httpx.TransportError):
            async with httpx.AsyncClient(verify=tls_context(), trust_env=False) as http:
                return (await http.get(f"{self.urls[self.gateways.index(gateway)]}/readyz")).is_success
        return False

    async def until_healthy(self) -> None:
        """Waits until every gateway is ready, and the workers share the partitions evenly."""

        async def is_shared() -> bool:
            shares = Counter(partition.owner for partition in (await self.stats()).partitions)
            is_even = max(shares.values()) - min(shares.values()) <= 1
            return is_even and None not in shares and len(shares) == len(self.workers)

        await until(is_shared, "the workers to share the partitions", every_s=0.1)
        for gateway in self.gateways:
            await self.until_serving(gateway)

    async def until_outboxes_empty(self) -> None:
        async def are_outboxes_empty() -> bool:
            return not any(partition.outbox_wait_ms for partition in (await self.stats()).partitions)

        await until(are_outboxes_empty, "the outboxes to empty")
