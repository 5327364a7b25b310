"""What comes of one entry: the next state, its JSON and the frames. live.py keeps all of it, or none.

These functions run the game's code, and so must be supervised.
"""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct
from msgspec.json import encode

from turnkeep.engine import machine, migration
from turnkeep.engine.formats import Entry, check_writable, encode_state
from turnkeep.engine.machine import MatchState
from turnkeep.engine.outages import started_timers
from turnkeep.engine.own_patches import own_patch, patcher_for
from turnkeep.engine.stored_types import LOG_ENTRY
from turnkeep.engine.views import Views, frame_bodies, patched_bodies, render
from turnkeep.game import Game
from turnkeep.game.effects import Effects
from turnkeep.game.record import Record
from turnkeep.game.seating import not_seated
from turnkeep.refusals import key_bound


class Change(Struct):
    entry: Entry
    before: Record | None
    after: Record
    frame_bodies: dict[str, bytes]
    effects: Effects


class Sender(Protocol):
    """The parts of a command's envelope that are not logged."""

    player_name: str
    is_guest: bool
    if_seq: int | None
    # Whether it came with a session key, and if so whether that was bound to this match already.
    key: Literal["unbound", "bound"] | None


class CurrentMatch(Protocol):
    """A match as of its last change."""

    id: str
    game: Game[Any]
    match_state: MatchState
    state_json: bytes
    options_json: bytes

    def last_views(self) -> Views: ...


class Attempt(Struct):
    match_state: MatchState
    change: Change
    state_json: bytes
    # None if the game gave its own patch.
    views: Views | None


def attempt_entry(match: CurrentMatch, entry: Entry, sender: Sender | None) -> Attempt:
    game, last = match.game, match.match_state
    before, effects = last.record, Effects(True, game.tracks_presence)
    patcher = patcher_for(game, last, entry)
    match_state = machine.advance(game, last, entry, effects)
    after = match_state.record
    if sender and sender.key:
        # Only now is it known whether the command took a seat, whatever the game calls that.
        if entry.player not in (*before.seats, *after.seats):
            raise not_seated()
        if sender.key == "bound" and after.seats.count(entry.player) > before.seats.count(entry.player):
            raise key_bound(match.id)
    if LOG_ENTRY.in_use == 1:
        check_writable(after, entry, effects)
    state_json = encode_state(game, match_state.state, verify=game.verify_state)
    if patcher and (patch := own_patch(patcher, before, match_state, entry.lag_ms)) is not None:
        views, bodies = None, patched_bodies(game, before, after, patch, effects.events, sender)
    else:
        views = render(game, match_state)
        bodies = frame_bodies(game, before, match.last_views(), after, views, effects.events, sender)
    return Attempt(match_state, Change(entry, before, after, bodies, effects), state_json, views)


def attempt_migration(match: CurrentMatch, steps: Sequence[migration.Step], entry: Entry) -> Attempt:
    game, before, opening = steps[-1].game, match.match_state.record, match.match_state.opening
    draft = before.draft(entry.now_ms, started_timers(before, entry.lag_ms))
    entry.params = encode(migration.migrate(match.game, steps, draft, match.state_json, match.options_json, opening))
    effects = Effects(True, game.tracks_presence)
    match_state = machine.advance(game, match.match_state, entry, effects)
    views = render(game, match_state)
    bodies = frame_bodies(game, before, match.last_views(), match_state.record, views, [], None)
    change = Change(entry, before, match_state.record, bodies, effects)
    return Attempt(match_state, change, encode_state(game, match_state.state), views)
