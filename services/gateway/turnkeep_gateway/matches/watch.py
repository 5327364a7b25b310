"""One watcher's place in one match's history."""

from dataclasses import dataclass
from typing import Protocol

from turnkeep.matches.updates import EVERYONE, MatchUpdate
from turnkeep.refusals import Refused


class Watcher(Protocol):
    is_playing: bool
    is_socket: bool

    def send(self, message: bytes) -> None: ...

    def send_frame(self, match_id: str, seq: int, frame: bytes) -> None: ...

    def send_clocks_stopped(self, match_id: str, held_ms: int | None) -> None:
        """The match's clocks are stopped as of that time; or, with None, they run again."""

    def watch_ended(self, match_id: str, refusal: Refused) -> None: ...


@dataclass(slots=True, eq=False)
class Watch:
    watcher: Watcher
    # The player whose frames it gets, or "" for the public frames.
    viewer: str
    seq: int
    tip: str | None
    is_in_sync: bool = False
    has_begun: bool = False
    # What its client last received, or None if that is not known.
    is_paused: bool | None = None
    is_held: bool | None = False
    # In a crowd, the number of the first delivery that its last catch-up did not cover.
    first_delivery: int = 0

    def send_hold(self, match_id: str, held_ms: int | None) -> None:
        if self.is_held != (held_ms is not None):
            self.is_held = held_ms is not None
            self.watcher.send_clocks_stopped(match_id, held_ms)

    def is_lost(self, seq: int, tip: str, updates: list[MatchUpdate]) -> bool:
        """Whether its tip is known to belong to a history that Redis has lost."""
        if self.tip is None:
            return False
        tips = {update.seq - 1: update.previous_tip for update in updates} | {seq: tip}
        return self.seq > seq or tips.get(self.seq, self.tip) != self.tip

    def missed(self, seq: int, tip: str, updates: list[MatchUpdate]) -> list[MatchUpdate] | None:
        """The updates that lead from its tip to the stored one, or None if it needs a snapshot."""
        if missed := self.since(updates):
            return None if any(update.needs_snapshot in (self.viewer, EVERYONE) for update in missed) else missed
        return [] if (self.seq, self.tip) == (seq, tip) else None

    def since(self, updates: list[MatchUpdate]) -> list[MatchUpdate]:
        """The updates after its tip, or none if they do not go back that far."""
        for index, update in enumerate(updates):
            if (update.seq - 1, update.previous_tip) == (self.seq, self.tip):
                return updates[index:]
        return []
