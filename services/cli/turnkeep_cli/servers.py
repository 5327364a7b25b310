"""`turnkeep gateway`, `worker` and `jobs`, and the factories that they share with `turnkeep up`.

A factory imports its service only when it is called, so a worker never loads FastAPI. It checks the flags at once, and
returns a function that builds the service later, inside the event loop.
"""

from collections.abc import Callable
from socket import socket
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep.engine.catalog import Catalog
from turnkeep.hosting import serving
from turnkeep.hosting.connecting import connected
from turnkeep.hosting.edit_check import checked_for_edits
from turnkeep.hosting.storage import archive_at, check_archive
from turnkeep.matches.archive import Archive
from turnkeep.process import logs, tracing
from turnkeep.process.huge_pages import keep_heap_in_huge_pages
from turnkeep.process.memory import collector
from turnkeep.process.tasks import running
from turnkeep.process.watchdog import Watchdog
from turnkeep.runtime.deployment import Deployment
from turnkeep_cli.options import DEFAULT_HOST, ArchiveLocation, RedisFlags, flag
from turnkeep_cli.server_flags import (
    ClusterFlags,
    GameFlags,
    GatewayFlags,
    Host,
    JobFlags,
    RateLimits,
    WorkerFlags,
    is_on,
)
from turnkeep_gateway.settings import GatewaySettings

if TYPE_CHECKING:
    from turnkeep_gateway.app import GatewayServer
    from turnkeep_gateway.gateway import Gateway
    from turnkeep_workers.worker import Worker


def gateway(
    redis: RedisFlags,
    cluster: ClusterFlags,
    games: GameFlags,
    flags: GatewayFlags,
    archive: ArchiveLocation = None,
    metrics_port: Annotated[
        int | None, flag("--metrics-port", "A private port, where /metrics needs no token.", min=0, max=65_535)
    ] = None,
) -> None:
    """Run one gateway."""
    logs.configure()
    settings, catalog, watchdog, match_archive = flags.settings(), games.catalog(), Watchdog(), archive_at(archive)
    build = gateway_factory(flags, settings, catalog, watchdog, match_archive)
    deployment = redis.deployment(cluster.partitions, cluster.durability)
    listener, url = serving.listen(flags.host, flags.port)
    metrics_listener, metrics_url = (None, "") if metrics_port is None else serving.listen(flags.host, metrics_port)

    async def serve() -> None:
        _, server = build(deployment, listener, metrics_listener)
        serving.on_stop_signal(server.stop)
        typer.echo(f"Turnkeep's gateway is at {url}")
        if metrics_listener:
            typer.echo(f"The gateway's metrics are at {metrics_url} under /metrics")
        async with running(keep_heap_in_huge_pages()), checked_for_edits(deployment, catalog, watchdog, match_archive):
            await server.run_until_stopped()

    with tracing.configured("turnkeep-gateway"), watchdog.armed():
        serving.run(serve())


def worker(
    redis: RedisFlags,
    cluster: ClusterFlags,
    games: GameFlags,
    flags: WorkerFlags,
    metrics_port: Annotated[
        int | None, flag("--metrics-port", "Serve /metrics and /healthz.", min=0, max=65_535)
    ] = None,
    host: Host = DEFAULT_HOST,
    rate_limits: RateLimits = "on",
) -> None:
    """Run one worker. Workers share the partitions among themselves."""
    from turnkeep_workers.metrics import serve_metrics

    logs.configure()
    catalog, watchdog = games.catalog(flags.game_settings), Watchdog()
    build = worker_factory(flags, catalog, watchdog, rate_limits=is_on("--rate-limits", rate_limits))
    deployment = redis.deployment(cluster.partitions, cluster.durability)

    async def serve() -> None:
        service = build(deployment)
        serving.on_stop_signal(service.stop)
        background = [keep_heap_in_huge_pages()]
        if metrics_port is not None:
            listener, url = serving.listen(host, metrics_port)
            typer.echo(f"The worker's metrics are at {url} under /metrics")
            background.append(serve_metrics(service, listener))
        async with running(*background), checked_for_edits(deployment, catalog, watchdog, None):
            await service.run()

    with tracing.configured("turnkeep-worker"), watchdog.armed():
        serving.run(serve())


def jobs(
    redis: RedisFlags,
    games: GameFlags,
    flags: JobFlags,
    archive: ArchiveLocation = None,
    public_url: Annotated[str | None, flag("--public-url", "What links in e-mail begin with.", metavar="URL")] = None,
) -> None:
    """Run the background jobs: house bots, webhooks, exports and archiving."""
    from turnkeep_cli.job_runners import job_runner_factory, queues_at

    logs.configure()
    watchdog = Watchdog()
    deployment, match_archive = redis.deployment(), archive_at(archive)
    queues = queues_at(flags.jobs_redis or redis.url)
    catalog = games.catalog()
    build = job_runner_factory(flags, games, catalog, watchdog, match_archive, public_url)

    async def serve() -> None:
        async with connected(deployment, "jobs") as router:
            await check_archive(router, deployment, match_archive)
        runner = build(deployment, queues)
        serving.on_stop_signal(runner.stop)
        async with checked_for_edits(deployment, catalog, watchdog, match_archive):
            await runner.run()

    with tracing.configured("turnkeep-jobs"), watchdog.armed():
        serving.run(serve())


def gateway_factory(
    flags: GatewayFlags, settings: GatewaySettings, catalog: Catalog, watchdog: Watchdog, archive: Archive | None
) -> "Callable[[Deployment, socket, socket | None], tuple[Gateway, GatewayServer]]":
    from turnkeep_gateway.app import GatewayServer
    from turnkeep_gateway.gateway import Gateway
    from turnkeep_web.mount import pages_for, read_public_url

    public_url = read_public_url(flags.public_url)
    pages = pages_for(catalog, flags.secret, flags.old_secrets or [], public_url)

    def build(
        deployment: Deployment, listener: socket, metrics_listener: socket | None
    ) -> tuple[Gateway, GatewayServer]:
        service = Gateway(deployment, catalog, watchdog, settings, archive, public_url)
        server = GatewayServer(service, listener, pages, metrics_listener)
        collector.allow_for(server.server_state.connections, service.feeds)
        return service, server

    return build


def worker_factory(
    flags: WorkerFlags, catalog: Catalog, watchdog: Watchdog, *, rate_limits: bool = True
) -> "Callable[[Deployment], Worker]":
    from turnkeep_workers.cache import default_capacity
    from turnkeep_workers.worker import Worker

    def build(deployment: Deployment) -> Worker:
        service = Worker(
            deployment,
            catalog,
            watchdog,
            default_capacity() if flags.cached_matches is None else flags.cached_matches,
            flags.rated_per_day,
            flags.compact_after_s,
            rate_limits=rate_limits,
        )
        collector.allow_for(service.cache)
        return service

    return build
