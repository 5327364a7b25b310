"""`turnkeep jobs`: one RQ worker."""

from turnkeep_services import logs
from turnkeep_services.cli import options, serving
from turnkeep_services.cli.archives import archive_at
from turnkeep_services.cli.failure import explained
from turnkeep_services.cli.inspection import linked


def jobs(
    redis: options.Redis,
    jobs_redis: options.JobsRedis = None,
    prefix: options.Prefix = options.DEFAULT_PREFIX,
    archive: options.ArchiveAt = None,
    archive_after_s: options.ArchiveAfter = options.DEFAULT_ARCHIVE_AFTER_S,
) -> None:
    """Run one RQ worker, for slow work such as archiving."""
    from turnkeep_services.cli.job_runners import check_archive, job_runner, queues_at

    logs.configure()

    async def work() -> None:
        async with linked(cluster, "jobs") as link:
            await check_archive(link, cluster, kept_in)
        runner = job_runner(cluster, connect, kept_in, archive_after_s)
        serving.on_stop_signal(runner.stop)
        await runner.run()

    with explained():
        cluster, kept_in = serving.cluster_at(redis, prefix, None), archive_at(archive)
        connect = queues_at(jobs_redis or redis)
        serving.run(work())
