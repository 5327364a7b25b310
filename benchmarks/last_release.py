"""A gateway and a worker of the last release, taken from git history and run with the libraries installed here."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import redis_server
from turnkeep.hosting.children import clean_environment
from turnkeep.process.failure import Failure
from turnkeep_lab.local_cluster.cluster import LocalCluster
from turnkeep_lab.local_cluster.fleet import NO_RATE_LIMITS
from turnkeep_lab.local_cluster.processes import HOST, Process, reserved_port, until
from turnkeep_lab.local_cluster.redis_node import NodeFactory

COMMIT = "db5e3b61976375f044a02321a1171b18b821f7be"
# Where that release keeps each package.
_PACKAGES = {"turnkeep": "core", "turnkeep_services": "services", "turnkeep_js": "clients/js"}
_PROGRAM = (sys.executable, "-P", "-c", "from turnkeep_services.__main__ import main; main()")


def unpack(folder: Path) -> None:
    command = ["git", "archive", COMMIT, *_PACKAGES.values()]
    try:
        archive = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise Failure(f"git's history here lacks the commit {COMMIT}") from None
    subprocess.run(["tar", "-xm"], cwd=folder, input=archive, check=True)
    for package, path in _PACKAGES.items():
        (folder / path).rename(folder / package)


@contextlib.contextmanager
def packages() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        unpack(Path(folder))
        yield Path(folder)


@contextlib.asynccontextmanager
async def cluster(packages: Path) -> AsyncIterator[LocalCluster]:
    """Under `--durability commit`, on a Redis with the settings that `local_cluster` uses for it."""
    environment = clean_environment() | {"PYTHONPATH": str(packages), "PYTHONDONTWRITEBYTECODE": ""}
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = await NodeFactory(stack, redis_server(), folder, {"appendfsync": "everysec"}).data_node("redis-1")
        port = stack.enter_context(reserved_port())

        def start(role: str, *flags: str) -> Process:
            command = [*_PROGRAM, role, "--redis", f"redis://{HOST}:{redis.port}", "--durability", "commit", *flags]
            return stack.enter_context(Process(f"{role}-1", command, folder / f"{role}.log", environment))

        processes = [start("gateway", *NO_RATE_LIMITS, "--host", HOST, "--port", str(port)), start("worker"), redis]
        url, http = f"http://{HOST}:{port}", await stack.enter_async_context(httpx.AsyncClient(trust_env=False))

        async def is_ready() -> bool:
            for process in processes:
                process.require_healthy()
            with contextlib.suppress(httpx.TransportError):
                return (await http.get(f"{url}/readyz")).is_success
            return False

        await until(is_ready, "the last release to serve", every_s=0.1)
        yield LocalCluster([url], "", {process.name: psutil.Process(process.pid) for process in processes}, [redis])
