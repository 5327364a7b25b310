"""A tournament as an actor. turnkeep/tournaments/rules.py decides, and this loads it and stores the changes.

It loads its entrants and its running pairings, a page in each round, and never the finished pairings.
"""

import secrets
import time
from typing import Self

import msgspec

from turnkeep.engine import stored_types
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.failures import describe_failure
from turnkeep.engine.live import Supervisor
from turnkeep.engine.stored_types import NotYetReadable
from turnkeep.game.record import SERVER
from turnkeep.process.logs import log, traceback_frames
from turnkeep.redis import RedisRouter, StorageFault
from turnkeep.refusals import Refused
from turnkeep.runtime.actor import Actor, ToFetch
from turnkeep.runtime.commit import UPDATE_FIELDS, Batch, Mailbox, Taken, Write
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import Envelope, Outcome
from turnkeep.runtime.outbox import encode_event
from turnkeep.runtime.seal import unless_sealed
from turnkeep.tournaments.commands import TOURNAMENT, Command, Correct, Create, Remove, unknown_tournament
from turnkeep.tournaments.model import Tournament
from turnkeep.tournaments.rules import Rules, created
from turnkeep.tournaments.state import State, decode_entrant, is_entrant
from turnkeep.tournaments.store import PAGE, Tournaments

# By then a newer worker may have the partition.
_UNREADABLE_RETRY_MS = 10_000

_decode_command = msgspec.json.Decoder(Command).decode


class TournamentActor(Actor):
    kind = TOURNAMENT

    def __init__(self, actor_id: str, _catalog: Catalog, _supervisor: Supervisor) -> None:
        self.id = actor_id
        self.tip = ""
        # None if it does not exist, or has failed.
        self._rules: Rules | None = None
        self._has_failed = False
        # While it is loading, where the scan of its entrants goes on.
        self._cursor: bytes | None = None
        self._stored = b""
        self._is_archived = False

    @property
    def is_cacheable(self) -> bool:
        return self._rules is not None and self.tip != ""

    @property
    def is_loading(self) -> bool:
        return self._cursor is not None

    @classmethod
    async def fetch(cls, router: RedisRouter, deployment: Deployment, actors: ToFetch[Self]) -> None:
        """If a tournament changes between two pages, so does its tip, and it is loaded afresh."""
        store = Tournaments(router, deployment)
        for actor in (*actors.stored, *actors.loading):
            try:
                await actor._read_page(router, store)
            except (StorageFault, stored_types.UnknownFormat, ValueError, LookupError, TypeError) as error:
                actor._fail(error)

    async def _read_page(self, router: RedisRouter, store: Tournaments) -> None:
        if self._rules is None:
            tip, self._stored, invited, archived = await router.call(
                unless_sealed(("HMGET", store.key("match", self.id), "tip", "state", "invited", "archived"))
            )
            self._rules = Rules(State(stored_types.TOURNAMENT.decode_struct(self._stored, Tournament)))
            self.tip, self._rules.state.invited = tip.decode(), set(invited.decode().split())
            self._is_archived = archived is not None
        if self._is_archived:
            return
        state = self._rules.state
        scan = "HSCAN", store.key("entrants", self.id), self._cursor or 0, "COUNT", PAGE
        cursor, flat = await router.call(unless_sealed(scan))
        entrants = [*map(decode_entrant, filter(is_entrant, flat[1::2]))]
        numbers = sorted(
            {entrant.playing for entrant in entrants if entrant.playing is not None} - state.playing.keys()
        )
        state.playing |= {pairing.number: pairing for pairing in await store.numbered(self.id, numbers)}
        state.load(entrants)
        self._cursor = None if cursor == b"0" else cursor
        if not self.is_loading:
            self._rules.schedule.resume()

    def load(self, mailbox: Mailbox, taken: Taken, owned_since_ms: int) -> bool:
        if self._has_failed:
            self.tip = mailbox.tip
        return not self.is_loading

    def handle(self, mailbox: Mailbox, taken: Taken, batch: Batch, until_s: float) -> None:
        outcomes: list[Outcome] = []
        try:
            if not self._has_failed:
                for envelope in mailbox.envelopes:
                    outcomes.append(self._apply(envelope, taken))
                    if time.monotonic() > until_s:
                        break
                write = self._write(self._rules, taken) if self._rules else Write("")
        except Exception as error:
            self._fail(error)
        if self._has_failed:
            # Results that are dropped here are read from their matches when it is next loaded.
            outcomes = [Refused("unavailable", "This tournament cannot be run at present.")] * len(mailbox.envelopes)
            write = Write(mailbox.tip, taken.now_ms + _UNREADABLE_RETRY_MS if mailbox.tip else None)
        batch.add(mailbox, len(outcomes), write)
        for envelope, outcome in zip(mailbox.envelopes, outcomes, strict=False):
            if envelope.reply_to:
                batch.answer(envelope, outcome)

    def _apply(self, envelope: Envelope, taken: Taken) -> Outcome:
        """A tournament's seq is of no use to a sender, so any number means success."""
        if envelope.is_signal:
            return 0
        try:
            command = _decode_command(envelope.params)
        except ValueError:
            return NotYetReadable()
        organisers = (SERVER, self._rules.tournament.creator) if self._rules else ()
        if self._is_archived and isinstance(command, Correct | Remove) and envelope.player in organisers:
            # Only these need an ended tournament's entrants, and a gateway restores those before it sends one.
            return Refused("unavailable", "This tournament has just been archived. Try again.", retry_after_ms=100)
        try:
            if self._rules is None:
                if not isinstance(command, Create):
                    return unknown_tournament(self.id)
                self._rules = Rules(created(self.id, envelope.player, command, envelope.received_ms))
            self._rules.schedule.set_time(taken.now_ms, taken.outage_log)
            self._rules.apply(command, envelope.player)
        except Refused as refusal:
            return refusal
        return 0

    def _write(self, rules: Rules, taken: Taken) -> Write:
        state, tournament = rules.state, rules.tournament
        rules.schedule.set_time(taken.now_ms, taken.outage_log)
        write = Write(self.tip, rules.schedule.advance(taken.horizon_ms))
        write.events, write.log_items = [*map(encode_event, state.events)], [*map(msgspec.json.encode, state.actions)]
        state.events, state.actions, edits = [], [], state.take_edits()
        if edits or write.log_items or stored_types.TOURNAMENT.encode_struct(tournament) != self._stored:
            tournament.seq += 1
            write.tip = self.tip = secrets.token_urlsafe(8)
            write.state = self._stored = stored_types.TOURNAMENT.encode_struct(tournament)
            # The update only tells the gateways to read it again.
            write.record, write.edits, write.updates = b"{}", edits, (UPDATE_FIELDS[0], b"%d" % tournament.seq)
        return write

    def _fail(self, error: Exception) -> None:
        log.error(
            "a tournament cannot be run", id=self.id, fault=describe_failure(error), where=traceback_frames(error)
        )
        self._rules, self._cursor, self._has_failed = None, None, True
