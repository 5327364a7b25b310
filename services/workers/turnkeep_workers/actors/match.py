"""A match as an actor: it applies its envelopes in order, and says what to store and what to answer.

match_loader.py gets it from Redis, and lists its states.

A move's path: loop.py -> `handle` -> `_apply_envelope` -> engine/live.py, then `_write` -> runtime/commit.py.
"""

import secrets
import time

from turnkeep.engine import formats
from turnkeep.engine.formats import Entry, EntryKind, Origin
from turnkeep.engine.live import TIMER_RETRY_MS, LiveMatch
from turnkeep.engine.migration import steps_between
from turnkeep.engine.packing import refusal_once_packed
from turnkeep.engine.stored_types import LOG_ENTRY, NotYetReadable, UnknownFormat
from turnkeep.game.record import SERVER
from turnkeep.matches.events import events_of
from turnkeep.matches.updates import encode_update
from turnkeep.process.logs import log
from turnkeep.refusals import Refused, match_ended, unknown_match
from turnkeep.runtime.commit import UPDATE_FIELDS, Batch, Health, Mailbox, Taken, Write
from turnkeep.runtime.events import PlayerExpected
from turnkeep.runtime.lockouts import Hold
from turnkeep.runtime.mailbox import Envelope, Outcome
from turnkeep.runtime.outbox import encode_event
from turnkeep_workers.actors.match_loader import MatchLoader, outage_log_for

_CRASHING_TIMER_PAUSE_MS = 24 * 3600 * 1000
_PARKED_RETRY_MS = 1000
# The shortest and longest wait before a timer is checked again, while it waits for a job runner or a hold's end.
_RECHECK_MS = 200, 5000


class MatchActor(MatchLoader):
    def handle(self, mailbox: Mailbox, taken: Taken, batch: Batch, until_s: float) -> None:
        """Applies at least one envelope, and more while there is time. The rest stay in the mailbox."""
        if self.match and self.match.match_state.record.has_bot:
            # After a job runner's last heartbeat, there may have been no process to run the bot.
            horizon_ms = min(taken.horizon_ms, taken.runners.last_seen_ms)
            taken = taken._replace(outage_log=outage_log_for(self.match, taken), horizon_ms=horizon_ms)
        handled = 0
        commands: list[Envelope] = []
        outcomes: list[Outcome] = []
        try:
            for envelope in mailbox.envelopes:
                handled += 1
                if envelope.params and envelope.kind != "clear":
                    commands.append(envelope)
                    held = self._with_hold(taken) if self._hold else taken
                    outcomes.append(self._apply_envelope(envelope, held))
                elif self.match:
                    self._apply_unanswered(self.match, envelope, taken)
                if time.monotonic() > until_s:
                    break
            write = self._write(taken)
        except Exception as error:
            # Raising would end this worker and then each next owner, and stop every other match with them.
            self.tip, outcomes = mailbox.tip, [self._park(error, mailbox.envelopes[0].received_ms)] * len(commands)
            write = self._write(taken)
        batch.add(mailbox, handled, write)
        for envelope, outcome in zip(commands, outcomes, strict=True):
            batch.answer(envelope, outcome)

    def _apply_envelope(self, envelope: Envelope, taken: Taken) -> Outcome:
        if self._compacted or self._is_archived:
            return self._refuse_as_packed(envelope)
        try:
            if envelope.kind not in ("create", "command"):
                return self._apply_operator_action(envelope, taken)
            kind: EntryKind = "command" if envelope.kind == "command" else "create"
            entry = Entry(kind, envelope.name, envelope.received_ms, taken.now_ms, 0, envelope.player)
            entry.command_id, entry.params = envelope.command_id, envelope.params
            entry.arrangement, entry.seat = envelope.arrangement, envelope.seat
            entry.seating, entry.brought, entry.tickets = envelope.seating, envelope.brought, envelope.tickets
            entry.fixture = envelope.fixture
            if self.match is None:
                return self._parked_refusal or self._create(envelope, entry)
            if envelope.delay_ms:
                entry.received_ms = self.match.backdated(entry.received_ms, envelope.delay_ms)
            return self.match.command(entry, taken.outage_log, envelope, taken.horizon_ms)
        except Refused as refusal:
            # Copied, so that a game's faulty subclass fails here, where it harms only its own match.
            return Refused(refusal.code, refusal.detail, retry_after_ms=refusal.retry_after_ms)

    def _apply_unanswered(self, match: LiveMatch, envelope: Envelope, taken: Taken) -> None:
        """Applies a signal, or a request to clear an expired match. No sender waits for these."""
        kind, received_ms, now_ms = envelope.kind, envelope.received_ms, taken.now_ms
        if kind == "hold":
            self._hold = Hold.parse(envelope.name)
        outage_log = self._with_hold(taken).outage_log
        if not envelope.is_signal:
            match.clear(Entry("clear", "", received_ms, now_ms), outage_log)
        elif kind in ("away", "back"):
            entry = Entry("away" if kind == "away" else "back", "", received_ms, now_ms, player=envelope.name)
            match.set_presence(entry, outage_log, taken.horizon_ms)
        elif kind == "left":
            match.note_leaving(envelope.name)
        elif kind == "hold":
            # The credit so far changes the tip, so no other worker can go on from a copy that lacks the hold.
            match.tick(0, received_ms, now_ms, outage_log)
        elif kind != "tick":
            raise UnknownFormat(f"this Turnkeep does not know the signal {kind!r}")
        # In a hold, or with no job runner, each tick would add an entry that only gives credit. "tick 0" asks for that.
        elif envelope.name == "0" or not (self._is_held or (match.record.has_bot and taken.runners.outage_log.ongoing)):
            match.tick(min(int(envelope.name), taken.horizon_ms), received_ms, now_ms, outage_log)

    def _write(self, taken: Taken) -> Write:
        match, now_ms = self.match, taken.now_ms
        if match is None:
            if self._parked_ms is None or not self.tip:
                return Write(self.tip)
            # Retry soon at first, since its players' clocks are stopped and the cause may be temporary.
            retry_ms = min(max(now_ms - self._parked_ms, _PARKED_RETRY_MS), TIMER_RETRY_MS)
            return Write(self.tip, now_ms + retry_ms, parked_ms=self._parked_ms)
        record, write = match.match_state.record, Write(self.tip, match.wake_ms)
        if match.changes:
            self._write_changes(match, write)
        if record.deleted or record.ended:
            write.ending = "expire" if record.deleted else "compact"
        due_ms = now_ms if write.wake_ms is None else write.wake_ms
        if due_ms < now_ms and (self._is_held or (record.has_bot and taken.runners.last_seen_ms <= due_ms)):
            shortest_ms, longest_ms = _RECHECK_MS
            write.wake_ms = now_ms + min(max(now_ms - due_ms, shortest_ms), longest_ms)
        health: Health = "stuck" if match.is_stuck_at(now_ms) else "healthy"
        if health != self._health:
            write.health = self._health = health
        if self._lacks_presence and match.game.tracks_presence:
            # Presence signals were dropped while it was parked, or its old rules had none, so request each player's.
            expected = (PlayerExpected(self.id, player, player in record.away) for player in record.seats if player)
            write.events = [*map(encode_event, expected), *write.events]
        self._lacks_presence = False
        return write

    def _write_changes(self, match: LiveMatch, write: Write) -> None:
        record = match.match_state.record
        log_items: list[bytes] = []
        updates: list[bytes] = []
        events: list[bytes] = []
        for change in match.changes:
            seq = change.after.seq
            previous_tip, self.tip = self.tip, f"{self._tip_stem}{seq}"
            if change.before is None:
                log_items.append(self._origin)
            else:
                update = encode_update(self.id, change, self.tip, previous_tip)
                updates += UPDATE_FIELDS[seq % match.game.stored_frames], update
            log_items.append(formats.encode_entry(change.entry))
            if caused := events_of(self.id, change):
                events += map(encode_event, caused)
        write.tip, write.log_items, write.updates, write.events = self.tip, log_items, updates, events
        write.record, write.state = formats.encode_record(record, self._unknown_fields), match.state_json
        if record.deleted or record.ended:
            # Memos are erased when a match ends, and older frames may show them.
            write.drops_older_updates = record.deleted or bool(change.before and change.before.memos)
        first = match.changes[0].before
        if first and first.rules_version != record.rules_version:
            write.left_rules, first = f"{first.game}:{first.rules_version}", None
        # 1 if the match came to these rules in this round, -1 if it ended, and 0 if both or neither.
        if running_change := (first is None) - record.ended:
            write.rules, write.running_change = f"{record.game}:{record.rules_version}", running_change

    def committed(self, at_ms: int) -> int:
        if not (self.match and (changes := len(self.match.changes))):
            return 0
        self.match.committed(at_ms)
        return changes

    def _create(self, envelope: Envelope, entry: Entry) -> int:
        if envelope.kind != "create":
            raise unknown_match(self.id)
        game = self._catalog.version(envelope.name, envelope.version)
        origin = Origin(game.name, game.version, secrets.token_urlsafe(16), self._catalog.settings_of(game))
        self.match = LiveMatch.create(self.id, game, origin, entry, self._supervisor)
        self._origin = formats.encode_origin(origin)
        return self.match.record.seq

    def _apply_operator_action(self, envelope: Envelope, taken: Taken) -> int:
        if envelope.kind not in ("retry", "abort", "forfeit", "migrate"):
            log.error("a command cannot be read, so its sender must retry", match=self.id)
            raise NotYetReadable
        if self.match is None:
            raise self._parked_refusal or unknown_match(self.id)
        if envelope.kind == "retry":
            return self.match.retry(envelope.received_ms, taken.now_ms, taken.outage_log)
        if envelope.kind == "migrate":
            return self._migrate(self.match, envelope, taken)
        if envelope.kind == "forfeit":
            entry = Entry("forfeit", "", envelope.received_ms, taken.now_ms, player=envelope.player)
            return self.match.forfeit(entry, taken.outage_log, taken.horizon_ms)
        return self.match.abort(Entry("abort", "", envelope.received_ms, taken.now_ms), taken.outage_log)

    def _migrate(self, match: LiveMatch, envelope: Envelope, taken: Taken) -> int:
        """A repeat does nothing."""
        name, version = match.game.name, match.game.version
        if version >= envelope.version:
            return match.record.seq
        if match.record.ended:
            raise match_ended()
        LOG_ENTRY.require(2)
        steps = steps_between(self._catalog.version, self._catalog.version(name, envelope.version), version)
        if not steps:
            detail = f"No @game.migrate leads from version {version} to version {envelope.version}."
            raise Refused("rules_failed", detail)
        is_tracked, entry = match.game.tracks_presence, Entry("migrate", "", envelope.received_ms, taken.now_ms)
        seq = match.migrate(steps, entry, dry_run=envelope.name == "dry-run")
        self._lacks_presence |= match.game.tracks_presence and not is_tracked
        return seq

    def _refuse_as_packed(self, envelope: Envelope) -> Refused:
        if envelope.kind == "create":
            return Refused("id_reused", f"This id created match {self.id}, which is over.")
        if self._compacted is None:
            # The gateway then looks in the archive.
            return unknown_match(self.id)
        try:
            record = formats.decode_record(self._compacted.record)
        except (UnknownFormat, ValueError):
            return Refused("unavailable", "This match cannot be read at present.", retry_after_ms=5000)
        return refusal_once_packed(self.id, record, envelope.player or SERVER)

    def reject_first(self, mailbox: Mailbox, taken: Taken, batch: Batch) -> None:
        envelope = mailbox.envelopes[0]
        log.error("an input crashes workers and is not run", match=self.id)
        if self.match and self.match.wake_ms is not None and self.match.wake_ms <= envelope.received_ms:
            # The cause may be a due timer, which would otherwise fire again at once.
            self.match.suspend_timers(taken.now_ms + _CRASHING_TIMER_PAUSE_MS)
        batch.add(mailbox, 1, self._write(taken))
        if not envelope.is_signal:
            detail = f"The game's code for {envelope.name!r} hung or crashed its worker."
            batch.answer(envelope, Refused("rules_failed", detail))
