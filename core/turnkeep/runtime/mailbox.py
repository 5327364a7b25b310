"""Envelopes, and how they get into an actor's mailbox.

A move's path: the gateway wraps it in an Envelope -> `submit`, here -> submit.lua. The worker gets it with its wake-up
or from take.lua, and its answer comes back to the gateway over pub/sub.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
import orjson

from turnkeep import limits
from turnkeep.engine.formats import Arrangement, PairedTicket
from turnkeep.engine.stored_types import ENVELOPE
from turnkeep.game.record import Brought, Fixture
from turnkeep.redis import Argument, Call, Partition, RedisRouter, Script, Unavailable
from turnkeep.redis.errors import FaultLog
from turnkeep.refusals import Refused, unknown_match
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed

SUBMIT = Script("redis/clock", "runtime/partition", "runtime/outage_log", "runtime/submit")

_FAULTS = FaultLog()
_ALWAYS = 2**53

# The seq at which a command took effect, or why it did not.
Outcome = int | Refused


@dataclass(frozen=True, eq=False)
class ActorKind:
    """What senders must know of a kind of actor. actor.py describes what workers must know."""

    # Ids of this kind begin with it. It is "NAME-", or "" for matches, whose ids have no hyphen.
    id_prefix: str
    # The kinds of envelope that may create an actor. Any other is refused unless the actor exists.
    created_by: tuple[str, ...]
    mailbox_limit: int
    full_detail: str
    # How much of the limit is kept for the players that the actor's record names, so that others cannot crowd them out.
    reserved_for_members: int = 0
    refuse_unknown: Callable[[str], Refused] = unknown_match


MATCH = ActorKind(
    id_prefix="",
    created_by=("create",),
    mailbox_limit=limits.WAITING_PER_MATCH,
    full_detail=f"Too many commands wait for this match: {limits.WAITING_PER_MATCH} at most.",
    reserved_for_members=limits.WAITING_PER_MATCH // 2,
)


def is_match_id(actor_id: str) -> bool:
    """Whether an actor is a match. The ids of every other kind begin with "NAME-"."""
    return "-" not in actor_id


class Envelope(msgspec.Struct, omit_defaults=True, gc=False, tag_field="format", tag=ENVELOPE.newest):
    """A command on its way from a sender, through a mailbox, to an actor.

    A signal is an envelope that the runtime queues by itself, and it alone has no params. Its kind is "tick", with a
    time as its name, or "left", "away" or "back", with a player's id as its name.
    """

    # Each kind of actor defines its own. A match takes "create", "command", "clear", "abort", "retry", "forfeit"
    # and "migrate".
    kind: str
    name: str
    player: str
    player_name: str
    command_id: str | None = None
    if_seq: int | None = None
    key: Literal["unbound", "bound"] | None = None
    # Where the answer goes, and the number by which that sender recognizes it.
    reply_to: str = msgspec.field(default="", name="gateway")
    reply_number: int = msgspec.field(default=0, name="ticket")
    version: int = 0
    arrangement: Arrangement | None = None
    # How long it, and the frame that it responds to, waited in our servers before it reached the mailbox.
    delay_ms: int = 0
    # As in a log's Entry.
    seat: int | None = None
    seating: list[str] | None = None
    brought: dict[str, Brought] | None = None
    tickets: list[PairedTicket] | None = None
    fixture: Fixture | None = None
    # Only for showing the sender, so it needs no version: release 0.1 ignores it.
    is_guest: bool = msgspec.field(default=False, name="guest")
    # Only if the gateway traces it. It needs no version either.
    traceparent: str | None = None

    # The fields above are stored as one JSON header, and those below are not part of it.
    actor_id: str = ""
    # Only `submit` reads this.
    actor_kind: ActorKind = MATCH
    # And this, for a creation that may be a repeat: a time when no match had its id.
    unused_ms: int = _ALWAYS
    # Stored beside the header, and opaque to all but the actor.
    params: bytes = b""
    # Set when it is read from the mailbox.
    stream_id: bytes = b""

    @property
    def is_signal(self) -> bool:
        return not self.params

    @property
    def received_ms(self) -> int:
        return int(self.stream_id[: self.stream_id.index(b"-")])


async def submit(
    router: RedisRouter, envelopes: Mapping[Partition, Sequence[Envelope]]
) -> list[tuple[Envelope, Refused]]:
    """Queues the envelopes in one round trip, and returns those that are not known to be queued."""
    batches: defaultdict[tuple[Partition, ActorKind], list[Envelope]] = defaultdict(list)
    for partition, batch in envelopes.items():
        for envelope in batch:
            batches[partition, envelope.actor_kind].append(envelope)
    replies = await router.try_all([_submit_call(*target, batch) for target, batch in batches.items()])
    failures: list[tuple[Envelope, Refused]] = []
    for batch, reply in zip(batches.values(), replies, strict=True):
        if isinstance(reply, Unavailable):
            failures.extend((envelope, reply) for envelope in batch)
        else:
            failures.extend((batch[index], _refusal(batch[index], reason)) for index, reason in reply)
    return failures


def _submit_call(partition: Partition, kind: ActorKind, envelopes: Sequence[Envelope]) -> Call:
    arguments: list[Argument] = [kind.mailbox_limit, kind.reserved_for_members]
    for envelope in envelopes:
        unused_ms = envelope.unused_ms if envelope.kind in kind.created_by else b""
        arguments += envelope.actor_id, encode_header(envelope), envelope.params, unused_ms
    return SUBMIT(partition.script_keys, *arguments)


def _refusal(envelope: Envelope, reason: bytes) -> Refused:
    if reason == b"unknown":
        return envelope.actor_kind.refuse_unknown(envelope.actor_id)
    if reason == b"stale":
        return Unavailable("a creation must be checked against the archive again")
    if reason == b"damaged":
        return _FAULTS.record("submit.lua", f"mailbox:{envelope.actor_id}", "WRONGTYPE it is not a stream")
    return Refused("mailbox_full", envelope.actor_kind.full_detail)


class _ReplyAddress(msgspec.Struct):
    """The fields that every version of the header keeps."""

    gateway: str = ""
    ticket: int = 0


_decode_header = msgspec.json.Decoder(Envelope).decode


def encode_header(envelope: Envelope) -> bytes:
    return ENVELOPE.encode_struct(
        msgspec.structs.replace(envelope, actor_id="", actor_kind=MATCH, unused_ms=_ALWAYS, params=b"")
    )


def decode_envelope(actor_id: str, stream_id: bytes, header: bytes, params: bytes) -> Envelope:
    """Decodes a mailbox's entry. It never raises, since one bad entry must not stop a whole partition."""
    if params:
        try:
            envelope = _decode_header(header)
        except Exception:
            envelope = _decode_other_version(header)
    else:
        kind, _, name = header.decode(errors="replace").partition(" ")
        envelope = Envelope(kind, name, "", "")
    envelope.actor_id, envelope.stream_id, envelope.params = actor_id, stream_id, params
    return envelope


def _decode_other_version(header: bytes) -> Envelope:
    """A header that this release cannot read gets the kind "unreadable", and keeps its reply address if it can."""
    address = _ReplyAddress()
    with contextlib.suppress(Exception):
        address = msgspec.json.decode(header, type=_ReplyAddress)
        return ENVELOPE.decode_struct(header, Envelope)
    return Envelope("unreadable", "", "", "", reply_to=address.gateway, reply_number=address.ticket)


def encode_answers(answers: Sequence[tuple[int, Outcome]]) -> bytes:
    return orjson.dumps(answers, default=lambda refusal: (refusal.code, refusal.detail, refusal.retry_after_ms))


def decode_answers(message: bytes) -> list[tuple[int, Outcome]]:
    return [
        (ticket, seq if type(seq) is int else Refused(seq[0], seq[1], retry_after_ms=seq[2]))
        for ticket, seq, *_ in orjson.loads(message)
    ]


async def has_envelopes(router: RedisRouter, deployment: Deployment, actor_id: str) -> bool:
    mailbox = deployment.partition_of(actor_id).key(f"mailbox:{actor_id}")
    return bool(await router.call(unless_sealed(("XLEN", mailbox))))


async def waiting_envelopes(router: RedisRouter, partition: Partition, actor_id: str) -> list[dict[str, str]]:
    """The mailbox's entries as they are stored."""
    entries = await router.call(unless_sealed(("XRANGE", partition.key(f"mailbox:{actor_id}"), "-", "+")))
    return [
        {"id": stream_id.decode(), "mail": fields[1].decode(), "params": fields[3].decode()}
        for stream_id, fields in entries
    ]
