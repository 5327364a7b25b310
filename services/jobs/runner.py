"""One RQ worker, and the loop that feeds its queues.

RQ runs in a thread and keeps the books: queues, retries and failures. The work itself runs in the event loop,
where the store's links are. A job may run twice, and may die at any point.
"""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Protocol

from turnkeep.engine.failures import describe_failure
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.founding import settle_if_founded
from turnkeep.store.job_queues import Arguments, JobKind, JobQueues
from turnkeep.store.job_redis import Connect
from turnkeep.store.link import Link
from turnkeep_services.logs import RedisTrouble, log, whereabouts
from turnkeep_services.process import nap, process_id

_LOOK_EVERY_S = 1
_STOP_WAIT_S = 5


class JobFailed(Exception):
    """Its message goes into the log and into RQ's record of the failure, so it holds no secret."""


class Duty(Protocol):
    """A kind of job: when there is one to do, and how it is done."""

    kind: JobKind

    async def due(self, link: Link) -> Mapping[str, Arguments]:
        """The jobs that should exist now, each under a key of letters, digits and dashes."""

    async def perform(self, link: Link, arguments: Arguments) -> None: ...


class JobRunner:
    def __init__(self, connect: Connect, cluster: Cluster, duties: Sequence[Duty]) -> None:
        name = f"turnkeep-jobs-{process_id()}"
        self._cluster = cluster
        self._link, self._plain_link = cluster.link(f"{name}-work"), Link(cluster.endpoint, f"{name}-settings")
        self._duties = {duty.kind.name: duty for duty in duties}
        self._queues = JobQueues(connect, cluster.keys.prefix, [duty.kind for duty in duties], f"{name}-queues")
        self._stopping = threading.Event()
        self._alarm = asyncio.Event()

    def stop(self) -> None:
        """Makes `run` return. A job that is under way gets a few seconds, and is otherwise run again later."""
        self._stopping.set()
        self._alarm.set()

    async def run(self) -> None:
        worker = threading.Thread(target=self._work, args=(asyncio.get_running_loop(),), name="rq", daemon=True)
        worker.start()
        log.info("jobs started", kinds=list(self._duties))
        trouble = RedisTrouble("queueing jobs")
        try:
            while not self._stopping.is_set():
                if not worker.is_alive():
                    raise RuntimeError("the RQ worker's thread has died")
                try:
                    await self._queue_what_is_due()
                except Unavailable as error:
                    trouble.failed(error)
                else:
                    trouble.worked()
                await nap(self._alarm, _LOOK_EVERY_S)
            await asyncio.to_thread(worker.join, _STOP_WAIT_S)
        finally:
            self._stopping.set()
            for link in (self._link, self._plain_link):
                await link.close()
        log.info("jobs stopped")

    async def _queue_what_is_due(self) -> None:
        if not await settle_if_founded(self._plain_link, self._cluster):
            return
        await asyncio.to_thread(self._queues.release_retries)
        for duty in self._duties.values():
            for key, arguments in (await duty.due(self._link)).items():
                await asyncio.to_thread(self._queues.add, duty.kind, key, arguments)

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        trouble = RedisTrouble("taking jobs")
        while not self._stopping.is_set():
            try:
                self._queues.work(f"turnkeep-jobs-{process_id()}", partial(self._perform_in, loop), self._stopping)
            except Unavailable as error:
                trouble.failed(error)
            else:
                if not self._stopping.is_set():
                    log.warning("the RQ worker gave up, and starts again")
            self._stopping.wait(_LOOK_EVERY_S)

    def _perform_in(self, loop: asyncio.AbstractEventLoop, kind: str, arguments: Arguments) -> None:
        asyncio.run_coroutine_threadsafe(self._perform(kind, arguments), loop).result()

    async def _perform(self, kind: str, arguments: Arguments) -> None:
        try:
            duty = self._duties[kind]
            async with asyncio.timeout(duty.kind.timeout_s):
                if await settle_if_founded(self._plain_link, self._cluster):
                    await duty.perform(self._link, arguments)
        except Exception as error:
            fault = _cause(error)
            log.error("job failed", kind=kind, fault=fault, where=whereabouts(error))
            raise JobFailed(fault) from None


def _cause(error: Exception) -> str:
    if isinstance(error, Unavailable):
        return f"Redis failed: {error.cause}"
    return str(error) if isinstance(error, JobFailed) else describe_failure(error)
