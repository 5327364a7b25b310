"""The job that moves history from Redis to the archive. To move another kind, add an ArchivingStep to STEPS."""

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from turnkeep.admin.ladder_archive import archive_ladder, ladders_to_archive
from turnkeep.jobs.queues import Arguments, JobKind, JobQueue
from turnkeep.jobs.reports import report_archiving
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import archive_batch, partitions_to_archive
from turnkeep.matches.forgetting import forget_batch, partitions_to_forget_in
from turnkeep.process.logs import log
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import is_sealed
from turnkeep.tournaments.archived import tournaments_to_archive
from turnkeep.tournaments.forgetting import move_tournament
from turnkeep_workers.jobs.failures import JobFailed
from turnkeep_workers.jobs.rq_executor import JobHandler

# A job stops after this long, so that others get their turn. What is left falls due again.
_TIME_SLICE_S = 2


class ArchivingStep(NamedTuple):
    """Both functions take, last, the time before which things are old enough for the archive."""

    # Letters and dashes. It is stored in jobs.
    name: str
    # Called each second. Returns the units that have work, such as ladders. Each gets a job.
    due: Callable[[RedisRouter, Deployment, int], Awaitable[list[str]]]
    # Moves a bounded batch of a unit, and returns its size. It may run twice at once, and may die at any point.
    move: Callable[[RedisRouter, Deployment, Archive, str, int], Awaitable[int]]


STEPS: tuple[ArchivingStep, ...] = (
    ArchivingStep("lists", partitions_to_forget_in, forget_batch),
    ArchivingStep("results", ladders_to_archive, archive_ladder),
    ArchivingStep("tournaments", tournaments_to_archive, move_tournament),
)


class Archiving(JobHandler):
    def __init__(self, deployment: Deployment, archive: Archive | None, after_s: int) -> None:
        super().__init__(deployment, JobKind("archive", timeout_s=90, retry_after_s=(1, 10, 60, 300)))
        self._archive = archive
        self._after_ms = after_s * 1000

    async def enqueue_due(self, queue: JobQueue) -> None:
        if self._archive is None:
            return
        await report_archiving(self.router, self.deployment)
        for partition in await partitions_to_archive(self.router, self.deployment, self._before_ms()):
            await queue.add(str(partition.number), {"partition": partition.number})
        for step in STEPS:
            for unit in await step.due(self.router, self.deployment, self._before_ms()):
                await queue.add(f"{step.name}-{unit.encode().hex()}", {"step": step.name, "unit": unit})

    async def perform(self, arguments: Arguments) -> None:
        if (archive := self._archive) is None:
            raise JobFailed("This process was started without --archive.")
        until_s = time.monotonic() + _TIME_SLICE_S
        try:
            while moved := await self._move(archive, arguments):
                log.info(f"{arguments.get('step', 'matches')} archived", **arguments, count=moved)
                if time.monotonic() > until_s:
                    return
        except Unavailable as error:
            # While a cluster grows, some partition is nearly always sealed. A job that used up its retries on that
            # would be held back for an hour, whereas one that ends is queued again.
            if not is_sealed(error):
                raise

    async def _move(self, archive: Archive, arguments: Arguments) -> int:
        # Release 0.1 shares these jobs, so they name no step.
        if "partition" in arguments:
            partition = next(
                (each for each in self.deployment.partitions if each.number == arguments["partition"]), None
            )
            if partition is None:
                # This runner has yet to hear of a split. The job is queued again while there is work.
                return 0
            return await archive_batch(self.router, self.deployment, archive, partition, self._before_ms())
        step = next(step for step in STEPS if step.name == arguments["step"])
        return await step.move(self.router, self.deployment, archive, arguments["unit"], self._before_ms())

    def _before_ms(self) -> int:
        return self.deployment.now_ms() - self._after_ms
