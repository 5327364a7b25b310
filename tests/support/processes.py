"""Real Redis and real Turnkeep processes on loopback. Each is ended by its own handle."""

import asyncio
import contextlib
import inspect
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import psutil
import pytest
import redis

from tests.support.forked import Forked
from turnkeep.client.http import tls_context
from turnkeep.hosting.private_redis import find_server
from turnkeep.redis import Keys
from turnkeep.redis.keys import partition_number
from turnkeep_lab.local_cluster.processes import reserved_port

ROOT = Path(__file__).parents[2]
TURNKEEP = [sys.executable, "-m", "turnkeep_cli"]
GAME_FILES = [
    ROOT / "examples/tictactoe.py",
    ROOT / "tests/support/trial_game.py",
    ROOT / "tests/support/studio_game.py",
]
SERVER_KEY = "a server key for tests"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("TURNKEEP_")}
PATIENCE_S = 30

_reserved_ports = contextlib.ExitStack()


def needs(program, name):
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return program


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


async def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while True:
        result = condition()
        if result := await result if inspect.isawaitable(result) else result:
            return result
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.02)


def free_port():
    """It stays reserved for the whole run, or another test could be given it before its server listens."""
    return _reserved_ports.enter_context(reserved_port())


def game_flags(*more):
    return [part for path in (*GAME_FILES, *more) for part in ("--game", path)]


def turnkeep(*arguments):
    """Runs a command to its end."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as errors:
        forked = Forked(arguments, out, errors, ENVIRONMENT, Path.cwd())
        try:
            return subprocess.CompletedProcess(arguments, forked.wait(), out.read(), errors.read())
        finally:
            forked.kill()


class Process:
    launch = subprocess.Popen

    def __init__(self, command, log_path, **popen):
        self.log_path = log_path
        with log_path.open("wb") as log:
            self.popen = self.launch(
                command, stdout=log, stderr=log, **{"env": ENVIRONMENT, "cwd": log_path.parent, **popen}
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def url(self):
        def announced():
            assert self.popen.poll() is None, self.log
            return re.search(r"http://127\.0\.0\.1:\d+(?=\s)", self.log)

        return wait_for(announced, "a URL")[0]

    @property
    def metrics_url(self):
        return wait_for(lambda: re.search(r"metrics are at (\S+) ", self.log), "a URL for metrics")[1]

    def metrics(self):
        return httpx.get(f"{self.metrics_url}/metrics", verify=tls_context(), trust_env=False).raise_for_status().text

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(PATIENCE_S)

    def freeze(self):
        self.popen.send_signal(signal.SIGSTOP)
        wait_for(lambda: psutil.Process(self.popen.pid).status() == psutil.STATUS_STOPPED, "it to freeze")

    def thaw(self):
        self.popen.send_signal(signal.SIGCONT)


class Service(Process):
    """Its command is the arguments of `turnkeep`."""

    launch = Forked


class RedisServer:
    def __init__(self, folder, *settings):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.settings = settings
        self.client = redis.Redis.from_url(self.url, decode_responses=True, protocol=2)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder, "--appendonly", "yes"]
        flags += ["--save", "", "--appendfsync", "always", "--maxmemory", "4gb", *self.settings]
        self.process = Process([needs(find_server(), "redis-server"), *flags], self.folder / "redis.log")
        wait_for(self._answers, "Redis")

    def follow(self, master):
        """Becomes its replica."""
        master.client.config_set("repl-diskless-sync-delay", 0)
        self.client.replicaof("127.0.0.1", master.port)
        self.catch_up_with(master)

    def catch_up_with(self, master):
        wait_for(lambda: master.client.pipeline(transaction=False).set("mark", "").wait(1, 100).execute()[1], "a sync")

    def _answers(self):
        assert self.process.popen.poll() is None, self.process.log
        with contextlib.suppress(redis.ConnectionError):
            return self.client.ping()


class LocalDeployment:
    def __init__(self, redis_server, folder, partitions=16, flags=()):
        self.flags = flags
        self.redis = redis_server.client
        self.redis_url = redis_server.url
        self.folder = folder
        self.keys = Keys(f"test-{secrets.token_hex(4)}")
        self.partitions = self.keys.partitions(partitions)
        self.gateways, self.workers = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.gateways + self.workers:
            process.kill()
        for process in self.gateways + self.workers:
            assert "Traceback" not in process.log
            assert "request failed" not in process.log

    @property
    def urls(self):
        return [gateway.url for gateway in self.gateways if gateway.popen.poll() is None]

    @property
    def place(self):
        """The flags that point a command at it."""
        return "--redis", self.redis_url, "--prefix", self.keys.prefix

    def start(self, gateways=1, workers=1):
        for _ in range(gateways):
            self.add_gateway()
        for _ in range(workers):
            self.add_worker()
        self.wait_until_ready()
        return self

    def add_gateway(self, *flags, port=0, rate_limits="off"):
        self.gateways.append(
            self._run(
                "gateway",
                "--port",
                str(port),
                "--metrics-port",
                "0",
                "--rate-limits",
                rate_limits,
                "--server-key",
                SERVER_KEY,
                "--secret",
                "for tests",
                *flags,
            )
        )
        return self.gateways[-1]

    def add_worker(self, *flags):
        self.workers.append(self._run("worker", *flags))
        return self.workers[-1]

    def wait_until_ready(self):
        wait_for(self.is_balanced, "the partitions to be shared")
        for url in self.urls:
            with httpx.Client(base_url=url, verify=tls_context(), trust_env=False) as http:
                wait_for(lambda: http.get("/readyz").is_success, "a ready gateway")

    def is_balanced(self):
        owned = Counter(self.owner_of_partition(partition) for partition in self.partitions)
        live = {worker for worker in self.workers if worker.popen.poll() is None}
        return set(owned) == live and max(owned.values()) - min(owned.values()) <= 1

    def owner_of_partition(self, partition):
        token = self.redis.get(partition.key("lease")) or ""
        return next((each for each in self.workers if re.search(rf"-{each.popen.pid}-\w+ ", token)), None)

    def partition_of(self, match_id):
        return self.partitions[partition_number(match_id, len(self.partitions))]

    def owner_of(self, match_id):
        return self.owner_of_partition(self.partition_of(match_id))

    def key(self, kind, match_id):
        return self.partition_of(match_id).key(f"{kind}:{match_id}")

    @contextlib.contextmanager
    def planted_ratings(self, ladder, ratings):
        """They are removed again, since no result accounts for them."""
        standings = self.keys.ladder(ladder).key("standings")
        self.redis.hset(standings, mapping={player: f'{{"rating":{rating}}}' for player, rating in ratings.items()})
        yield
        self.redis.hdel(standings, *ratings)

    def operate(self, *arguments):
        """Runs one of the operator's commands."""
        return turnkeep(*arguments, *self.place)

    def _run(self, role, *flags):
        shared = [*self.place, "--partitions", str(len(self.partitions))]
        log_path = self.folder / f"{role}-{len(self.gateways) + len(self.workers)}.log"
        return Service([role, *shared, *game_flags(), *self.flags, *flags], log_path)


def copy_packages(folder):
    """For a test that runs an edited Turnkeep, with this folder as its PYTHONPATH."""
    for package in (ROOT / "core/turnkeep", ROOT / "clients/turnkeep_js", *ROOT.glob("services/*/turnkeep_*")):
        # With the bytecode, which stays valid for each file that is not edited, since the copy keeps its time.
        shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("node_modules"))
