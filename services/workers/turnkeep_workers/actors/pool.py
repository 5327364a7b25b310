"""A pool of tickets as an actor.

Its log is a journal of the tickets that came and went. A ticket leaves in the same commit that puts its outcome into
the outbox, so it has exactly one outcome, whenever a worker dies.

Each round does a bounded amount of loading or pairing. While work remains, the pool leaves its envelopes or its tick
in the mailbox, so that its next round follows at once.
"""

import random
import secrets
from collections.abc import Iterator
from typing import Self

import msgspec

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.failures import Overrun, describe_failure
from turnkeep.engine.formats import PairedTicket
from turnkeep.engine.live import Supervisor
from turnkeep.engine.stored_types import POOL_PAGE, NotYetReadable, UnknownFormat
from turnkeep.ids import derived_id
from turnkeep.matchmaking.formats import Ticket, deciding_ticket
from turnkeep.matchmaking.grouping import Group
from turnkeep.matchmaking.journal import PAGES_PER_READ, Journal
from turnkeep.matchmaking.pool import Pool, is_too_old_to_enter
from turnkeep.matchmaking.tickets import POLLING, POOL
from turnkeep.process.logs import log, traceback_frames
from turnkeep.redis import RedisRouter, StorageFault, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime.actor import Actor, ToFetch
from turnkeep.runtime.commit import Batch, Mailbox, Taken, Write
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import OutboxEvent, PlayerNotified, PlayersPaired, TicketWithdrawn
from turnkeep.runtime.mailbox import Envelope, Outcome
from turnkeep.runtime.outbox import encode_event
from turnkeep.runtime.seal import unless_sealed

_RETRY_MS = 1000
# By then a newer worker may have the partition.
_UNREADABLE_RETRY_MS = 10_000
_NOTICE_TEXTS = {"queued": "Your party is looking for a match.", "unqueued": "Your party has stopped looking."}


class PoolActor(Actor):
    kind = POOL

    def __init__(self, actor_id: str, _catalog: Catalog, supervisor: Supervisor) -> None:
        self.id = actor_id
        self.tip = ""
        # What `fetch` left for `load`: further pages of the journal.
        self.fetched: list[bytes] | StorageFault | None = None
        self._fault: StorageFault | None = None
        pool = Pool(random.Random())
        # None if it cannot be read, or must be loaded again.
        self._pool: Pool | None = pool
        self._journal = Journal(pool)
        self._supervisor = supervisor
        self._events: list[OutboxEvent] = []

    @property
    def is_cacheable(self) -> bool:
        return self._pool is not None and self.tip != ""

    @property
    def is_loading(self) -> bool:
        return self._pool is not None and (self._journal.is_loading or self._pool.has_urgent_turns)

    @classmethod
    async def fetch(cls, router: RedisRouter, deployment: Deployment, actors: ToFetch[Self]) -> None:
        """If a journal has changed since its mailbox was read, so has its tip, and the round's commit is rejected."""
        wanting = [*actors.stored, *(actor for actor in actors.loading if actor._journal.needs_pages)]
        calls = []
        for actor in wanting:
            key, start = deployment.partition_of(actor.id).key(f"log:{actor.id}"), actor._journal.pages_read
            calls.append(unless_sealed(("LRANGE", key, start, start + PAGES_PER_READ - 1)))
        for actor, reply in zip(wanting, await router.try_all(calls) if calls else (), strict=True):
            if isinstance(reply, Unavailable) and not isinstance(reply, StorageFault):
                raise reply
            actor.fetched = reply

    def load(self, mailbox: Mailbox, taken: Taken, owned_since_ms: int) -> bool:
        fetched, self.fetched = self.fetched, None
        if isinstance(fetched, StorageFault):
            self.tip, self._pool, self._fault = mailbox.tip, None, fetched
        elif fetched is not None:
            self.tip = mailbox.tip
            self._journal.receive(fetched)
        return True

    def handle(self, mailbox: Mailbox, taken: Taken, batch: Batch, until_s: float) -> None:
        try:
            self._journal.load_some()
        except (UnknownFormat, ValueError) as error:
            log.error("pool cannot be read", pool=self.id, fault=type(error).__name__)
            self._pool = None
        if self._pool and self._journal.is_loading:
            batch.add(mailbox, 0, Write(self.tip))
            return
        now_ms = taken.now_ms
        for envelope in mailbox.envelopes:
            if not envelope.is_signal:
                batch.answer(envelope, self._apply(envelope, now_ms))
            elif envelope.kind in ("away", "back") and self._pool:
                self._note_presence(self._pool, envelope.name, now_ms, is_away=envelope.kind == "away")
        write = self._write(self._pool, now_ms) if self._pool else Write(self.tip, now_ms + _UNREADABLE_RETRY_MS)
        handled, last = len(mailbox.envelopes), mailbox.envelopes[-1]
        if self._pool and self._pool.has_urgent_turns and last.is_signal and last.kind == "tick":
            handled -= 1
        batch.add(mailbox, handled, write)

    def _note_presence(self, pool: Pool, name: str, now_ms: int, *, is_away: bool) -> None:
        if (ticket := pool.waiting.get(name.removeprefix(POLLING))) is None:
            return
        if is_away and not name.startswith(POLLING):
            self._withdraw(pool, ticket, "expired", now_ms)
        elif ticket.is_silent != is_away and POOL_PAGE.in_use > 1:
            self._journal.add(msgspec.structs.replace(ticket, is_silent=is_away))

    def _apply(self, envelope: Envelope, now_ms: int) -> Outcome:
        try:
            ticket = msgspec.json.decode(envelope.params, type=Ticket)
        except ValueError as error:
            log.error("a pool's envelope cannot be read", pool=self.id, fault=type(error).__name__)
            return NotYetReadable()
        if (pool := self._pool) is None:
            return self._fault or Refused("unavailable", "This pool cannot be read at present.", retry_after_ms=5000)
        # A gateway may learn of a version switch a moment before this worker does.
        is_too_new = POOL_PAGE.in_use == 1 and ticket.needs_version_2
        if envelope.kind not in ("enter", "leave", "reblock") or is_too_new:
            return NotYetReadable()
        if envelope.kind == "reblock":
            if pool.is_waiting(ticket):
                self._journal.add(msgspec.structs.replace(pool.waiting[ticket.player], blocked=ticket.blocked))
        elif ticket.id in pool.gone:
            # A member's record may have been stored after the outcome went out. For the others, the first one stands.
            if ticket.party:
                self._events += (TicketWithdrawn(self.id, player, ticket.id, "cancelled") for player in ticket.players)
        elif envelope.kind == "leave":
            self._withdraw(pool, ticket, "cancelled", now_ms)
        elif not pool.is_waiting(ticket):
            return self._enter(pool, ticket, now_ms)
        # A pool has no seq, so any number means success.
        return 0

    def _enter(self, pool: Pool, ticket: Ticket, now_ms: int) -> Outcome:
        if is_too_old_to_enter(ticket.issued_ms, now_ms):
            self._withdraw(pool, ticket, "expired", now_ms)
            return 0
        if len(pool.waiting) >= limits.TICKETS_PER_POOL:
            return Refused("pool_full", f"{limits.TICKETS_PER_POOL} tickets wait with these options already.")
        if earlier := pool.waiting.get(ticket.player):
            self._withdraw(pool, earlier, "cancelled", now_ms)
        self._journal.add(msgspec.structs.replace(ticket, entered_ms=now_ms) if POOL_PAGE.in_use > 1 else ticket)
        self._notify(ticket, "queued", now_ms)
        return 0

    def _withdraw(self, pool: Pool, ticket: Ticket, status: str, now_ms: int) -> None:
        if pool.is_waiting(ticket):
            self._notify(ticket, "unqueued", now_ms, status=status)
        self._journal.remove(ticket)
        self._events += (TicketWithdrawn(self.id, player, ticket.id, status) for player in ticket.players)

    def _notify(self, ticket: Ticket, kind: str, now_ms: int, **details: str) -> None:
        if ticket.party:
            about = {"game": ticket.game, "party": ticket.party.id, "ticket": ticket.id, "at_ms": now_ms}
            notice = {"kind": kind, **about, "match": None, "path": None, "text": _NOTICE_TEXTS[kind], **details}
            self._events += (PlayerNotified(player, notice) for player in ticket.players)

    def _pair(self, pool: Pool, now_ms: int) -> None:
        groups = pool.groups(now_ms)
        while group := self._next_group(groups):
            for ticket in group.tickets:
                self._journal.remove(ticket)
            # With the time, since a key that is used again after an hour gives a new ticket the old one's id.
            first = group.tickets[0]
            self._events.append(_paired(derived_id(self.id, f"{first.id} {first.issued_ms}"), group, now_ms))

    def _next_group(self, groups: Iterator[Group]) -> Group | None:
        try:
            return self._supervisor.run(lambda: next(groups, None))
        except (Exception, Overrun) as error:
            log.error("pairing failed", pool=self.id, fault=describe_failure(error), where=traceback_frames(error))
            # The search changes no ticket, so this round still commits. Reloading restores any turns that it lost.
            self._pool = None
            return None

    def _write(self, pool: Pool, now_ms: int) -> Write:
        self._pair(pool, now_ms)
        pool.forget_old(now_ms)
        events, self._events = [*map(encode_event, self._events)], []
        pages, dropped = self._journal.flush()
        if not pages and not pool.waiting and all(is_too_old_to_enter(at_ms, now_ms) for at_ms in pool.gone.values()):
            self.tip = ""
            return Write("", events=events, ending="delete")
        wake_ms = pool.next_turn_ms(now_ms) if self._pool else now_ms + _RETRY_MS
        latest_ms = now_ms + limits.TICKET_ENTRY_MS
        write = Write(self.tip, latest_ms if wake_ms is None else min(wake_ms, latest_ms), events=events)
        if pages:
            write.tip = self.tip = secrets.token_urlsafe(8)
            write.record, write.state, write.log_items, write.drops_log_items = b"{}", b"{}", pages, dropped
        return write


def _paired(match_id: str, group: Group, now_ms: int) -> PlayersPaired:
    chooser = deciding_ticket(group.tickets) or group.tickets[0]
    # A challenger has the first seat.
    seats = sorted(group.seats, key=lambda player: chooser.is_personal and player != chooser.player)
    ticket_ids = {player: ticket.id for ticket in group.tickets for player in ticket.players}
    tickets = {player: ticket_ids[player] for player in seats if player in ticket_ids}
    event = PlayersPaired(match_id, chooser.game, chooser.version, chooser.options, chooser.is_personal, tickets)
    if POOL_PAGE.in_use > 1:
        event.seats = seats
        event.personal = {player: own for ticket in group.tickets for player, own in (ticket.personal or {}).items()}
        event.paired = [
            PairedTicket(ticket.id, ticket.players, ticket.entered_ms or now_ms, now_ms) for ticket in group.tickets
        ]
    return event
