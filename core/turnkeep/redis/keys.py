"""The names of keys and channels. docs/reference/keys.md lists each with its type, writer and lifetime."""

import binascii
import functools
import itertools
import re
import zlib

DEFAULT_PREFIX = "turnkeep"
MAX_PARTITIONS = 4096
# Release 0.1 allows no more, and its tags are found in a way that is too slow for more.
MAX_PARTITIONS_OF_0_1 = 256
SLOTS = 16_384
_SALT_DIGITS = 6
_PREFIX = re.compile(r"[A-Za-z0-9_.:-]{1,64}")


class Slot:
    """The keys under one hash tag."""

    def __init__(self, prefix: str, tag: str) -> None:
        self._base = f"{prefix}:{{{tag}}}:"

    def key(self, name: str) -> str:
        return self._base + name

    def guarded(self, name: str) -> tuple[str, str]:
        """The KEYS of a writing script. partition.lua says why the second never exists."""
        return self._base + name, self._base + "absent"


class Partition(Slot):
    def __init__(self, prefix: str, number: int, count: int, *, is_grown: bool = False) -> None:
        is_of_0_1 = count <= MAX_PARTITIONS_OF_0_1 and not is_grown
        super().__init__(prefix, _spread_tag(number, count) if is_of_0_1 else _spread_tag_with_count(number, count))
        self.number = number
        self._count = count
        self.slot = slot_of(self._base)
        self.script_keys = self.guarded("pulse")

    def holds(self, actor_id: str) -> bool:
        """Whether the actor is in it, or was until it was split."""
        return partition_number(actor_id, self._count) == self.number

    def descends_from(self, other: "Partition") -> bool:
        return self._count > other._count and self.number % other._count == other.number

    def answers_channel(self, gateway_id: str) -> str:
        return self.key(f"answers:{gateway_id}")

    def feed_channel(self, match_id: str) -> str:
        return self.key(f"feed:{match_id}")


class Keys:
    def __init__(self, prefix: str) -> None:
        if not _PREFIX.fullmatch(prefix):
            raise ValueError(f"a key prefix is 1 to 64 letters, digits and _ . : -, and {prefix!r} is not")
        self.prefix = prefix
        self.cluster = Slot(prefix, "cluster")
        self.jobs = Slot(prefix, "jobs")
        self.moderation = Slot(prefix, "moderation")
        self.results = Slot(prefix, "results")
        self._partitions: dict[tuple[int, bool], list[Partition]] = {}

    def partitions(self, count: int, *, is_grown: bool = False) -> list[Partition]:
        """The same objects each time. Those that a deployment has grown to share no tag with its earlier ones."""
        if (count, is_grown) not in self._partitions:
            made = [Partition(self.prefix, number, count, is_grown=is_grown) for number in range(count)]
            self._partitions[count, is_grown] = made
        return [*self._partitions[count, is_grown]]

    def player(self, player_id: str) -> Slot:
        return Slot(self.prefix, f"player:{player_id}")

    def board(self, game: str) -> Slot:
        return Slot(self.prefix, f"board:{game}")

    def chat(self, match_id: str) -> Slot:
        return Slot(self.prefix, f"chat:{match_id}")

    def ladder(self, name: str) -> Slot:
        return Slot(self.prefix, f"ladder:{name}")

    def barrier(self, salt: int) -> str:
        return f"{self.prefix}:barrier:{salt}"

    def name(self, digest: str) -> str:
        return f"{self.prefix}:name:{digest}"

    def identity(self, digest: str) -> str:
        return f"{self.prefix}:identity:{digest}"

    def external(self, digest: str) -> str:
        return f"{self.prefix}:external:{digest}"

    def email(self, digest: str) -> str:
        return f"{self.prefix}:email:{digest}"

    def mail_quota(self, digest: str) -> str:
        return f"{self.prefix}:mail-quota:{digest}"

    def new_players(self, digest: str) -> str:
        return f"{self.prefix}:new-players:{digest}"

    def latest_board(self, digest: str) -> str:
        return f"{self.prefix}:latest-board:{digest}"

    def token(self, digest: str) -> str:
        return f"{self.prefix}:token:{digest}"


def owner_of(key: str) -> str:
    """The id in a tag such as {player:ID}."""
    return key[key.index("{") : key.index("}")].partition(":")[2]


def slot_of(key: str | bytes) -> int:
    """A key's or a channel's slot in Redis Cluster."""
    whole = key.encode() if isinstance(key, str) else key
    tag, closed, _ = whole.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if tag and closed else whole, 0) % SLOTS


def partition_number(match_id: str, count: int) -> int:
    return zlib.crc32(match_id.encode()) % count


def _spread_tag(number: int, count: int) -> str:
    """A tag whose slot is in the partition's own range of slots, so that shards get equal work."""
    tags = (f"p{number}-{salt}" for salt in itertools.count())
    return next(tag for tag in tags if slot_of(tag) * count // SLOTS == number)


def _spread_tag_with_count(number: int, count: int) -> str:
    """The same without a search. A CRC is linear: a salt of a fixed length flips the same bits of any tag's slot."""
    start = f"p{number}-{count}"
    first_slot = -(-number * SLOTS // count)
    return start + _salts()[slot_of(start + "\0" * _SALT_DIGITS) ^ first_slot]


@functools.cache
def _salts() -> dict[int, str]:
    """By the bits that each flips."""
    salts: dict[int, str] = {}
    for number in itertools.takewhile(lambda _: len(salts) < SLOTS, range(10**_SALT_DIGITS)):
        salt = f"{number:0{_SALT_DIGITS}}"
        salts[slot_of(salt)] = salt
    return salts
