"""The runtime's own part of a match's state, kept beside the game's."""

from dataclasses import dataclass
from typing import Literal, Self

Status = Literal["open", "running", "ended"]


@dataclass
class Timer:
    """Never changed in place, since records share them."""

    due_ms: int
    # When it last began to run: at its start, or at the end of the last outage that it was credited for.
    since_ms: int


@dataclass
class Record:
    game: str
    rules_version: int
    seed: str
    created_ms: int
    seats: list[str | None]
    reserved_for: str | None
    seq: int
    changed_ms: int
    timers: dict[str, Timer]
    ended: bool = False
    places: list[int] | None = None

    @property
    def status(self) -> Status:
        if self.ended:
            return "ended"
        return "open" if None in self.seats else "running"

    def draft(self, now_ms: int, timers: dict[str, Timer]) -> Self:
        """The record of the next change, for the rules to write in. This one stays, in case they refuse."""
        draft = object.__new__(type(self))
        draft.__dict__ = self.__dict__.copy()
        draft.seq += 1
        draft.changed_ms = now_ms
        draft.timers = dict(timers)
        return draft
