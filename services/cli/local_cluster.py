"""A throw-away cluster of real processes on loopback."""

import contextlib
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from turnkeep_services.cli.children import TURNKEEP, child, own_environment
from turnkeep_services.cli.failure import Failure
from turnkeep_services.cli.private_redis import find_server, private_redis

_READY_WAIT_S = 30


@dataclass(frozen=True)
class LocalCluster:
    url: str
    server_key: str
    pids: dict[str, int]

    def cpu_s(self) -> dict[str, float]:
        """CPU time so far, by role. Redis rewrites its append-only file in children, so they count."""
        return {role: sum(psutil.Process(pid).cpu_times()[:4]) for role, pid in self.pids.items()}


@contextlib.contextmanager
def local_cluster(game_files: Sequence[Path] = ()) -> Iterator[LocalCluster]:
    """Redis, a gateway and a worker; or `turnkeep up` in try-out mode where no Redis is installed."""
    environment = own_environment()
    server_key = environment["TURNKEEP_SERVER_KEY"] = secrets.token_urlsafe(24)
    games = [part for path in game_files for part in ("--game", str(path))]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnkeep-")))
        log = stack.enter_context((folder / "log").open("wb"))

        def start(*arguments: str) -> "subprocess.Popen[bytes]":
            command = [*TURNKEEP, *arguments, *games]
            return stack.enter_context(child(command, env=environment, stdout=subprocess.PIPE, stderr=log))

        serving = ("--port", "0", "--rate-limits", "off")
        if server := find_server():
            redis = stack.enter_context(private_redis(server, folder))
            worker = start("worker", "--redis", redis.url)
            front = start("gateway", "--redis", redis.url, *serving)
            pids = {"gateway": front.pid, "worker": worker.pid, "redis": redis.process.pid}
        else:
            front = start("up", *serving)
            pids = {"try_out_mode": front.pid}
        found = re.search(r"http://\S+", front.stdout.readline().decode() if front.stdout else "")
        if found is None or not _becomes_ready(found[0]):
            raise Failure(f"The cluster did not start:\n{(folder / 'log').read_text(errors='replace')}")
        yield LocalCluster(found[0], server_key, pids)


def _becomes_ready(url: str) -> bool:
    deadline_s = time.monotonic() + _READY_WAIT_S
    with httpx.Client(trust_env=False) as http:
        while time.monotonic() < deadline_s:
            with contextlib.suppress(httpx.TransportError):
                if http.get(f"{url}/readyz").is_success:
                    return True
            time.sleep(0.05)
    return False
