"""A throw-away cluster of real processes on loopback, and what each of them uses."""

import asyncio
import contextlib
import re
import secrets
import subprocess
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from turnkeep.store.census import take_census
from turnkeep.store.keys import SLOTS
from turnkeep_services.cli import serving
from turnkeep_services.cli.chaos.processes import HOST, until
from turnkeep_services.cli.chaos.redis_node import Node, Nursery
from turnkeep_services.cli.children import TURNKEEP, child, own_environment
from turnkeep_services.cli.failure import Failure
from turnkeep_services.cli.inspection import linked
from turnkeep_services.cli.options import DEFAULT_PREFIX
from turnkeep_services.cli.private_redis import find_server


@dataclass(frozen=True)
class Shape:
    gateways: int = 1
    workers: int = 1
    shards: int = 1


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    rss_bytes: int


@dataclass(frozen=True)
class LocalCluster:
    urls: list[str]
    server_key: str
    # By names such as gateway-1.
    processes: dict[str, psutil.Process]
    shards: list[Node]

    def usage(self) -> dict[str, Usage]:
        try:
            return {name: Usage(_cpu_s(each), each.memory_info().rss) for name, each in self.processes.items()}
        except psutil.NoSuchProcess as error:
            raise Failure(f"Process {error.pid} of the cluster has ended by itself.") from None


def _cpu_s(process: psutil.Process) -> float:
    """Redis rewrites its append-only file in a child, which counts once it has ended."""
    return float(sum(process.cpu_times()[:4]))


@contextlib.asynccontextmanager
async def local_cluster(
    shape: Shape, game_files: Sequence[Path] = (), worker_flags: Sequence[str] = ()
) -> AsyncIterator[LocalCluster]:
    """Where no Redis is installed, it is `turnkeep up` in try-out mode."""
    environment = own_environment()
    server_key = environment["TURNKEEP_SERVER_KEY"] = secrets.token_urlsafe(24)
    games = [part for path in game_files for part in ("--game", str(path))]
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnkeep-")))
        log = stack.enter_context((folder / "log").open("wb"))

        def start(count: int, role: str, *flags: str) -> "dict[str, subprocess.Popen[bytes]]":
            command = [*TURNKEEP, role, *flags, *games]
            children = (child(command, env=environment, stdout=subprocess.PIPE, stderr=log) for _ in range(count))
            return {f"{role}-{number}": stack.enter_context(each) for number, each in enumerate(children, 1)}

        listening = ("--port", "0", "--rate-limits", "off")
        if server := find_server():
            nursery = Nursery(stack, server, folder, {"appendfsync": "everysec"})
            shards = await _start_shards(nursery, shape.shards)
            scheme = "redis+cluster" if shape.shards > 1 else "redis"
            redis_url = f"{scheme}://{','.join(f'{HOST}:{shard.port}' for shard in shards)}"
            workers = start(shape.workers, "worker", "--redis", redis_url, *worker_flags)
            fronts = start(shape.gateways, "gateway", "--redis", redis_url, *listening)
        elif shape == Shape():
            shards, workers, fronts = [], {}, start(1, "up", "--data-dir", str(folder), *listening)
        else:
            raise Failure("Several gateways, workers or shards need redis-server or valkey-server on PATH.")
        try:
            urls = [await _until_ready(front) for front in fronts.values()]
            if workers:
                await _until_shared(redis_url, len(workers))
        except Failure as failure:
            raise Failure(f"{failure} The cluster's log:\n{(folder / 'log').read_text(errors='replace')}") from None
        pids = {name: each.pid for name, each in (fronts | workers).items()} | {each.name: each.pid for each in shards}
        yield LocalCluster(urls, server_key, {name: psutil.Process(pid) for name, pid in pids.items()}, shards)


async def _start_shards(nursery: Nursery, count: int) -> list[Node]:
    """One plain Redis, or a Redis Cluster of masters with equal shares of the slots."""
    if count == 1:
        node = await nursery.data_node("redis-1")
        await node.until_up()
        return [node]
    nodes: dict[Node, int] = {}
    for number in range(count):
        bus_port = nursery.port()
        node = await nursery.data_node(f"redis-{number + 1}", "cluster-enabled yes", f"cluster-port {bus_port}")
        await node.until_up()
        await node.call("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        await node.call("CLUSTER", "ADDSLOTSRANGE", SLOTS * number // count, SLOTS * (number + 1) // count - 1)
        for other, other_bus_port in nodes.items():
            await node.call("CLUSTER", "MEET", HOST, other.port, other_bus_port)
        nodes[node] = bus_port

    async def have_met() -> bool:
        return all([(await node.fields("CLUSTER", "INFO"))["cluster_state"] == "ok" for node in nodes])

    await until(have_met, "the shards to meet")
    return list(nodes)


async def _until_ready(front: "subprocess.Popen[bytes]") -> str:
    assert front.stdout
    found = re.search(r"http://\S+", (await asyncio.to_thread(front.stdout.readline)).decode())
    if found is None:
        raise Failure("A gateway did not start.")
    async with httpx.AsyncClient(trust_env=False) as http:

        async def is_ready() -> bool:
            with contextlib.suppress(httpx.TransportError):
                return (await http.get(f"{found[0]}/readyz")).is_success
            return False

        await until(is_ready, "a gateway to be ready")
    return found[0]


async def _until_shared(redis_url: str, workers: int) -> None:
    """Otherwise partitions would change hands during the run."""
    cluster = serving.cluster_at(redis_url, DEFAULT_PREFIX, None)
    async with linked(cluster, "load") as link:

        async def is_shared() -> bool:
            census = await take_census(link, cluster.keys)
            shares = Counter(partition.owner for partition in census.partitions) if census else Counter([None])
            return None not in shares and len(shares) == workers and max(shares.values()) - min(shares.values()) <= 1

        await until(is_shared, "the workers to share the partitions")
