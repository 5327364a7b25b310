"""`turnkeep inspect`: all that is stored of one match, secrets too. It needs no game's code."""

import json
from typing import Annotated, Any

import msgspec
import typer

from turnkeep.archive.archive import Archive
from turnkeep.engine.formats import UnknownFormat, decode_entry, decode_record
from turnkeep.refusals import unknown_match
from turnkeep.store.census import take_census
from turnkeep.store.cluster import Cluster
from turnkeep.store.mailboxes import waiting_mail
from turnkeep.store.matches import read_log, read_matches
from turnkeep_services.cli import options, serving
from turnkeep_services.cli.archives import archive_at, archive_explained
from turnkeep_services.cli.controls import MatchId
from turnkeep_services.cli.failure import Failure, explained
from turnkeep_services.cli.inspection import settled, typed_id


def inspect(
    match: MatchId,
    redis: options.Redis,
    prefix: options.Prefix = options.DEFAULT_PREFIX,
    entries: Annotated[int, options.flag("--entries", "How many of the log's last entries to show.", min=0)] = 20,
    archive: options.ArchiveAt = None,
    as_json: options.Json = False,
) -> None:
    """Show a match's owner, record, state, waiting commands and log."""
    with explained(), archive_explained():
        try:
            report = serving.run(
                _read(serving.cluster_at(redis, prefix, None), typed_id(match), entries, archive_at(archive))
            )
        except (UnknownFormat, ValueError) as error:
            raise Failure(f"What is stored for this match cannot be read: {error}.") from None
    typer.echo(json.dumps(report) if as_json else _as_text(report))


async def _read(cluster: Cluster, match_id: str, entries: int, archive: Archive | None) -> dict[str, Any]:
    async with settled(cluster, "inspect") as link:
        (stored,) = await read_matches(link, cluster, [match_id], archive=archive)
        if stored is None:
            raise Failure(unknown_match(match_id).detail)
        record, partition = decode_record(stored.record), cluster.partition_of(match_id)
        first = max(1, record.seq - entries + 1)
        log = [decode_entry(item) async for item in read_log(link, cluster, match_id, first, record.seq, archive)]
        census = await take_census(link, cluster.keys)
        return {
            "id": match_id,
            "status": record.status,
            "partition": partition.number,
            "owner": census and census.partitions[partition.number].owner,
            "tip": stored.tip,
            "parked_ms": stored.parked_ms,
            "record": msgspec.to_builtins(record),
            "state": json.loads(stored.state),
            "mailbox": await waiting_mail(link, partition, match_id),
            "log": [{"seq": seq, **entry.summary()} for seq, entry in enumerate(log, first)],
        }


def _as_text(report: dict[str, Any]) -> str:
    lines = []
    for name, value in report.items():
        if isinstance(value, list):
            lines += [f"{name}:", *(f"  {json.dumps(item)}" for item in value)]
        else:
            lines.append(f"{name}: {value if isinstance(value, str) else json.dumps(value)}")
    return "\n".join(lines)
