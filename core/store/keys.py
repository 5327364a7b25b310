"""Every key and channel. The part in braces is the Redis Cluster hash tag, and no script leaves its tag.

PREFIX:{cluster}:settings          hash    format and number of partitions
PREFIX:{cluster}:workers           zset    "WORKER GAME:VERSION..." -> when it stops counting as present
PREFIX:{cluster}:rebalance         channel a worker has come, gone or let a partition go
PREFIX:{cluster}:token-news        channel revoked tokens, bound session keys, deleted players

PREFIX:{pN-x}:lease                string  the owner's token, with an expiry
PREFIX:{pN-x}:pulse                hash    when a worker and a gateway were last heard
PREFIX:{pN-x}:outages              list    the ledger: "start_ms end_ms reason"
PREFIX:{pN-x}:ready                zset    match with mail -> since when
PREFIX:{pN-x}:timers               zset    match -> when its next timer is due
PREFIX:{pN-x}:presence             zset    "MATCH PLAYER" -> when they count as away
PREFIX:{pN-x}:running              hash    "GAME:VERSION" -> matches that have not ended
PREFIX:{pN-x}:parked               set     matches that their worker cannot run
PREFIX:{pN-x}:suspect:INPUT        string  workers that began an input and did not finish, with an expiry
PREFIX:{pN-x}:outbox               stream  facts for the lists
PREFIX:{pN-x}:match:ID             hash    the head: tip, committed_ms, record, state; parked_ms while parked
PREFIX:{pN-x}:mailbox:ID           stream  commands and signals that wait
PREFIX:{pN-x}:log:ID               list    the origin, then an entry for each seq
PREFIX:{pN-x}:frames:ID            list    the last bulletins
PREFIX:{pN-x}:wake                 channel the ready set has stopped being empty
PREFIX:{pN-x}:feed:ID              channel a match's bulletins
PREFIX:{pN-x}:answers:GATEWAY      channel acks and refusals

PREFIX:{player:ID}:profile         hash    format, name, password hash, external id
PREFIX:{player:ID}:matches         zset    match -> when the player sat down
PREFIX:{player:ID}:public-matches  zset    those of them that are not private
PREFIX:{player:ID}:open            zset    open match that they created -> when its place lapses
PREFIX:{player:ID}:notices:unasked list    the numbers of their challenge notices
PREFIX:{player:ID}:keys            zset    session key -> when it expires
PREFIX:{player:ID}:key:ID          hash    a session key's lock, with its expiry
PREFIX:{board:GAME}:newest         zset    open match -> when it was created
PREFIX:{board:GAME}:expiry         zset    open match -> when it expires
PREFIX:{player or board}:notices   zset    "NUMBER notice" -> its number; also a channel
PREFIX:{player or board}:cursors   hash    partition -> the last fact applied; the last notice's number
PREFIX:{results}:feed              stream  ended matches, numbered; its cursors are beside it

PREFIX:{ladder:NAME}:log           list    rated results, in the order in which they counted
PREFIX:{ladder:NAME}:counted       set     the matches that have been dealt with
PREFIX:{ladder:NAME}:ratings       zset    player -> negated rating
PREFIX:{ladder:NAME}:standings     hash    player -> standing
PREFIX:{ladder:NAME}:factions      hash    faction -> standing
PREFIX:{ladder:NAME}:history:ID    list    a player's ratings, newest first
PREFIX:{ladder:NAME}:met:DAY:IDS   string  rated results between these players on a day, with an expiry

PREFIX:name:DIGEST                 string  the player who signs in with a name
PREFIX:external:DIGEST             string  the player with a studio's own id
PREFIX:latest-board:DIGEST         string  a correspondence session's, with an expiry
PREFIX:token:DIGEST                string  a token's holder, with an expiry
"""

import binascii
import itertools
import re
import zlib

MAX_PARTITIONS = 256
_SLOTS = 16_384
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
    def __init__(self, prefix: str, number: int, count: int) -> None:
        super().__init__(prefix, _spread_tag(number, count))
        self.number = number
        self.script_keys = self.guarded("pulse")


class Keys:
    def __init__(self, prefix: str) -> None:
        if not _PREFIX.fullmatch(prefix):
            raise ValueError(f"a key prefix is 1 to 64 letters, digits and _ . : -, and {prefix!r} is not")
        self.prefix = prefix
        self.cluster = Slot(prefix, "cluster")
        self.results = Slot(prefix, "results")

    def partitions(self, count: int) -> list[Partition]:
        return [Partition(self.prefix, number, count) for number in range(count)]

    def player(self, player_id: str) -> Slot:
        return Slot(self.prefix, f"player:{player_id}")

    def board(self, game: str) -> Slot:
        return Slot(self.prefix, f"board:{game}")

    def ladder(self, name: str) -> Slot:
        return Slot(self.prefix, f"ladder:{name}")

    def name(self, digest: str) -> str:
        return f"{self.prefix}:name:{digest}"

    def external(self, digest: str) -> str:
        return f"{self.prefix}:external:{digest}"

    def latest_board(self, digest: str) -> str:
        return f"{self.prefix}:latest-board:{digest}"

    def token(self, digest: str) -> str:
        return f"{self.prefix}:token:{digest}"


def partition_number(match_id: str, count: int) -> int:
    return zlib.crc32(match_id.encode()) % count


def _spread_tag(number: int, count: int) -> str:
    """A tag whose slot lies in the partition's own share of the slots, so that shards get equal work."""
    tags = (f"p{number}-{salt}" for salt in itertools.count())
    return next(tag for tag in tags if binascii.crc_hqx(tag.encode(), 0) % _SLOTS * count // _SLOTS == number)
