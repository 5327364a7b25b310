"""Frames from a game's own `@game.patch`, which saves rendering and diffing its view.

The game answers for what its handler and hooks do. If the runtime changes anything else that a view can show, the
view is diffed as usual.
"""

from typing import Any

from msgspec import Struct

from turnkeep.engine.formats import Entry
from turnkeep.engine.machine import MatchState
from turnkeep.game import Game, Table
from turnkeep.game.parts import Patcher
from turnkeep.game.record import Record

# The new values, by their JSON Pointer in the view. One that ends in "/-" is appended to a list.
OwnPatch = dict[str, Any]


class Operation(Struct, gc=False):
    op: str
    path: str
    value: Any


def patcher_for(game: Game[Any], before: MatchState, entry: Entry) -> Patcher | None:
    """Call it before the rules run."""
    patcher, record = game.patchers.get(entry.name), before.record
    if patcher is None or entry.kind != "command" or entry.outages or record.away or record.stand_ins or before.opening:
        return None
    return patcher if patcher.when(before.state, Table(record)) else None


def own_patch(patcher: Patcher, before: Record, after: MatchState, lag_ms: int) -> OwnPatch | None:
    record, table = after.record, Table(after.record)
    if record.ended or (lag_ms and _has_delayed_timer(before, record, lag_ms)) or not patcher.when(after.state, table):
        return None
    return dict(patcher.changes(after.state, table))


def operations_of(patch: OwnPatch) -> list[Operation]:
    return [Operation("add" if path[-2:] == "/-" else "replace", "/view" + path, patch[path]) for path in patch]


def _has_delayed_timer(before: Record, after: Record, lag_ms: int) -> bool:
    """Whether a deadline that the rules left alone was moved by `started_timers`."""
    for name, timer in after.timers.items():
        if (old := before.timers.get(name)) and timer.due_ms == old.due_ms + lag_ms:
            return True
    return False
