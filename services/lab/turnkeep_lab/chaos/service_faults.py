"""Faults of gateways and workers. Each returns once the fault is healed."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence

from turnkeep_lab.chaos.system import FaultParams, System
from turnkeep_lab.local_cluster.fleet import Fleet, name_part
from turnkeep_lab.local_cluster.processes import Process, until
from turnkeep_lab.local_cluster.proxy import Proxy

ProcessFault = Callable[[System, Process, float], Awaitable[None]]
Inject = Callable[[System, FaultParams], Awaitable[None]]

_DELAY_S = 0.05
# By then a dead worker's last replies have arrived, and its leases are still far from expiring.
_REPLIES_IN_FLIGHT_S = 0.3
_COMMIT_TIMEOUT_S = 5
# How a move's log entry begins. A commit of only refusals, timers or credit would double no command, however late.
_LOGGED_MOVE = b'[0,"move",'


def on_worker(fault: ProcessFault) -> Inject:
    return lambda system, params: fault(system, params.pick(system.fleet.workers), params.duration_s)


def on_gateway(fault: ProcessFault) -> Inject:
    return lambda system, params: fault(system, params.pick(system.fleet.gateways), params.duration_s)


def lose_all(processes_of: Callable[[Fleet], Sequence[Process]]) -> Inject:
    return lambda system, params: _kill_all(system, processes_of(system.fleet), params.duration_s)


async def kill(system: System, process: Process, duration_s: float) -> None:
    await _kill_all(system, [process], duration_s)


async def drain(system: System, process: Process, duration_s: float) -> None:
    await process.drain()
    await asyncio.sleep(duration_s)
    await system.fleet.restart(process)


async def freeze(system: System, process: Process, duration_s: float) -> None:
    process.freeze()
    await asyncio.sleep(duration_s)
    process.thaw()
    await system.fleet.until_serving(process)


async def cut(system: System, process: Process, duration_s: float, *, silently: bool = False) -> None:
    fault = Proxy.black_hole if silently else Proxy.cut
    with system.on_every_proxy(lambda proxy: fault(proxy, name_part(process).encode())):
        await asyncio.sleep(duration_s)
    await system.fleet.until_serving(process)


async def delay(system: System, process: Process, duration_s: float) -> None:
    with system.on_every_proxy(lambda proxy: proxy.delay(_DELAY_S, name_part(process).encode())):
        await asyncio.sleep(duration_s)


async def hold_commit(system: System, worker: Process, duration_s: float) -> None:
    """Holds a commit in the proxy, so that it reaches Redis after other workers have taken over its matches."""
    name = name_part(worker).encode()
    with system.on_every_proxy(lambda proxy: proxy.hold(name, trigger=_LOGGED_MOVE)):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_COMMIT_TIMEOUT_S):
                await until(lambda: any(proxy.is_triggered for proxy in system.proxies), "a commit", every_s=0.01)
        partitions = await system.fleet.partitions_of(worker)
        with system.on_every_proxy(lambda proxy: proxy.hold(name)):
            await _time_until_moving(system, partitions)
            # An ack in the partition may be another match's. The commit is late only once its own move is stored.
            await system.workload.until_recovered()
            await asyncio.sleep(duration_s)
    await system.fleet.until_serving(worker)


async def kill_and_time_takeover(system: System, worker: Process, duration_s: float) -> None:
    partitions = await system.fleet.partitions_of(worker)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(kill(system, worker, duration_s))
        system.takeovers_ms.extend(await _time_until_moving(system, partitions))


async def _kill_all(system: System, processes: Sequence[Process], duration_s: float) -> None:
    for process in processes:
        process.kill()
    await asyncio.sleep(duration_s)
    await system.fleet.restart(*processes)


async def _time_until_moving(system: System, partitions: list[int]) -> list[int]:
    """For each partition in which a command waits, the milliseconds from now until a player there gets an ack."""
    history, stopped_s = system.history, time.monotonic()
    await asyncio.sleep(_REPLIES_IN_FLIGHT_S)
    last_acks_s = {number: history.last_ack_s[number] for number in partitions if history.unanswered[number]}
    times_ms = []

    def are_moving() -> bool:
        for number in [number for number, last_s in last_acks_s.items() if history.last_ack_s[number] > last_s]:
            times_ms.append(round((history.last_ack_s[number] - stopped_s) * 1000))
            del last_acks_s[number]
        return not last_acks_s

    await until(are_moving, "a worker's partitions to be taken over", every_s=0.01)
    return times_ms
