"""`turnkeep export` and `turnkeep import`: move a whole cluster through a file."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from turnkeep.hosting import serving
from turnkeep.hosting.game_files import load_catalog
from turnkeep.hosting.private_redis import redis_from_snapshot, running_url
from turnkeep.hosting.storage import archive_at, archive_in, open_redis
from turnkeep.hosting.transfer import check_export, export_to, import_from
from turnkeep.hosting.valkey import obtain_server
from turnkeep.matches.archive import Archive
from turnkeep.process.failure import Failure
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis.keys import MAX_PARTITIONS
from turnkeep_cli.options import ArchiveLocation, DurabilityName, GameFiles, Json, OptionalRedisFlags, RedisFlags, flag
from turnkeep_cli.output import show

_File = Annotated[Path, typer.Argument(help="JSON Lines, plain or gzipped.", metavar="FILE", readable=False)]
_DataDir = Annotated[Path | None, flag("--data-dir", "The data directory of a `turnkeep up`, instead of --redis.")]


def export(
    file: _File,
    redis: OptionalRedisFlags,
    data_dir: _DataDir = None,
    rdb: Annotated[Path | None, flag("--rdb", "A backup of a Redis with one master, instead of --redis.")] = None,
    archive: ArchiveLocation = None,
    game: GameFiles = None,
    as_json: Json = False,
) -> None:
    """Write all of a cluster's data to a new file, as of one instant. The cluster may go on serving."""
    catalog, watchdog = load_catalog(game or [], ()), Watchdog()
    with _open_source(redis, data_dir, rdb, archive) as (source, match_archive), watchdog.armed():
        path, deployment = file.expanduser(), source.deployment()
        counts = serving.run(export_to(path, deployment, match_archive, catalog, watchdog, is_from_rdb=bool(rdb)))
    _report("Exported", counts, "The file holds secrets.", as_json=as_json)


def import_(
    file: _File,
    redis: OptionalRedisFlags,
    data_dir: _DataDir = None,
    partitions: Annotated[
        int | None, flag("--partitions", "The same as in the export if not given.", min=1, max=MAX_PARTITIONS)
    ] = None,
    durability: DurabilityName = None,
    archive: ArchiveLocation = None,
    as_json: Json = False,
) -> None:
    """Fill an empty cluster from an export. If it is interrupted, run it again."""
    path = file.expanduser()
    header, counts = check_export(path)
    with _open_storage(redis, data_dir, archive) as (target, match_archive):
        if not counts["archived"] and not counts["rows"]:
            match_archive = None
        elif match_archive is None:
            what = f"{counts['archived']} archived matches" if counts["archived"] else "archived results"
            raise Failure(f"The export has {what}. Give --archive a place for them.")
        serving.run(import_from(path, header, target.deployment(durability=durability), match_archive, partitions))
    _report("Imported", counts, "Clocks stay paused until gateways and workers start.", as_json=as_json)


@contextlib.contextmanager
def _open_source(
    redis: RedisFlags, data_dir: Path | None, rdb: Path | None, archive: str | None
) -> Iterator[tuple[RedisFlags, Archive | None]]:
    """Like `_open_storage`, but also reads an RDB file or a running `turnkeep up`."""
    with contextlib.ExitStack() as stack:
        url = redis.url
        if rdb:
            if not rdb.expanduser().is_file():
                raise Failure(f"There is no file {rdb}.")
            url = stack.enter_context(redis_from_snapshot(obtain_server(), rdb.expanduser()))
        elif data_dir and not url:
            if not data_dir.expanduser().is_dir():
                raise Failure(f"There is no data directory {data_dir}.")
            url = running_url(data_dir.expanduser())
        yield stack.enter_context(_open_storage(RedisFlags(url, redis.prefix), data_dir, archive))


@contextlib.contextmanager
def _open_storage(
    redis: RedisFlags, data_dir: Path | None, archive: str | None
) -> Iterator[tuple[RedisFlags, Archive | None]]:
    """Yields the Redis and the archive to work on."""
    if data_dir:
        with open_redis(redis.url, data_dir.expanduser()) as storage:
            yield RedisFlags(storage.url, redis.prefix), archive_in(data_dir.expanduser(), archive)
    elif redis.url:
        yield redis, archive_at(archive)
    else:
        raise Failure("Give --redis, or the --data-dir of a `turnkeep up`.")


def _report(verb: str, counts: Counter[str], remark: str, *, as_json: bool) -> None:
    matches = {form: counts[form] for form in ("whole", "compacted", "archived")}
    forms = ", ".join(f"{count} {form}" for form, count in matches.items())
    text = f"{verb} {counts['players']} players and {sum(matches.values())} matches ({forms}). {remark}"
    show({"ok": True, "players": counts["players"], "matches": matches}, text, as_json=as_json)
