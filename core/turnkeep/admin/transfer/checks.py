"""Validates an export's records before the import writes anything."""

import math
import re

from turnkeep.admin.transfer.inventory import TAG, holds_unapplied_results, is_match, kind_of
from turnkeep.admin.transfer.records import Compacted, Header, Key, Listed, Record, Rows
from turnkeep.admin.transfer.waiting_events import match_of_event
from turnkeep.engine.formats import decode_record
from turnkeep.engine.packing import Packed, open_log, open_summary
from turnkeep.engine.stored_types import UnknownFormat, check_readable
from turnkeep.ids import is_id
from turnkeep.matches.archive_rows import ROW_TABLES
from turnkeep.player_data.results import decode_unapplied
from turnkeep.redis.durability import Durability
from turnkeep.redis.keys import MAX_PARTITIONS
from turnkeep.refusals import quoted
from turnkeep.runtime.versions import format_for

_WORDS_PER_ITEM = {"string": 1, "list": 1, "set": 1, "hash": 2, "zset": 2}
_STREAM_ID = re.compile(r"\d+-\d+")


def find_fault(record: Record) -> str | None:
    try:
        match record:
            case Header():
                check_readable(record.versions)
                if record.format != format_for(record.versions):
                    return f"its data has format {record.format}, which this Turnkeep does not know"
                Durability.parse(record.durability)
                if not 1 <= record.partitions <= MAX_PARTITIONS:
                    return f"a cluster has 1 to {MAX_PARTITIONS} partitions"
            case Listed() if not all(is_id(player) and is_id(match) for player, match, *_ in record.rows):
                return "a row does not begin with a player's id and a match's"
            case Compacted() if record.forgotten and not record.archived:
                return "a match that is forgotten must be archived"
            case Compacted():
                decode_record(open_summary(record.summary).record)
                open_log(Packed(record.summary, record.history))
            case Rows():
                table = ROW_TABLES.get(record.table)
                if table is None or not all(map(table.fits, record.rows)):
                    return f"its rows are not those of a table {quoted(record.table)}"
                if len({tuple(row[: table.key_size]) for row in record.rows}) < len(record.rows):
                    return "two of its rows have the same key"
            case Key():
                return _key_fault(record)
    except (UnknownFormat, ValueError, LookupError, TypeError) as error:
        return f"its data cannot be read: {error}"
    return None


def _key_fault(key: Key) -> str | None:
    kind = kind_of(key.name)
    if kind is None or kind.handling not in ("copied", "split") or kind.type != key.type:
        return f"no export has a {key.type} named {quoted(key.name)}"
    if not key.items or not all(_is_valid_item(key.type, item) for item in key.items):
        return f"its items are not those of a {key.type}"
    if is_match(key.name):
        decode_record({field: value for field, value in key.items}["record"].encode())  # noqa: C416
    elif holds_unapplied_results(key.name):
        for _, stored in key.items:
            decode_unapplied(stored.encode())
    elif key.name == f"{TAG}outbox":
        for item in key.items:
            match_of_event(item[2])
    return None


def _is_valid_item(key_type: str, item: list[str]) -> bool:
    if key_type == "stream":
        return len(item) > 1 and len(item) % 2 == 1 and _STREAM_ID.fullmatch(item[0]) is not None
    return len(item) == _WORDS_PER_ITEM[key_type] and not (key_type == "zset" and math.isnan(float(item[1])))
