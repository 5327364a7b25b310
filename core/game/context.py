"""What the rules may know of their match, and what they may do to it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from turnkeep.game.chance import Chance
from turnkeep.game.record import Record, Status, Timer
from turnkeep.refusals import Refused

_LONGEST_TIMER_MS = 10 * 365 * 24 * 3600 * 1000


@dataclass(slots=True)
class Event:
    body: dict[str, Any]
    seat: int | None = None


class Table:
    """The match around a game's state, read-only. Views get one."""

    __slots__ = ("_record",)

    def __init__(self, record: Record) -> None:
        self._record = record

    @property
    def seats(self) -> Sequence[str | None]:
        """The player's id for each seat, or None while it is free."""
        return tuple(self._record.seats)

    @property
    def status(self) -> Status:
        return self._record.status

    @property
    def reserved_for(self) -> str | None:
        return self._record.reserved_for

    @property
    def created_ms(self) -> int:
        return self._record.created_ms

    def deadline_ms(self, timer: str) -> int | None:
        """When a timer is due, or None if it is not running. An outage moves it later."""
        running = self._record.timers.get(timer)
        return None if running is None else running.due_ms


class Context(Table):
    """One input's hold on the match. What it does takes effect only if the handler returns."""

    __slots__ = ("_chance", "_events", "_known_timers", "_player", "received_ms")

    def __init__(
        self, record: Record, player: str | None, received_ms: int, known_timers: Collection[str], events: list[Event]
    ) -> None:
        self._record = record
        self._player = player
        self._known_timers = known_timers
        self._events = events
        self._chance: Chance | None = None
        self.received_ms = received_ms

    @property
    def now_ms(self) -> int:
        return self._record.changed_ms

    @property
    def player(self) -> str:
        """The sender's id."""
        if self._player is None:
            raise LookupError("a timer has no sender")
        return self._player

    @property
    def seat(self) -> int:
        """The sender's seat."""
        try:
            return self._record.seats.index(self.player)
        except ValueError:
            raise not_seated() from None

    @property
    def random(self) -> Chance:
        if self._chance is None:
            self._chance = Chance(self._record.seed, self._record.seq)
        return self._chance

    def take_seat(self) -> int:
        """Seats the sender in the first free seat, or refuses."""
        record = self._record
        if self.player in record.seats:
            raise Refused("already_seated", "You already have a seat in this match.")
        if None not in record.seats:
            raise Refused("match_full", "Every seat of this match is taken.")
        if record.reserved_for not in (None, self.player, *record.seats):
            raise Refused("reserved", "This match is reserved for another player.")
        seat = record.seats.index(None)
        record.seats = [*record.seats[:seat], self.player, *record.seats[seat + 1 :]]
        return seat

    def set_timer(self, timer: str, after_ms: int) -> None:
        """Starts or restarts a timer. It runs from this change's commit, and stands still in an outage."""
        if timer not in self._known_timers:
            raise LookupError(f"the game declares no timer {timer!r}")
        if not 0 <= after_ms <= _LONGEST_TIMER_MS:
            raise ValueError("a timer runs for 0 ms to 10 years")
        now_ms = self._record.changed_ms
        self._record.timers[timer] = Timer(now_ms + int(after_ms), now_ms)

    def cancel_timer(self, timer: str) -> None:
        self._record.timers.pop(timer, None)

    def time_left_ms(self, timer: str) -> int | None:
        """What a timer had left when this input was received, or None if it is not running."""
        running = self._record.timers.get(timer)
        if running is None:
            return None
        return max(0, running.due_ms - max(self.received_ms, running.since_ms))

    def emit(self, kind: str, /, *, only_to: int | None = None, **fields: Any) -> None:
        """Adds an event to this change's frame, for everyone or for one seat."""
        self._events.append(Event({**fields, "type": kind}, only_to))

    def finish(self, places: Sequence[int]) -> None:
        """Ends the match with a place for each seat: 1 is the best, and equal places are a tie."""
        seats = len(self._record.seats)
        if len(places) != seats or not all(type(place) is int and 1 <= place <= seats for place in places):
            raise ValueError(f"finish() takes one place from 1 to {seats} for each seat")
        self._record.places = list(places)
        self._record.ended = True

    def abort(self) -> None:
        """Ends the match with no result."""
        self._record.places = None
        self._record.ended = True


def not_seated() -> Refused:
    return Refused("not_seated", "You have no seat in this match.")
