"""Replays a stored log one entry at a time, so that a caller can pause, supervise or inspect it between steps."""

from typing import Any

from turnkeep.engine.attempts import Change
from turnkeep.engine.formats import decode_entry, decode_origin, decode_state
from turnkeep.engine.machine import MatchState, advance, begin
from turnkeep.engine.migration import FindRules, Migrated, read_migration
from turnkeep.engine.opening import Opening
from turnkeep.game import Game
from turnkeep.game.effects import Effects
from turnkeep.game.failures import BrokenRules


class Replay:
    # The match after the last step.
    match_state: MatchState

    def __init__(self, game: Game[Any], origin: bytes, find: FindRules | None = None) -> None:
        """With `find`, each step runs under the version that it was played under. Without it, all run under `game`."""
        # The rules of the last step.
        self.game = game
        self._find = find
        self._origin = decode_origin(origin)
        self._has_started = False

    def step(self, stored_entry: bytes) -> Change:
        """Applies the log's next entry. The change has no frames."""
        entry, effects = decode_entry(stored_entry), Effects()
        if entry.kind == "migrate":
            migrated = read_migration(entry)
            if decode_state(self.game, migrated.previous.encode()) != self.match_state.state:
                raise BrokenRules("gave another state than the one that was migrated")
            self._switch_rules(migrated)
        if self._has_started:
            before, self.match_state = self.match_state.record, advance(self.game, self.match_state, entry, effects)
        else:
            if self._find:
                self.game = self._find(self._origin.game, self._origin.rules_version)
            before, self.match_state = None, begin(self.game, self._origin, entry, effects)
            self._has_started = True
        return Change(entry, before, self.match_state.record, {}, effects)

    def skip_to(self, creation: bytes, migration: bytes) -> None:
        """Goes to just after a migration, which needs none of the older rules. Both arguments are log entries."""
        migrated = read_migration(decode_entry(migration))
        self._switch_rules(migrated)
        is_open = migrated.record.status == "open"
        opening = migrated.reopened(Opening(self._origin, decode_entry(creation))) if is_open else None
        self.match_state = MatchState(migrated.record, decode_state(self.game, migrated.state.encode()), opening)
        self._has_started = True

    def _switch_rules(self, migrated: Migrated) -> None:
        version = migrated.record.rules_version
        if self._find:
            self.game = self._find(self._origin.game, version)
        elif version != self.game.version:
            raise BrokenRules(f"is version {self.game.version}, and the match migrated to version {version}")
