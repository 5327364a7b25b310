"""Runs gateways and workers as programs: the event loop, garbage collection, signals and sockets."""

import asyncio
import contextlib
import resource
import signal
import socket
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import uvloop

from turnkeep.process.failure import Failure, value_errors_as_failures
from turnkeep.process.logs import log
from turnkeep.process.memory import collector
from turnkeep.redis.durability import Durability
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment

T = TypeVar("T")

_BACKLOG = 4096
_OPEN_FILES = 1_048_576
# While a thread works, such as the compactor's, the event loop waits this long for the GIL after each system call.
_THREAD_SWITCH_S = 0.000_5


def run(main: Coroutine[Any, Any, T]) -> T:
    sys.setswitchinterval(_THREAD_SWITCH_S)
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        wanted = _OPEN_FILES if hard_limit == resource.RLIM_INFINITY else hard_limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard_limit))
    return uvloop.run(_with_collector(main))


async def _with_collector(main: Coroutine[Any, Any, T]) -> T:
    collecting = asyncio.create_task(collector.run())
    try:
        return await main
    finally:
        collecting.cancel()


def on_stop_signal(stop: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a closed terminal must not stop the server.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop)


def deployment_at(
    redis: str | Topology, prefix: str, partitions: int | None, durability: str | None = None
) -> Deployment:
    with value_errors_as_failures():
        topology = Topology.from_url(redis) if isinstance(redis, str) else redis
        return Deployment(
            topology, prefix, partitions, log.warning, Durability.parse(durability) if durability else None
        )


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket and its URL."""
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise Failure(f"Cannot listen on {host} port {port}: {cause}. Try another --port or --host.") from None
    return listener, f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"
