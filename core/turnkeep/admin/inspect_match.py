"""Shows operators everything that is stored for one match, secrets included. It runs no game code."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from turnkeep.admin.cluster_stats import read_cluster_stats
from turnkeep.engine.formats import Entry, decode_entry, decode_record
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive
from turnkeep.matches.reading import read_log, read_matches
from turnkeep.redis import RedisRouter
from turnkeep.refusals import unknown_match
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import waiting_envelopes


async def inspect_match(
    router: RedisRouter,
    deployment: Deployment,
    match_id: str,
    archive: Archive | None,
    entries: int,
    until_seq: int | None = None,
    read_entries: Callable[[str, int, int], Awaitable[list[Entry]]] | None = None,
) -> dict[str, Any]:
    """Includes the last `entries` of the log, up to `until_seq`. Raises ValueError for a damaged record or log.

    A gateway passes its own `read_entries(match, offset, limit)`, which does not delay moves.
    """
    (stored,) = await read_matches(router, deployment, [match_id], archive=archive)
    if stored is None:
        raise unknown_match(match_id)
    record, partition = decode_record(stored.record), deployment.partition_of(match_id)
    last = min(until_seq or record.seq, record.seq)
    first = max(1, last - entries + 1)
    if read_entries:
        log = await read_entries(match_id, first - 1, last - first + 1)
    else:
        log = [decode_entry(item) async for item in read_log(router, deployment, match_id, first, last, archive)]
    stats = await read_cluster_stats(router, deployment.keys)
    return {
        "id": match_id,
        "status": record.status,
        "partition": partition.number,
        "owner": stats and next((each.owner for each in stats.partitions if each.number == partition.number), None),
        "tip": stored.tip,
        "parked_ms": stored.parked_ms,
        "seats": [_seat(record, seat) for seat in range(len(record.seats))],
        "result": record.result,
        "record": msgspec.to_builtins(record),
        "state": _state(stored.state),
        "mailbox": await waiting_envelopes(router, partition, match_id),
        "log": [{"seq": seq, **entry.summary()} for seq, entry in enumerate(log, first)],
    }


def _seat(record: Record, seat: int) -> dict[str, Any]:
    stand_in = record.stand_in_at(seat)
    if_any = {
        "team": record.teams and record.teams[seat],
        "stand_in": stand_in and stand_in.bot,
        "place": record.places and record.places[seat],
    }
    return {"player": record.seats[seat]} | {name: value for name, value in if_any.items() if value is not None}


def _state(stored: bytes) -> Any:
    """A damaged state is shown as raw text, since a damaged match is the one that an operator needs to see."""
    try:
        return json.loads(stored)
    except ValueError:
        return f"Not JSON: {stored.decode(errors='replace')}"
