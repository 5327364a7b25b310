"""How a match's record and log are stored. Changing either means a new FORMAT and a migration."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import msgspec
import orjson

from turnkeep.engine.outages import Outage
from turnkeep.game.record import Record

FORMAT = 1


class UnknownFormat(Exception):
    """A stored value was written by a newer Turnkeep."""


@dataclass(frozen=True, slots=True)
class Origin:
    """Item 0 of a log. Item N is the entry that made `seq` N."""

    game: str
    rules_version: int
    seed: str
    settings: dict[str, Any] = field(default_factory=dict)


class Arrangement(msgspec.Struct):
    """What only a server can give a new match."""

    players: list[str]
    setup: dict[str, Any]


class Entry(msgspec.Struct):
    """One input, with all that is needed to apply it again."""

    kind: Literal["create", "command", "timer", "outage", "clear", "away", "back", "abort"]
    name: str
    received_ms: int
    now_ms: int
    # How long after its `now_ms` the change before this one was committed.
    lag_ms: int = 0
    player: str | None = None
    command_id: str | None = None
    params: bytes = b"{}"
    outages: Sequence[Outage] = ()
    # The params as they were sent, where `params` has stand-ins. They are never stored.
    sent_params: bytes | None = None
    # Of `sent_params`, so that a repeated id with another unlogged value is told apart.
    digest: str | None = None
    arrangement: Arrangement | None = None

    def summary(self) -> dict[str, Any]:
        """For those who may see secrets."""
        about = {"kind": self.kind, "name": self.name, "player": self.player, "command_id": self.command_id}
        return about | {"at_ms": self.now_ms, "params": orjson.loads(self.params)}


def versioned(fields: dict[str, Any]) -> bytes:
    return orjson.dumps({"format": FORMAT, **fields})


def read_versioned(stored: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = orjson.loads(stored)
    check_format(fields.pop("format"))
    return fields


def check_format(found: int) -> None:
    if found != FORMAT:
        raise UnknownFormat(f"the data has format {found}, and this Turnkeep reads format {FORMAT}")


def encode_record(record: Record) -> bytes:
    return msgspec.json.encode(record)


def decode_record(stored: bytes) -> Record:
    fields = orjson.loads(stored)
    check_format(fields["format"])
    return msgspec.convert(fields, Record)


def encode_origin(origin: Origin) -> bytes:
    return versioned(asdict(origin))


def decode_origin(stored: bytes) -> Origin:
    return Origin(**read_versioned(stored))


def encode_entry(entry: Entry) -> bytes:
    # An array, since names would double the size of the one thing that every move leaves behind.
    fields = [
        0 if entry.kind == "command" else entry.kind,
        entry.name,
        entry.received_ms,
        entry.now_ms - entry.received_ms,
        entry.lag_ms,
        entry.player,
        entry.command_id,
        orjson.Fragment(entry.params),
    ]
    if entry.outages or entry.digest or entry.arrangement:
        rare = {"outages": entry.outages, "digest": entry.digest, "arrangement": entry.arrangement}
        fields.append(msgspec.to_builtins({name: value for name, value in rare.items() if value}))
    return orjson.dumps(fields)


def decode_entry(stored: bytes) -> Entry:
    kind, name, received_ms, wait_ms, lag_ms, player, command_id, params, *rest = orjson.loads(stored)
    now_ms = received_ms + wait_ms
    entry = Entry(kind or "command", name, received_ms, now_ms, lag_ms, player, command_id, orjson.dumps(params))
    for rare in rest:
        entry.outages = [Outage(*outage) for outage in rare.get("outages", ())]
        entry.digest = rare.get("digest")
        entry.arrangement = Arrangement(**rare["arrangement"]) if "arrangement" in rare else None
    return entry
