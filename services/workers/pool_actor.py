"""A pool of tickets as an actor: it has a mailbox, a tip and a log as a match has, and commits with them.

Its log is a journal of the tickets that came and went, which is written anew once most of it is stale. A ticket
leaves in the commit that puts its outcome into the outbox, so it has one outcome, whoever dies when.
"""

import random
import secrets

import msgspec

from turnkeep import limits
from turnkeep.engine.facts import Fact, Paired, Withdrawn
from turnkeep.engine.formats import FORMAT, UnknownFormat, check_format
from turnkeep.engine.pool import Pool, Ticket, is_too_old_to_enter
from turnkeep.ids import derived_id
from turnkeep.refusals import Refused
from turnkeep.store.batches import Batch, Delivery, Taken, Write
from turnkeep.store.matches import StoredMatch
from turnkeep.store.messages import Outcome, decode_mail
from turnkeep.store.outbox import encode_fact
from turnkeep_services.logs import log

_PAIR_EVERY_MS = 1000
_SPARE_PAGES = 64


class _Gone(msgspec.Struct, array_like=True):
    player: str
    ticket: str
    issued_ms: int


class _Page(msgspec.Struct):
    """One commit's part of the journal."""

    came: list[Ticket] = []
    gone: list[_Gone] = []
    format: int = FORMAT


class PoolActor:
    has_old_rules = False

    def __init__(self, actor_id: str) -> None:
        self.id = actor_id
        self.tip = ""
        self.stored: StoredMatch | None = None
        self._pool: Pool | None = Pool()
        self._pages = 0
        self._page = _Page()
        self._facts: list[Fact] = []

    @property
    def is_worth_caching(self) -> bool:
        return self._pool is not None and self.tip != ""

    def wake(self, _owned_since_ms: int, _taken: Taken) -> None:
        stored, self.stored = self.stored, None
        if stored is None or (pool := self._pool) is None:
            return
        self.tip, self._pages = stored.tip, len(stored.items)
        try:
            for page in (msgspec.json.decode(item, type=_Page) for item in stored.items):
                check_format(page.format)
                for gone in page.gone:
                    pool.remove(gone.player, gone.ticket, gone.issued_ms)
                for ticket in page.came:
                    if ticket.id not in pool.gone:
                        pool.add(ticket)
        except (UnknownFormat, msgspec.DecodeError) as error:
            log.error("pool cannot be read", pool=self.id, fault=type(error).__name__)
            self._pool = None

    def read(self, delivery: Delivery, taken: Taken, batch: Batch, until_s: float) -> None:
        for letter in delivery.letters:
            if letter.params:
                try:
                    mail, ticket = decode_mail(letter.mail), msgspec.json.decode(letter.params, type=Ticket)
                except (UnknownFormat, KeyError, ValueError) as error:
                    # Left in the mailbox, it would end each worker that took the partition.
                    log.error("a pool's letter cannot be read", pool=self.id, fault=type(error).__name__)
                else:
                    batch.answers[mail.gateway].append((mail.ticket, self._obey(mail.kind, ticket, taken.now_ms)))
            elif self._pool and (absent := self._pool.waiting.get(letter.mail.decode().removeprefix("away "))):
                self._withdraw(self._pool, absent, "expired")
        batch.add(
            delivery, delivery.letters[-1], self._write(self._pool, taken.now_ms) if self._pool else Write(self.tip)
        )

    def turn_down(self, delivery: Delivery, taken: Taken, batch: Batch) -> None:
        """No game's code runs here, so it was not this letter that workers died on."""
        self.read(delivery, taken, batch, 0)

    def committed(self, _at_ms: int) -> int:
        return 0

    def _obey(self, kind: str, ticket: Ticket, now_ms: int) -> Outcome:
        if (pool := self._pool) is None:
            return Refused("unavailable", "This pool cannot be read at present.", retry_after_ms=5000)
        if kind == "leave":
            if ticket.id not in pool.gone:
                self._withdraw(pool, ticket, "cancelled")
        elif not pool.knows(ticket):
            if is_too_old_to_enter(ticket.issued_ms, now_ms):
                self._withdraw(pool, ticket, "expired")
            elif len(pool.waiting) >= limits.TICKETS_PER_POOL:
                return Refused("pool_full", f"{limits.TICKETS_PER_POOL} tickets wait with these options already.")
            else:
                if earlier := pool.waiting.get(ticket.player):
                    self._withdraw(pool, earlier, "cancelled")
                pool.add(ticket)
                self._page.came.append(ticket)
        return 0

    def _withdraw(self, pool: Pool, ticket: Ticket, status: str) -> None:
        self._remove(pool, ticket)
        self._facts.append(Withdrawn(self.id, ticket.player, ticket.id, status))

    def _remove(self, pool: Pool, ticket: Ticket) -> None:
        pool.remove(ticket.player, ticket.id, ticket.issued_ms)
        self._page.gone.append(_Gone(ticket.player, ticket.id, ticket.issued_ms))

    def _pair(self, pool: Pool, now_ms: int) -> None:
        for group in pool.groups(now_ms):
            for ticket in group:
                self._remove(pool, ticket)
            oldest = group[0]
            if not oldest.is_personal:
                random.shuffle(group)
            tickets = {ticket.player: ticket.id for ticket in group}
            match_id = derived_id(self.id, oldest.id)
            self._facts.append(
                Paired(match_id, oldest.game, oldest.version, oldest.options, oldest.is_personal, tickets)
            )

    def _write(self, pool: Pool, now_ms: int) -> Write:
        self._pair(pool, now_ms)
        page, self._page = self._page, _Page()
        facts, self._facts = [*map(encode_fact, self._facts)], []
        is_idle = not page.came and not page.gone
        if is_idle and not pool.waiting and all(is_too_old_to_enter(each, now_ms) for each in pool.gone.values()):
            self.tip, self._pages = "", 0
            return Write("", fate="emptied")
        could_pair = len(pool.waiting) >= next((each.seats for each in pool.waiting.values()), 1)
        write = Write(self.tip, now_ms + (_PAIR_EVERY_MS if could_pair else limits.TICKET_ENTRY_MS), facts=facts)
        if not is_idle:
            self._pages += 1
            if self._pages > len(pool.waiting) + len(pool.gone) // 8 + _SPARE_PAGES:
                pool.forget_old(now_ms)
                page = _Page([*pool.waiting.values()], [_Gone("", *each) for each in pool.gone.items()])
                self._pages, write.fate = 1, "rewritten"
            write.tip = self.tip = secrets.token_urlsafe(8)
            write.record, write.state, write.log_items = b"{}", b"{}", [msgspec.json.encode(page)]
        return write
