"""Runs an export or an import from start to finish, and counts what it moved."""

import contextlib
import sys
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from turnkeep.admin.transfer import export_file
from turnkeep.admin.transfer.checks import find_fault
from turnkeep.admin.transfer.exporter import Exporter, is_serving
from turnkeep.admin.transfer.importer import Importer
from turnkeep.admin.transfer.inventory import is_match
from turnkeep.admin.transfer.records import Compacted, Header, Key, Listed, Record, Rows
from turnkeep.engine.catalog import Catalog
from turnkeep.erasure.eraser import Eraser, being_erased
from turnkeep.hosting.audit import audited, write_entry
from turnkeep.hosting.connecting import connected, connected_to_existing
from turnkeep.hosting.live_copy import live_copy
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import check_namespace
from turnkeep.process.failure import Failure
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.runtime.deployment import Deployment, Incompatible
from turnkeep.runtime.layout import check_masters_suffice


async def export_to(
    path: Path,
    deployment: Deployment,
    archive: Archive | None,
    catalog: Catalog,
    watchdog: Watchdog,
    *,
    is_from_rdb: bool = False,
) -> Counter[str]:
    counts: Counter[str] = Counter()
    with export_file.writing(path) as write:
        async with (
            connected_to_existing(deployment, "export") as router,
            audited(router, deployment, "export", file=path.name),
        ):
            if is_from_rdb:
                await _check_is_whole(router, deployment)
            await check_namespace(router, deployment.keys, archive)
            async with _at_rest(router, deployment, path.parent) as (source_router, source):
                # Players can erase themselves at any time, so some erasure may always be under way.
                await Eraser(source_router, source, catalog, watchdog, archive).sweep_unfinished()
                # With a copy, waiting would not help a busy cluster. What is left is done after an import.
                is_copy = is_from_rdb or source is not deployment
                if not is_copy and (players := await being_erased(router, deployment.keys)):
                    raise Failure(
                        f"Player {players[0]} is still being erased. Run a worker for a few seconds, with no gateway, "
                        "and export again with a --game for each of your games."
                    )
                async for record in Exporter(source_router, source, archive).records():
                    write(record)
                    counts[_category(record)] += 1
    return counts


async def _check_is_whole(router: RedisRouter, deployment: Deployment) -> None:
    """One shard of Redis Cluster has the settings, and would pass for a smaller deployment."""
    found = sum(await router.call_all([("EXISTS", partition.key("pulse")) for partition in deployment.partitions]))
    if found < len(deployment.partitions):
        raise Failure(
            f"The RDB file has {found} of {len(deployment.partitions)} partitions, so it is one shard of a Redis "
            "Cluster. Shards are saved at different moments, so export from the cluster itself."
        )


@contextlib.asynccontextmanager
async def _at_rest(
    router: RedisRouter, deployment: Deployment, folder: Path
) -> AsyncIterator[tuple[RedisRouter, Deployment]]:
    """The deployment itself if it has stopped, or else a copy of it."""
    if not await is_serving(router, deployment):
        yield router, deployment
        return
    async with live_copy(router, deployment, folder) as copy, connected_to_existing(copy, "export") as copy_router:
        yield copy_router, copy


def check_export(path: Path) -> tuple[Header, Counter[str]]:
    """Reads the whole file, so that a damaged one is rejected before anything is written."""
    records = export_file.read(path, find_fault)
    header = next(records)
    assert isinstance(header, Header)
    return header, Counter(map(_category, records))


async def import_from(
    path: Path, header: Header, deployment: Deployment, archive: Archive | None, partitions: int | None
) -> None:
    # The old Redis's durability may not suit this one. The default replaces a `commit` that no operator chose.
    header = replace(header, partitions=partitions or header.partitions, durability="commit")
    async with connected(deployment, "import") as router:
        await deployment.topology.refresh_if_stale()
        check_masters_suffice(header.partitions, len(deployment.topology.masters))
        await Importer(router, deployment.keys, header, archive).run(export_file.read(path))
        # Logged afterwards, because the importer would take the entry for existing data.
        await write_entry(router, deployment, {"action": "import", "file": path.name, "outcome": "done"})
        await _wait_until_durable(deployment, router)


async def _wait_until_durable(deployment: Deployment, router: RedisRouter) -> None:
    """Stores the durability setting, then sends a barrier to every master."""
    durable_router = deployment.router("turnkeep-import")
    try:
        await deployment.sync_settings(router)
        await durable_router.call_each_master(("PING",))
    except (Incompatible, Unavailable) as error:
        print(f"Keep the export: the import is not durable yet. {getattr(error, 'cause', error)}", file=sys.stderr)
    finally:
        await durable_router.close()


def _category(record: Record) -> str:
    if isinstance(record, Compacted):
        return "archived" if record.archived else "compacted"
    if isinstance(record, Rows | Listed):
        return "rows"
    if isinstance(record, Key) and is_match(record.name):
        return "whole"
    return "players" if isinstance(record, Key) and record.name.endswith("}:profile") else "other"
