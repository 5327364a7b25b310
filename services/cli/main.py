"""The commands and their flags. Each imports its program only when run, so a worker never loads FastAPI."""

import logging
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from turnkeep import limits
from turnkeep.store.cluster import Cluster
from turnkeep_services import logs
from turnkeep_services.cli import controls, options, serving
from turnkeep_services.cli.archives import archive_at, archive_in
from turnkeep_services.cli.arena.balance import balance
from turnkeep_services.cli.arena.bot import bot as arena_bot
from turnkeep_services.cli.bot import bot
from turnkeep_services.cli.chaos.command import chaos
from turnkeep_services.cli.doctor import doctor
from turnkeep_services.cli.failure import explained
from turnkeep_services.cli.games import load_catalog
from turnkeep_services.cli.inspect_match import inspect
from turnkeep_services.cli.jobs import jobs
from turnkeep_services.cli.kept_secrets import OPERATOR_TOKEN_FILE, kept_link_secret, kept_operator_token
from turnkeep_services.cli.load.command import load
from turnkeep_services.cli.new import new
from turnkeep_services.cli.options import flag
from turnkeep_services.cli.reloading import reload_on_change
from turnkeep_services.cli.status import status
from turnkeep_services.cli.transfer.commands import export, import_
from turnkeep_services.cli.verify.command import verify
from turnkeep_services.process import running
from turnkeep_services.watchdog import Watchdog

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"turnkeep {version('turnkeep')}")
        raise typer.Exit


@app.callback()
def main(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A cluster for turn-based games, on Redis."""


@app.command()
def up(
    port: options.Port = options.DEFAULT_PORT,
    host: options.Host = options.DEFAULT_HOST,
    data_dir: Annotated[
        Path, flag("--data-dir", "Where the private Redis, the archive and the secrets are kept.")
    ] = Path("turnkeep-data"),
    redis: options.OptionalRedis = None,
    game: options.GameFiles = None,
    disable_game: options.DisabledGames = None,
    prefix: options.Prefix = options.DEFAULT_PREFIX,
    partitions: options.Partitions = None,
    durability: options.DurabilityName = None,
    rate_limits: options.RateLimits = "on",
    server_key: options.ServerKeys = None,
    operator_token: options.OperatorTokens = None,
    cors_origin: options.CorsOrigins = None,
    trusted_proxy: options.TrustedProxies = None,
    secret: options.Secret = None,
    old_secret: options.OldSecrets = None,
    public_url: options.PublicUrl = None,
    cached_matches: options.CachedMatches = options.DEFAULT_CACHED_MATCHES,
    settings: options.GameSettings = None,
    rated_per_day: options.RatedPerDay = None,
    compact_after_s: options.CompactAfter = limits.COMPACT_AFTER_S,
    archive: options.ArchiveAt = None,
    archive_after_s: options.ArchiveAfter = options.DEFAULT_ARCHIVE_AFTER_S,
    jobs_redis: options.JobsRedis = None,
    engine: options.Engine = None,
    thinkers: options.Thinkers = options.DEFAULT_THINKERS,
    webhook: options.WebhookUrls = None,
    webhook_secret: options.WebhookSecrets = None,
    reload: Annotated[bool, flag("--reload", "Load a --game file again when it is saved.")] = False,
    dev: Annotated[bool, flag("--dev", "Reload, show exceptions' messages, and serve /playground.")] = False,
) -> None:
    """Run everything on this machine."""
    from turnkeep_services.cli.job_runners import job_runner, receivers_at, thinkers_for
    from turnkeep_services.cli.pages import pages_for
    from turnkeep_services.cli.up import serve_all, storage
    from turnkeep_services.gateway.gateway import Gateway
    from turnkeep_services.gateway.server import Server
    from turnkeep_services.workers.worker import Worker

    logs.configure(logging.WARNING)
    access = options.access(rate_limits, server_key, cors_origin, trusted_proxy, operator_token, dev=dev)
    watchdog = Watchdog(shows_messages=dev)

    async def serve(cluster: Cluster) -> None:
        front = Gateway(cluster, catalog, watchdog, access, kept_in)
        runtime = Worker(cluster, catalog, watchdog, cached_matches, rated_per_day, compact_after_s)
        runner = None
        if kept.queues:
            runner = job_runner(cluster, kept.queues, catalog, watchdog, pool, receivers, kept_in, archive_after_s)
        # New code may show another view, which no patch on the old one would lead to.
        async with running(reload_on_change((game or []) if reload or dev else [], catalog, front.feeds.show_all_anew)):
            await serve_all(front, runtime, runner, kept, Server(front, listener, pages), url, token_file)

    with explained():
        catalog = load_catalog(game or [], disable_game or [], settings or [])
        pool = thinkers_for(catalog, game or [], disable_game or [], engine, thinkers)
        receivers = receivers_at(webhook or [], webhook_secret or [])
        if "chess" in catalog.names:
            secret = secret or kept_link_secret(data_dir.expanduser())
        token_file = None if access.operator_tokens else data_dir.expanduser() / OPERATOR_TOKEN_FILE
        if token_file:
            access = replace(access, operator_tokens=[kept_operator_token(token_file)])
        pages = pages_for(catalog, secret, old_secret or [], public_url)
        kept_in = archive_in(data_dir.expanduser(), archive)
        listener, url = serving.listen(host, port)
        with listener, storage(redis, jobs_redis, data_dir.expanduser()) as kept, watchdog.armed():
            serving.run(serve(serving.cluster_at(kept.redis, prefix, partitions, durability)))


@app.command()
def gateway(
    redis: options.Redis,
    port: options.Port = options.DEFAULT_PORT,
    host: options.Host = options.DEFAULT_HOST,
    game: options.GameFiles = None,
    disable_game: options.DisabledGames = None,
    prefix: options.Prefix = options.DEFAULT_PREFIX,
    partitions: options.Partitions = None,
    durability: options.DurabilityName = None,
    rate_limits: options.RateLimits = "on",
    server_key: options.ServerKeys = None,
    operator_token: options.OperatorTokens = None,
    cors_origin: options.CorsOrigins = None,
    trusted_proxy: options.TrustedProxies = None,
    secret: options.Secret = None,
    old_secret: options.OldSecrets = None,
    public_url: options.PublicUrl = None,
    archive: options.ArchiveAt = None,
) -> None:
    """Run one gateway."""
    from turnkeep_services.cli.pages import pages_for
    from turnkeep_services.gateway.gateway import Gateway
    from turnkeep_services.gateway.server import Server

    logs.configure()
    access, watchdog = options.access(rate_limits, server_key, cors_origin, trusted_proxy, operator_token), Watchdog()

    async def serve() -> None:
        server = Server(Gateway(cluster, catalog, watchdog, access, kept_in), listener, pages)
        serving.on_stop_signal(server.stop)
        typer.echo(f"Turnkeep's gateway is at {url}")
        await server.run_until_stopped()

    with explained():
        catalog = load_catalog(game or [], disable_game or [])
        pages = pages_for(catalog, secret, old_secret or [], public_url)
        cluster, kept_in = serving.cluster_at(redis, prefix, partitions, durability), archive_at(archive)
        listener, url = serving.listen(host, port)
        with watchdog.armed():
            serving.run(serve())


@app.command()
def worker(
    redis: options.Redis,
    game: options.GameFiles = None,
    disable_game: options.DisabledGames = None,
    prefix: options.Prefix = options.DEFAULT_PREFIX,
    partitions: options.Partitions = None,
    durability: options.DurabilityName = None,
    cached_matches: options.CachedMatches = options.DEFAULT_CACHED_MATCHES,
    settings: options.GameSettings = None,
    rated_per_day: options.RatedPerDay = None,
    compact_after_s: options.CompactAfter = limits.COMPACT_AFTER_S,
    metrics_port: Annotated[
        int | None, flag("--metrics-port", "Serve /metrics and /healthz.", min=0, max=65_535)
    ] = None,
    host: options.Host = options.DEFAULT_HOST,
) -> None:
    """Run one worker. Workers share the partitions among themselves."""
    from turnkeep_services.workers.metrics import serve_metrics
    from turnkeep_services.workers.worker import Worker

    logs.configure()
    watchdog = Watchdog()

    async def work() -> None:
        runtime = Worker(cluster, catalog, watchdog, cached_matches, rated_per_day, compact_after_s)
        serving.on_stop_signal(runtime.stop)
        if metrics_port is None:
            await runtime.run()
            return
        listener, url = serving.listen(host, metrics_port)
        typer.echo(f"The worker's metrics are at {url} under /metrics")
        async with running(serve_metrics(runtime, listener)):
            await runtime.run()

    with explained():
        catalog = load_catalog(game or [], disable_game or [], settings or [])
        cluster = serving.cluster_at(redis, prefix, partitions, durability)
        with watchdog.armed():
            serving.run(work())


for command in (jobs, new, status, doctor, verify, inspect, load, chaos, bot):
    app.command()(command)
for name, control in controls.COMMANDS.items():
    app.command(name)(control)
app.command("export")(export)
app.command("import")(import_)

arena = typer.Typer(no_args_is_help=True, help="Tools for the card arena.")
arena.command("bot")(arena_bot)
arena.command()(balance)
app.add_typer(arena, name="arena")
