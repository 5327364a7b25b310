"""The records of an export, in file order. Changing one requires a new version of EXPORT."""

from msgspec import Struct

from turnkeep.admin.transfer.inventory import KeyType


class _Record(Struct, tag_field="kind", tag=str.lower, omit_defaults=True):
    pass


class Header(_Record, tag="turnkeep-export"):
    version: int
    # `format` and `versions` describe the stored values, which the other records hold unchanged.
    format: int
    exported_ms: int
    partitions: int
    durability: str
    closed: bool
    versions: dict[str, int] = {}


class Clocks(_Record):
    """One partition's heartbeats and outage log, from which its matches' outage credit follows."""

    partition: int
    worker_ms: int
    gateway_ms: int
    paused_ms: int | None
    outages: list[tuple[int, int, str]]


class Key(_Record):
    """A key, or the next part of a long one.

    An item is a value, a field and its value, a member and its score, or a stream's id and then fields and values.
    """

    name: str
    type: KeyType
    items: list[list[str]]
    expires_ms: int | None = None


class Compacted(_Record):
    match: str
    archived: bool
    summary: bytes
    history: bytes
    # Whether it is archived, and Redis has nothing of it.
    forgotten: bool = False


class Listed(_Record):
    """The archive's part of players' lists: player, match, time, and whether it is public."""

    rows: list[tuple[str, str, int, bool]]


class Rows(_Record):
    """Rows of one of the archive's ROW_TABLES."""

    table: str
    rows: list[list[str | int]]


class End(_Record):
    """The number and the checksum of all the records before it."""

    records: int
    checksum: str | None = None


Record = Header | Clocks | Key | Compacted | Listed | Rows | End
