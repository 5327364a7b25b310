"""The Redis calls of a worker's round, in order: take.lua, commit.lua, and under a strict durability publish.lua.

A move's path: the worker's loop.py gets it from `taken_from` or `take`. The actor adds a Write to a Batch -> `commit`
-> commit.lua.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from turnkeep import limits
from turnkeep.engine.live import NO_HORIZON
from turnkeep.engine.outages import OutageLog
from turnkeep.redis import Argument, Call, RedisRouter, Script, Unavailable
from turnkeep.runtime.credit import DEFERRED_BEYOND_MS
from turnkeep.runtime.heartbeats import KnownOutageLog, RunnerHeartbeat
from turnkeep.runtime.leases import Lease
from turnkeep.runtime.mailbox import Envelope, Outcome, decode_envelope, encode_answers

TAKE = Script("redis/clock", "runtime/partition", "runtime/outage_log", "runtime/take")
COMMIT = Script("redis/clock", "runtime/partition", "runtime/commit")
PUBLISH = Script("redis/clock", "runtime/partition", "runtime/publish")

ACTORS_PER_BATCH = 64
# Shared between the round's partitions, so that a move waits no longer on a worker that has many.
DEFERRED_PER_ROUND = 128
ENVELOPES_PER_ACTOR = 8
# For an actor that is not a match. All of a game's players may send to it, and it must keep up with them.
ENVELOPES_PER_SHARED_ACTOR = 48
# A ring buffer in the actor's head, so that one HSET stores both a state and its frame.
UPDATE_FIELDS = [b"frame:%d" % slot for slot in range(limits.STORED_FRAMES)]

# What becomes of an ended actor's keys: they are compacted later, expire in an hour, or are deleted now.
Ending = Literal["compact", "expire", "delete"]
# An actor is stuck while its timer keeps failing.
Health = Literal["healthy", "stuck"]


class Rejected(Enum):
    # The lease is no longer this worker's.
    FENCED = b"fenced"
    # An actor's tip has changed since it was read.
    STALE = b"stale"


class Mailbox(Struct):
    actor_id: str
    # The actor's tip when its envelopes were read, or "" if it does not exist.
    tip: str
    envelopes: list[Envelope]


class Taken(NamedTuple):
    now_ms: int
    known_outages: KnownOutageLog
    # Includes the ongoing outages, up to now.
    outage_log: OutageLog
    # The id of the last message that an earlier commit held and nobody has published, or b"".
    unpublished: bytes
    mailboxes: list[Mailbox]
    # No timer may fire beyond it, since a move that would beat the timer may still be in a gateway.
    horizon_ms: int = NO_HORIZON
    # The timers of a match with a house bot run only while a job runner is up.
    runners: RunnerHeartbeat = RunnerHeartbeat()


@dataclass(eq=False)
class Owner:
    """What a partition's owner carries from one round to the next."""

    lease: Lease
    _: KW_ONLY
    known_outages: KnownOutageLog = field(default_factory=KnownOutageLog)
    # The held messages before this stream id are published.
    unpublished_from: str = "0-1"


async def take(
    router: RedisRouter, owners: Sequence[Owner], runners: RunnerHeartbeat
) -> list[Taken | Rejected | Unavailable]:
    sizes = ACTORS_PER_BATCH, ENVELOPES_PER_ACTOR, ENVELOPES_PER_SHARED_ACTOR
    deferred = -(-DEFERRED_PER_ROUND // len(owners)), DEFERRED_BEYOND_MS
    calls = [
        TAKE(
            owner.lease.partition.script_keys,
            owner.lease.token,
            *sizes,
            *deferred,
            owner.known_outages.newest_line,
            limits.AWAY_AFTER_MS,
            owner.unpublished_from,
        )
        for owner in owners
    ]
    # No barrier is needed: no client sees what is read here before the commit that follows is durable.
    replies = await router.try_all(calls, durable=False)
    return [
        _failure(reply) or _taken(reply, owner.known_outages, runners)
        for reply, owner in zip(replies, owners, strict=True)
    ]


def _taken(reply: list[Any], known: KnownOutageLog, runners: RunnerHeartbeat) -> Taken:
    _, now_ms, ended, ongoing, unpublished, flat, horizon_ms = reply
    if ended is not None or ongoing or known.ongoing:
        known = known.updated(ended, ongoing)
    outage_log = known.at(now_ms) if ongoing else known.ended
    return Taken(now_ms, known, outage_log, unpublished, _mailboxes(flat), horizon_ms, runners)


def taken_from(wake_up: bytes, known: KnownOutageLog, runners: RunnerHeartbeat) -> Taken | None:
    """What `take` would have returned just after submit.lua sent this wake-up, or None if only `take` can tell."""
    if not wake_up or known.ongoing:
        return None
    count, now_ms, horizon_ms, newest_outage, *flat = wake_up.split(b"\0")
    # Params are opaque, so they may contain the separator.
    if len(flat) != 5 * int(count) or newest_outage != known.newest_line:
        return None
    return Taken(int(now_ms), known, known.ended, b"", _mailboxes(flat), int(horizon_ms), runners)


def _mailboxes(flat: list[bytes]) -> list[Mailbox]:
    mailboxes: list[Mailbox] = []
    for actor_id, tip, stream_id, header, params in zip(*[iter(flat)] * 5, strict=True):
        if actor_id:
            mailboxes.append(mailbox := Mailbox(actor_id.decode(), tip.decode(), []))
        mailbox.envelopes.append(decode_envelope(mailbox.actor_id, stream_id, header, params))
    return mailboxes


class Write(Struct):
    """What one actor stores in a round. The tip, record, state and updates need log items, or edits other than None."""

    tip: str
    # When it next needs a tick.
    wake_ms: int | None = None
    record: bytes = b""
    state: bytes = b""
    log_items: Sequence[bytes] = ()
    # In pairs: one of UPDATE_FIELDS, and the match update to store there and to publish.
    updates: Sequence[bytes] = ()
    # For the outbox. A game's own events are in the updates.
    events: Sequence[bytes] = ()
    ending: Ending | None = None
    # Whether the log items replace the log instead of extending it.
    replaces_log: bool = False
    # How many of the log's oldest items are deleted.
    drops_log_items: int = 0
    # Whether every stored update but the last is deleted.
    drops_older_updates: bool = False
    # None for no change. Either value also means that it is no longer parked.
    health: Health | None = None
    # Parks it, as of this time.
    parked_ms: int | None = None
    # "GAME:VERSION", and what to add to the count of matches that run those rules.
    rules: str = ""
    running_change: int = 0
    # The "GAME:VERSION" that it migrated from, whose count falls by one.
    left_rules: str = ""
    # Changes to further keys of its own: a command, a key's name within the partition, and the command's arguments.
    edits: Sequence[Sequence[Argument]] | None = None


# The first and last index of some payloads in commit.lua's ARGV.
_Span = tuple[int, int]
# ARGV counts from 1, and begins with the lease token and the JSON.
_FIRST_PAYLOAD = 3


class _PackedWrite(Struct, omit_defaults=True, gc=False):
    """A Write as commit.lua reads it. Defaults are nil there, and times are strings so that Lua keeps every digit."""

    actor: str
    expected_tip: str
    # The stream id from which envelopes stay in the mailbox.
    keep_from: str
    tip: str
    wake_ms: str | None = None
    ending: Ending | None = None
    replaces_log: bool = False
    drops_log_items: int = 0
    health: Health | None = None
    parked_ms: str | None = None
    rules: str = ""
    running_change: int = 0
    left_rules: str = ""
    # The record and the state.
    head: _Span | None = None
    log: _Span | None = None
    updates: _Span | None = None
    dropped_updates: list[str] | None = None
    edits: list[_Span] | None = None


class _PackedBatch(Struct, gc=False):
    writes: list[_PackedWrite]
    events: _Span
    # In pairs: a gateway, and its answers.
    answers: _Span
    # Whether messages wait in Redis for publish.lua.
    holds_messages: bool


class Batch:
    """Collects one partition's commit."""

    def __init__(self, lease: Lease, holds_messages: bool = False) -> None:
        self.lease = lease
        self.events: list[bytes] = []
        self.answers: defaultdict[str, list[tuple[int, Outcome]]] = defaultdict(list)
        self._holds_messages = holds_messages
        self._writes: list[_PackedWrite] = []
        self._payloads: list[Argument] = []

    def add(self, mailbox: Mailbox, handled: int, write: Write) -> None:
        """Stores `write`, and removes the first `handled` envelopes from the mailbox."""
        packed = _PackedWrite(
            mailbox.actor_id,
            mailbox.tip,
            _id_after(mailbox.envelopes[handled - 1].stream_id) if handled else "0-1",
            write.tip,
            None if write.wake_ms is None else str(write.wake_ms),
            write.ending,
            write.replaces_log,
            write.drops_log_items,
            write.health,
            None if write.parked_ms is None else str(write.parked_ms),
            write.rules,
            write.running_change,
            write.left_rules,
        )
        if write.edits:
            packed.edits = [*map(self._attach, write.edits)]
        if write.log_items or write.edits is not None:
            packed.head = self._attach((write.record, write.state))
            packed.log, packed.updates = self._attach(write.log_items), self._attach(write.updates)
        if write.drops_older_updates:
            packed.dropped_updates = [name.decode() for name in UPDATE_FIELDS if name not in write.updates[-2:]]
        self._writes.append(packed)
        self.events += write.events

    def answer(self, envelope: Envelope, outcome: Outcome) -> None:
        self.answers[envelope.reply_to].append((envelope.reply_number, outcome))

    def call(self) -> Call:
        answers = [part for gateway, outcomes in self.answers.items() for part in (gateway, encode_answers(outcomes))]
        packed = _PackedBatch(self._writes, self._attach(self.events), self._attach(answers), self._holds_messages)
        return COMMIT(self.lease.partition.script_keys, self.lease.token, msgspec.json.encode(packed), *self._payloads)

    def _attach(self, payloads: Sequence[Argument]) -> _Span:
        """Payloads travel beside the JSON, since escaping them in it would slow every commit."""
        first = _FIRST_PAYLOAD + len(self._payloads)
        self._payloads += payloads
        return first, first + len(payloads) - 1


def _id_after(stream_id: bytes) -> str:
    milliseconds, _, count = stream_id.decode().partition("-")
    return f"{milliseconds}-{int(count) + 1}"


class Committed(NamedTuple):
    at_ms: int
    still_ready: int
    # The id of the last message that it held, or b"".
    watermark: bytes


async def commit(router: RedisRouter, batches: Sequence[Batch]) -> list[Committed | Rejected | Unavailable]:
    # The router ends this round trip with a barrier (redis/durability.py), so the commit is durable when it returns.
    replies = await router.try_all([batch.call() for batch in batches])
    return [_failure(reply) or Committed(*reply[1:]) for reply in replies]


async def publish(router: RedisRouter, watermarks: Mapping[Owner, bytes]) -> dict[Owner, int]:
    """Returns when each was published. If a call fails, its messages stay held until the partition's next round."""
    calls = [
        PUBLISH(owner.lease.partition.script_keys, owner.lease.token, owner.unpublished_from, last)
        for owner, last in watermarks.items()
    ]
    published_ms = {}
    for (owner, last), reply in zip(watermarks.items(), await router.try_all(calls, durable=False), strict=True):
        if not _failure(reply):
            owner.unpublished_from, published_ms[owner] = _id_after(last), reply[1]
    return published_ms


async def remove_published(router: RedisRouter, owners: Sequence[Owner]) -> None:
    """For an owner that takes no more. The next would publish these messages again."""
    await router.try_all(
        [("XTRIM", each.lease.partition.key("held"), "MINID", each.unpublished_from) for each in owners]
    )


def _failure(reply: Any) -> Rejected | Unavailable | None:
    if isinstance(reply, Unavailable):
        return reply
    return None if reply[0] == b"ok" else Rejected(reply[0])
