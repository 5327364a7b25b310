"""A match in play. Each input either becomes a Change, or leaves the match exactly as it was.

A move's path: actors/match.py -> `command` -> `_apply_entry` -> attempts.py -> machine.py, for the rules.
For a command, in this order:

1. If its id was accepted before, it succeeds again and nothing happens.
2. Timers that were due before it was received fire, each as a change of its own. So whether a move is late never
   depends on whether the timer's tick came first. If a due timer may not fire yet, the sender must retry.
3. `if_seq` is checked, and then the rules run. Outage credit is logged in the same entry, and stays owed if the
   command is refused. Credit that was logged as a change of its own does not make an `if_seq` stale, and nor
   do departures, returns and migrations.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, TypeVar

from msgspec.json import encode

from turnkeep import limits
from turnkeep.engine import machine, migration
from turnkeep.engine.attempts import Attempt, Change, Sender, attempt_entry, attempt_migration
from turnkeep.engine.failures import Overrun, describe_failure, explain_failure
from turnkeep.engine.formats import Entry, Origin, check_writable, decode_state, encode_state
from turnkeep.engine.machine import MatchState
from turnkeep.engine.outages import Outage, OutageLog, credited, started_timers
from turnkeep.engine.stored_types import LOG_ENTRY
from turnkeep.engine.views import Views, render
from turnkeep.game import Game, Table
from turnkeep.game.effects import Effects
from turnkeep.game.failures import BrokenRules
from turnkeep.game.params import parse
from turnkeep.game.record import Record
from turnkeep.jsontext import canonical
from turnkeep.refusals import UNDECIDED, Refused, match_ended, unknown_match

T = TypeVar("T")

TIMER_RETRY_MS = 30_000
NO_HORIZON = 2**53

# Far more than a match's limits allow.
_SEQS = 2**32
_PRESENCE_KINDS = ("away", "back", "command", "timer")


class Supervisor(Protocol):
    def run(self, rules: Callable[..., T], *arguments: Any) -> T:
        """Calls `rules`, and may interrupt them with Overrun."""

    def report(self, match_id: str, entry: Entry, error: BaseException) -> str | None:
        """Called for each failure of the rules. It may return a description for the sender."""


class LiveMatch:
    def __init__(self, match_id: str, game: Game[Any], match_state: MatchState, supervisor: Supervisor) -> None:
        self.id = match_id
        self.game = game
        self.match_state = match_state
        self.state_json = encode_state(game, match_state.state, verify=game.verify_state)
        self.changes: list[Change] = []
        # Those that it was created with, or that its last migration gave, once its log has been read.
        self.options_json = b"{}"
        # None after a change for which the game gave its own patch.
        self._views: Views | None = render(game, match_state)
        self._supervisor = supervisor
        # How long after its `now_ms` the last change was published.
        self._lag_ms = 0
        self._timers_suspended_until_ms = 0
        # When `tick` is next needed.
        self.wake_ms = self._next_wake_ms()
        # These two describe the last entry that did more than give outage credit, or note a departure or a return.
        self._played_seq = match_state.record.seq
        self._received_ms = 0
        # By sender and command id: the command's fingerprint and its seq. They are packed into one number, since these
        # entries are most of what a cached match weighs.
        self._accepted: defaultdict[str | None, dict[str, int]] = defaultdict(dict)
        self._entries_by_sender: defaultdict[str | None, int] = defaultdict(int)
        # By player: how many commands they had sent when their last socket closed.
        self._sent_before_leaving: dict[str | None, int] = {}
        # The names of the entries that only note presence. Those of the kinds "away" and "back" have no name.
        self._presence_only = _presence_only(game)

    @property
    def record(self) -> Record:
        return self.match_state.record

    def command(self, entry: Entry, outage_log: OutageLog, sender: Sender, horizon_ms: int = NO_HORIZON) -> int:
        """Returns the `seq` at which the command took effect, now or earlier, or raises Refused."""
        machine.mask_unlogged(self.game, entry)
        if entry.command_id is not None and entry.command_id in (accepted := self._accepted.get(entry.player, {})):
            fingerprint, seq = divmod(accepted[entry.command_id], _SEQS)
            if fingerprint != _fingerprint(entry):
                raise Refused("id_reused", "You have used this id for a different command in this match.")
            return seq
        if entry.kind == "create":
            raise Refused("id_reused", "This match exists already.")
        record = self.match_state.record
        # Whoever knows an open private match's id may join it, and so may learn that it exists.
        is_closed = record.private and record.status != "open" and entry.seat is None
        if record.deleted or (is_closed and not record.is_readable_by(entry.player)):
            raise unknown_match(self.id)
        if self.wake_ms is not None and self.wake_ms < entry.received_ms:
            self._fire_due_timers(min(entry.received_ms, horizon_ms), entry.received_ms, entry.now_ms, outage_log)
            if self._first_due(entry.received_ms, entry.received_ms, outage_log):
                raise Refused("unavailable", UNDECIDED, retry_after_ms=100)
        seq = self.match_state.record.seq
        if sender.if_seq is not None and not self._played_seq <= sender.if_seq <= seq:
            raise Refused("stale_seq", f"The match is at seq {seq}, not {sender.if_seq}.")
        if self._entries_by_sender[entry.player] >= limits.COMMANDS_PER_PLAYER_PER_MATCH:
            detail = f"A player may send {limits.COMMANDS_PER_PLAYER_PER_MATCH} commands in one match."
            raise Refused("too_many_commands", detail)
        self._apply_entry(entry, outage_log, entry.received_ms, sender)
        return seq + 1

    def _apply_entry(self, entry: Entry, outage_log: OutageLog, credit_until_ms: int, sender: Sender | None) -> None:
        """Runs the rules for one entry. If they fail, the state is restored."""
        entry.now_ms = max(entry.now_ms, credit_until_ms, self._earliest_change_ms())
        entry.lag_ms = self._lag_ms
        entry.outages = outage_log.owed(self.match_state.record.timers, credit_until_ms)
        try:
            is_automatic = sender is None and entry.kind not in ("abort", "forfeit")
            if is_automatic and self._entries_by_sender[None] >= limits.UNASKED_CHANGES_PER_MATCH:
                raise BrokenRules(f"had more than {limits.UNASKED_CHANGES_PER_MATCH} timers and absences in one match")
            attempt = self._supervisor.run(attempt_entry, self, entry, sender)
        except (Exception, Overrun, SystemExit) as error:
            self.match_state.state = decode_state(self.game, self.state_json)
            if isinstance(error, Refused) and entry.kind == "command":
                raise
            raise _rules_failed(self._supervisor, self.id, entry, error) from None
        self._keep(attempt)

    def _earliest_change_ms(self) -> int:
        """A match's time never runs backwards, though a new Redis master's clock may be behind the old one's.

        It is after the last change's timers started, or `started_timers` would take them for the next change's too.
        """
        changed_ms = self.match_state.record.changed_ms
        return changed_ms + self._lag_ms + 1 if self._lag_ms else changed_ms

    def _keep(self, attempt: Attempt) -> None:
        self.match_state, self.state_json, self._views = attempt.match_state, attempt.state_json, attempt.views
        self._lag_ms, self.wake_ms = 0, self._next_wake_ms()
        self.changes.append(change := attempt.change)
        self.remember(change.entry, change.after.seq)

    def last_views(self) -> Views:
        """Those of the last change. The rules may have changed the state since, so it is read from its JSON."""
        return self._views or render(self.game, MatchState(self.record, decode_state(self.game, self.state_json)))

    def remember(self, entry: Entry, seq: int) -> None:
        """Records an accepted entry, so that its id is recognized if it is sent again."""
        self._entries_by_sender[entry.player if entry.kind in ("create", "command") else None] += 1
        if seq == 1:
            self.options_json = entry.params
        if entry.kind == "migrate":
            migrated, opening = migration.read_migration(entry), self.match_state.opening
            self.options_json = canonical(migrated.options)
            self.match_state.opening = opening and migrated.reopened(opening)
        elif entry.kind != "outage" and not (entry.name in self._presence_only and entry.kind in _PRESENCE_KINDS):
            self._played_seq, self._received_ms = seq, entry.received_ms
        if entry.command_id is not None:
            self._accepted[entry.player][entry.command_id] = _fingerprint(entry) * _SEQS + seq

    def committed(self, at_ms: int) -> None:
        """The changes so far were stored, and published at `at_ms`. The timers that they set run from then."""
        self.changes = []
        self._lag_ms = max(0, at_ms - self.match_state.record.changed_ms)

    def backdated(self, received_ms: int, delay_ms: int) -> int:
        """When an input counts as received, given how long our servers delayed it. Never before the previous one."""
        return max(received_ms - delay_ms, min(received_ms, self._received_ms))

    @classmethod
    def create(cls, match_id: str, game: Game[Any], origin: Origin, entry: Entry, supervisor: Supervisor) -> Self:
        machine.mask_unlogged(game, entry)
        effects = Effects(True, game.tracks_presence)
        try:
            match = supervisor.run(lambda: cls(match_id, game, machine.begin(game, origin, entry, effects), supervisor))
        except Refused:
            raise
        except (Exception, Overrun, SystemExit) as error:
            raise _rules_failed(supervisor, match_id, entry, error) from None
        if LOG_ENTRY.in_use == 1:
            check_writable(match.record, entry, effects)
        match.changes.append(Change(entry, None, match.record, {}, effects))
        match.remember(entry, 1)
        return match

    def tick(self, due_before_ms: int, received_ms: int, now_ms: int, outage_log: OutageLog) -> None:
        """Fires the timers that were due before a time, and gives any outage credit. A repeat does nothing."""
        self._fire_due_timers(due_before_ms, received_ms, now_ms, outage_log)
        started = started_timers(self.record, self._lag_ms)
        if outage_log.would_move(started, received_ms) or outage_log.would_move(self.record.timers, received_ms):
            # Credit has moved the deadline, and clients that count down to the old one need a frame.
            self._apply_automatic(Entry("outage", "", received_ms, now_ms), outage_log, received_ms)
        elif self.wake_ms is not None and self.wake_ms < due_before_ms:
            # The timer started when its change was published, so it is due a little later than its record says.
            self.wake_ms = min(timer.due_ms for timer in started.values())

    def _fire_due_timers(self, due_before_ms: int, received_ms: int, now_ms: int, outage_log: OutageLog) -> None:
        while first := self._first_due(due_before_ms, received_ms, outage_log):
            self._apply_automatic(Entry("timer", first[1], first[0], now_ms), outage_log, received_ms)

    def _first_due(self, before_ms: int, received_ms: int, outage_log: OutageLog) -> tuple[int, str] | None:
        """The deadline and name of the first timer that is due before a time, counting its outage credit."""
        if not self.record.timers or self._timers_suspended_until_ms >= before_ms:
            return None
        timers = started_timers(self.record, self._lag_ms)
        timers = credited(timers, outage_log.owed(timers, received_ms))
        first = min((timer.due_ms, name) for name, timer in timers.items())
        return first if first[0] < before_ms else None

    def _apply_automatic(self, entry: Entry, outage_log: OutageLog, until_ms: int) -> None:
        try:
            self._apply_entry(entry, outage_log, until_ms, None)
        except Refused:
            # There is no sender to answer, and retrying at once would spin.
            self.suspend_timers(entry.now_ms + TIMER_RETRY_MS)

    def _next_wake_ms(self) -> int | None:
        due_ms = None
        for timer in self.match_state.record.timers.values():
            if due_ms is None or timer.due_ms < due_ms:
                due_ms = timer.due_ms
        suspended_until_ms = self._timers_suspended_until_ms
        return due_ms if due_ms is None or due_ms > suspended_until_ms else suspended_until_ms

    def suspend_timers(self, until_ms: int) -> None:
        self._timers_suspended_until_ms = until_ms
        self.wake_ms = self._next_wake_ms()

    def is_stuck_at(self, now_ms: int) -> bool:
        return self._timers_suspended_until_ms > now_ms and bool(self.match_state.record.timers)

    def credit(self, outage: Outage, outage_log: OutageLog) -> None:
        """Credits an outage of this match alone, in order with those of its partition."""
        outage_log = outage_log.including(outage)
        if outage_log.owed(self.record.timers, outage.end_ms):
            self._apply_automatic(Entry("outage", "", outage.end_ms, outage.end_ms), outage_log, outage.end_ms)

    def set_presence(self, entry: Entry, outage_log: OutageLog, horizon_ms: int = NO_HORIZON) -> None:
        """Logs that a player went away or came back, unless the record already says so."""
        self._fire_due_timers(min(entry.received_ms, horizon_ms), entry.received_ms, entry.now_ms, outage_log)
        record = self.record
        is_change = (entry.player in record.away) != (entry.kind == "away")
        if is_change and entry.player in record.seats and not record.ended and self._is_noted(entry):
            # A failure has been reported to the supervisor, and there is no sender to answer.
            with contextlib.suppress(Refused):
                self._apply_entry(entry, outage_log, entry.received_ms, None)

    def note_leaving(self, player: str) -> None:
        """The player's last socket has closed. If they send a command before they count as away, they have not left."""
        self._sent_before_leaving[player] = self._entries_by_sender[player]

    def _is_noted(self, entry: Entry) -> bool:
        if (departures := self.game.departures) is None:
            return self.game.tracks_presence
        sent = self._entries_by_sender[entry.player]
        if entry.kind == "away" and self._sent_before_leaving.pop(entry.player, sent) != sent:
            return False
        return self._supervisor.run(departures.applies, self.match_state.state, Table(self.record))

    def clear(self, entry: Entry, outage_log: OutageLog) -> None:
        """Deletes the match if it is open and expired."""
        if self.record.is_expired_at(entry.received_ms):
            self._apply_automatic(entry, outage_log, entry.received_ms)

    def abort(self, entry: Entry, outage_log: OutageLog) -> int:
        """An operator ends the match with no result. No timer fires first, since a timer may be what is wrong."""
        if self.record.ended:
            raise match_ended()
        self._apply_entry(entry, outage_log, entry.received_ms, None)
        return self.record.seq

    def forfeit(self, entry: Entry, outage_log: OutageLog, horizon_ms: int = NO_HORIZON) -> int:
        """Takes a banned or erased player out of the match. A repeat does nothing."""
        self._fire_due_timers(min(entry.received_ms, horizon_ms), entry.received_ms, entry.now_ms, outage_log)
        if self.record.seats_held_by(entry.player):
            # The record does not keep the options, so the entry carries the one that a result needs.
            options = parse(self.game.options, self.options_json, "invalid_options")
            entry.params = encode({"rated": getattr(options, "rated", None) is not False})
            self._apply_entry(entry, outage_log, entry.received_ms, None)
        return self.record.seq

    def migrate(self, steps: Sequence[migration.Step], entry: Entry, *, dry_run: bool = False) -> int:
        """Moves the match to the last step's version, or raises Refused and leaves it as it was.

        No timer fires first, since a failing one may be what the new version mends. Outage credit stays owed.
        """
        entry.now_ms, entry.lag_ms = max(entry.now_ms, self._earliest_change_ms()), self._lag_ms
        try:
            attempt = self._supervisor.run(attempt_migration, self, steps, entry)
        except (Exception, Overrun, SystemExit) as error:
            self._supervisor.report(self.id, entry, error)
            raise Refused("rules_failed", f"The migration {explain_failure(error)}.") from None
        if not dry_run:
            self.game, self._presence_only = steps[-1].game, _presence_only(steps[-1].game)
            self._timers_suspended_until_ms = 0
            self._keep(attempt)
        return self.record.seq

    def retry(self, received_ms: int, now_ms: int, outage_log: OutageLog) -> int:
        """An operator runs the timers that failed again, now."""
        self.suspend_timers(0)
        self._fire_due_timers(received_ms, received_ms, now_ms, outage_log)
        if self.is_stuck_at(now_ms):
            raise Refused("rules_failed", "Its timer failed again. The worker's log says where.")
        return self.record.seq


def _presence_only(game: Game[Any]) -> set[str]:
    return {"", *game.departures.presence_only} if game.departures else set()


def _rules_failed(supervisor: Supervisor, match_id: str, entry: Entry, error: BaseException) -> Refused:
    fault = supervisor.report(match_id, entry, error) or describe_failure(error)
    return Refused("rules_failed", f"The game's code for {entry.name!r} {fault}.")


def _fingerprint(entry: Entry) -> int:
    # Player data is left out, since it is read afresh for each attempt.
    arrangement = entry.arrangement and encode(
        [entry.arrangement, {player: own.options for player, own in (entry.brought or {}).items() if own.options}],
        order="sorted",
    )
    return hash((entry.kind, entry.name, entry.params, entry.digest, arrangement))
