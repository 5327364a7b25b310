"""The jobs that `turnkeep jobs` and `turnkeep up` run."""

from turnkeep.archive.archive import Archive, ArchiveTrouble
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.job_redis import Connect, jobs_at
from turnkeep.store.link import Link
from turnkeep.store.shelf import WrongArchive, check_shelf
from turnkeep_services.cli.failure import Failure
from turnkeep_services.jobs.archiving import Archiving
from turnkeep_services.jobs.runner import JobRunner
from turnkeep_services.logs import RedisTrouble, log


def job_runner(cluster: Cluster, queues: Connect, archive: Archive | None, archive_after_s: int) -> JobRunner:
    return JobRunner(queues, cluster, [Archiving(cluster, archive, archive_after_s)])


def queues_at(url: str) -> Connect:
    try:
        return jobs_at(url)
    except ValueError as error:
        raise Failure(f"{str(error)[:1].upper()}{str(error)[1:]}.") from None


async def check_archive(link: Link, cluster: Cluster, archive: Archive | None) -> None:
    """Says now what would otherwise show only when a match is due. What is merely down does not stop the start."""
    if archive is None:
        log.warning("no --archive was given, so compacted matches stay in Redis")
        return
    try:
        await archive.prepare()
        await check_shelf(link, cluster.keys, archive)
    except WrongArchive as trouble:
        raise Failure(trouble.cause) from None
    except ArchiveTrouble as trouble:
        log.error("archive failed", cause=trouble.cause)
    except Unavailable as error:
        RedisTrouble("the start").failed(error)
