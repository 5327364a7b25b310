"""The job that moves a partition's compacted matches to the archive."""

import time

from turnkeep.archive.archive import Archive, ArchiveTrouble
from turnkeep.store import shelf
from turnkeep.store.cluster import Cluster
from turnkeep.store.job_queues import Arguments, JobKind
from turnkeep.store.link import Link
from turnkeep_services.jobs.duty import Duty, JobFailed, JobQueue
from turnkeep_services.logs import log

# Then other jobs get their turn, and what is left is due again.
_TURN_S = 2


class Archiving(Duty):
    kind = JobKind("archive", timeout_s=90, retry_after_s=(1, 10, 60, 300))

    def __init__(self, cluster: Cluster, archive: Archive | None, after_s: int) -> None:
        self._cluster = cluster
        self._archive = archive
        self._after_ms = after_s * 1000

    async def feed(self, link: Link, queue: JobQueue) -> None:
        if self._archive is not None:
            due = await shelf.partitions_to_archive(link, self._cluster, self._ended_before_ms())
            await queue.add({str(partition.number): {"partition": partition.number} for partition in due})

    async def perform(self, link: Link, arguments: Arguments) -> None:
        if (archive := self._archive) is None:
            raise JobFailed("This process was started without --archive.")
        partition, until_s = self._cluster.partitions[arguments["partition"]], time.monotonic() + _TURN_S
        try:
            while moved := await shelf.archive_some(link, self._cluster, archive, partition, self._ended_before_ms()):
                log.info("matches archived", partition=partition.number, count=moved)
                if time.monotonic() > until_s:
                    return
        except ArchiveTrouble as trouble:
            raise JobFailed(trouble.cause) from None

    def _ended_before_ms(self) -> int:
        return self._cluster.now_ms() - self._after_ms
