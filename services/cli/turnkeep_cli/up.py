"""`turnkeep up`: a gateway, a worker and the jobs in one process, with a private Redis unless it is given one."""

import asyncio
import contextlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from turnkeep.engine.catalog import Catalog
from turnkeep.hosting import serving
from turnkeep.hosting.connecting import connected
from turnkeep.hosting.edit_check import checked_for_edits
from turnkeep.hosting.reloading import reload_on_change
from turnkeep.hosting.saved_secrets import OPERATOR_TOKEN_FILE, saved_link_secret, saved_operator_token, saved_vapid_key
from turnkeep.hosting.storage import archive_in, check_archive, open_redis
from turnkeep.process import logs, tracing
from turnkeep.process.failure import Failure
from turnkeep.process.tasks import running
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import Unavailable
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep_cli.options import ArchiveLocation, OptionalRedisFlags, flag
from turnkeep_cli.server_flags import ClusterFlags, GameFlags, GatewayFlags, JobFlags, WorkerFlags
from turnkeep_cli.servers import gateway_factory, worker_factory

if TYPE_CHECKING:
    from turnkeep_gateway.app import GatewayServer
    from turnkeep_gateway.gateway import Gateway


def up(
    redis: OptionalRedisFlags,
    cluster: ClusterFlags,
    games: GameFlags,
    gateway_flags: GatewayFlags,
    worker_flags: WorkerFlags,
    job_flags: JobFlags,
    archive: ArchiveLocation = None,
    data_dir: Annotated[
        Path, flag("--data-dir", "Where the private Redis, the archive and the secrets are kept.")
    ] = Path("turnkeep-data"),
    in_memory: Annotated[bool, flag("--in-memory", "Run on an in-process fake of Redis, and keep nothing.")] = False,
    reload: Annotated[bool, flag("--reload", "Reload a --game file when it is saved.")] = False,
    dev: Annotated[bool, flag("--dev", "Reload, show exceptions' messages, and serve /playground.")] = False,
) -> None:
    """Run everything on this machine."""
    from turnkeep.jobs.connections import jobs_in_memory
    from turnkeep_cli.job_runners import job_runner_factory, queues_at

    logs.configure(logging.WARNING)
    settings, data_dir = gateway_flags.settings(dev=dev), data_dir.expanduser()
    if in_memory and (redis.url or cluster.durability):
        raise Failure("--in-memory keeps nothing, so it cannot be combined with --redis or --durability.")
    catalog, watchdog = games.catalog(worker_flags.game_settings), Watchdog(shows_messages=dev)
    if reload or dev or in_memory:
        catalog.edits.are_checked = False
    match_archive = archive_in(data_dir, archive)
    build_worker = worker_factory(worker_flags, catalog, watchdog, rate_limits=settings.rate_limits)
    if job_flags.push_contact and not job_flags.vapid_key:
        job_flags = replace(job_flags, vapid_key=saved_vapid_key(data_dir))
    build_runner = job_runner_factory(job_flags, games, catalog, watchdog, match_archive, gateway_flags.public_url)
    if "chess" in catalog.names and not gateway_flags.secret:
        gateway_flags = replace(gateway_flags, secret=saved_link_secret(data_dir))
    if token_file := None if settings.operator_tokens else data_dir / OPERATOR_TOKEN_FILE:
        settings = replace(settings, operator_tokens=[saved_operator_token(token_file)])
    build_gateway = gateway_factory(gateway_flags, settings, catalog, watchdog, match_archive)
    listener, url = serving.listen(gateway_flags.host, gateway_flags.port)
    own_queues = queues_at(job_flags.jobs_redis) if job_flags.jobs_redis else None

    async def serve(deployment: Deployment) -> None:
        gateway, server = build_gateway(deployment, listener, None)
        queues = own_queues or (queues_at(storage.url) if storage.url else jobs_in_memory())
        worker, runner = build_worker(deployment), build_runner(deployment, queues)
        async with connected(deployment, "up") as router:
            await deployment.sync_settings(router)
            # An in-memory Redis starts empty, so there is nothing to check, and checking would create a file.
            if not in_memory:
                await check_archive(router, deployment, match_archive)
        serving.on_stop_signal(server.stop)
        banner = _banner(url, catalog, storage.description, token_file, dev=dev)
        background = [_print_when_ready(banner, gateway, server), storage.fail_if_redis_exits()]
        if games.files and (reload or dev):
            # New code may render a different view, so clients need a snapshot and not a patch.
            background.append(reload_on_change(games.files, catalog, gateway.feeds.resend_snapshots))
        checked = checked_for_edits(deployment, catalog, watchdog, match_archive)
        async with checked, running(*background), asyncio.TaskGroup() as tasks:
            tasks.create_task(worker.run())
            tasks.create_task(runner.run())
            # The worker stops after the gateway, so that commands in flight are still answered.
            await server.run_until_stopped()
            worker.stop()
            runner.stop()

    with listener, open_redis(redis.url, data_dir, in_memory=in_memory) as storage, watchdog.armed():
        location = storage.url or Topology.in_memory()
        with tracing.configured("turnkeep"):
            serving.run(serve(serving.deployment_at(location, redis.prefix, cluster.partitions, cluster.durability)))


def _banner(url: str, catalog: Catalog, storage: str, token_file: Path | None, *, dev: bool) -> str:
    lines = [f"Turnkeep is up at {url} (API: {url}/docs)", f"Games: {', '.join(catalog.names)}", storage]
    if "chess" in catalog.names:
        lines.append(f"Correspondence chess is at {url}/c/")
    lines.append(f"Operations are at {url}/ops" + (f" (the token is in {token_file})" if token_file else ""))
    if dev:
        lines.append(f"The playground is at {url}/playground")
    return "\n".join(lines)


async def _print_when_ready(banner: str, gateway: "Gateway", server: "GatewayServer") -> None:
    while True:
        with contextlib.suppress(Unavailable):
            if server.started and await gateway.heartbeat.is_ready():
                print(banner, flush=True)
                return
        await asyncio.sleep(0.02)
