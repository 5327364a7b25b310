"""`turnkeep jobs`: house bots, webhooks, exports and archiving."""

from turnkeep_services import logs
from turnkeep_services.cli import options, serving
from turnkeep_services.cli.archives import archive_at
from turnkeep_services.cli.failure import explained
from turnkeep_services.cli.games import load_catalog
from turnkeep_services.cli.inspection import linked
from turnkeep_services.watchdog import Watchdog


def jobs(
    redis: options.Redis,
    jobs_redis: options.JobsRedis = None,
    prefix: options.Prefix = options.DEFAULT_PREFIX,
    archive: options.ArchiveAt = None,
    archive_after_s: options.ArchiveAfter = options.DEFAULT_ARCHIVE_AFTER_S,
    game: options.GameFiles = None,
    disable_game: options.DisabledGames = None,
    engine: options.Engine = None,
    thinkers: options.Thinkers = options.DEFAULT_THINKERS,
    webhook: options.WebhookUrls = None,
    webhook_secret: options.WebhookSecrets = None,
) -> None:
    """Run the RQ jobs: house bots, webhooks, exports and archiving."""
    from turnkeep_services.cli.job_runners import check_archive, job_runner, queues_at, receivers_at, thinkers_for

    logs.configure()
    watchdog = Watchdog()

    async def work() -> None:
        async with linked(cluster, "jobs") as link:
            await check_archive(link, cluster, kept_in)
        runner = job_runner(cluster, connect, catalog, watchdog, pool, receivers, kept_in, archive_after_s)
        serving.on_stop_signal(runner.stop)
        await runner.run()

    with explained():
        cluster, kept_in = serving.cluster_at(redis, prefix, None), archive_at(archive)
        connect = queues_at(jobs_redis or redis)
        catalog = load_catalog(game or [], disable_game or [])
        pool = thinkers_for(catalog, game or [], disable_game or [], engine, thinkers)
        receivers = receivers_at(webhook or [], webhook_secret or [])
        with watchdog.armed():
            serving.run(work())
