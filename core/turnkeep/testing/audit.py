"""One random match, checked at every step.

Only accepted steps are played in the match itself, because a refusal reloads the state, and that would hide what does
not survive storage. Everything else is tried on forks.
"""

import contextlib
from collections import Counter
from random import Random
from typing import Any

from turnkeep.engine import formats
from turnkeep.engine.formats import decode_state
from turnkeep.engine.machine import MatchState
from turnkeep.engine.migration import FindRules
from turnkeep.engine.views import PUBLIC, document, is_reordered, render
from turnkeep.game import Game, time_banks
from turnkeep.game.timers import split_key
from turnkeep.patch import patched
from turnkeep.testing.chooser import Chooser, listed_commands
from turnkeep.testing.declarations import Declarations
from turnkeep.testing.findings import Finding, as_json, comparable, errors_as_findings, expect_same
from turnkeep.testing.impurity import detect_impurity
from turnkeep.testing.lobbies import next_in_lobby
from turnkeep.testing.own_patches import check_paths
from turnkeep.testing.players import name_of
from turnkeep.testing.replays import replay_snapshots, snapshot
from turnkeep.testing.rig import MATCH_ID, Commit, Rig
from turnkeep.testing.secrecy import Secrecy
from turnkeep.testing.steps import MatchSetup, Send, Step

_IMPURE_HINT = "Do the rules use chance, the clock, or a variable outside the state?"
_STORAGE_HINT = "Does the state hold one object in two places, or an attribute that is not a field?"


class Audit(contextlib.AbstractContextManager["Audit"]):
    """In a `with` block, a Finding becomes an AssertionError that lists the steps which led to it."""

    rig: Rig
    # For the replay of a match that migrates.
    _find: FindRules | None = None

    def __init__(self, game: Game[Any], setup: MatchSetup, secrecy: Secrecy, size: int | None = None) -> None:
        """`size` is the number of players with which the creator starts an open match."""
        self.game = game
        self.setup = setup
        self.steps: list[Step] = []
        self.log: list[bytes] = []
        self.inputs: Counter[str] = Counter()
        self.declarations = Declarations(game)
        self._size = size
        # For each `seq`, how many steps had been taken.
        self.steps_by_seq: list[int] = []
        self._random = Random(f"audit {setup.seed}")
        # A separate generator: its draws depend on earlier matches, and must not change how this seed plays.
        self._secrets_random = Random(f"secrets {setup.seed}")
        self._chooser = Chooser(self._random)
        self._secrecy = secrecy
        self._snapshots: dict[int, dict[str, Any]] = {}
        self._patched_documents: dict[str, dict[str, Any]] = {}

    def play(self, max_steps: int) -> None:
        with errors_as_findings():
            with detect_impurity(self.game):
                self.rig = Rig.open(self.game, self.setup)
            self.log.append(formats.encode_origin(self.rig.origin))
            twin = Rig.open(self.game, self.setup)
            self._chooser.often_leaves = self.rig.can_have_leavers and self._random.random() < 0.3
            self._check_outcome(twin)
            while not self.rig.record.ended and len(self.steps) < max_steps:
                self._take_step(twin)
            for seat in self.rig.people:
                self.rig.data_of(seat)
            self._check_replay()

    def __exit__(self, _type: object, finding: BaseException | None, _traceback: object) -> None:
        __tracebackhide__ = True
        if isinstance(finding, Finding):
            steps = [*self.steps, *filter(None, [finding.trial])]
            heading = f"{self.game.name} fails the check {finding.check!r} with seed {self.setup.seed}"
            script = "".join(f"\n    {line}" for line in (self.setup, *steps))
            text = f"{heading}, at step {len(steps)}.\n{finding}\nTo get there:{script}"
            raise AssertionError(text) from finding.__cause__

    def expect_same_at(self, seq: int, text: str, first: Any, second: Any) -> None:
        """A failure drops the steps after the `seq`, so that it is reported at the step that caused it."""
        try:
            expect_same("determinism", text, first, second)
        except Finding:
            del self.steps[self.steps_by_seq[seq - 1] :]
            raise

    def _take_step(self, twin: Rig) -> None:
        rig = self.rig
        # The profile hook is slow, so it watches only a tenth of these calls.
        with detect_impurity(self.game) if self._random.random() < 0.1 else contextlib.nullcontext():
            listed = listed_commands(rig)
        self._check_state_unchanged()
        self._secrecy.check_position(rig, self._secrets_random)
        for send in self._chooser.trials(listed):
            with errors_as_findings(send):
                if refusal := rig.fork().attempt(send):
                    raise Finding("legal", f"@game.legal lists this command, and it is refused: {refusal}")
        # Up to two wrong commands are tried at each step.
        unlisted = self._try_wrong_command(listed) or self._try_wrong_command(listed)
        if rig.record.status == "open":
            step: Step = unlisted or next_in_lobby(rig, self._random, self._size)
        else:
            step = unlisted or self._chooser.next_step(rig, listed) or self.step_by_server()
        stored, before = rig.fork(), rig.fork()
        self.steps.append(step)
        with detect_impurity(self.game):
            refusal = rig.attempt(step)
        if refusal:
            raise Finding("legal", f"This command was listed as legal, or accepted before, and is refused: {refusal}")
        twin.attempt(step)
        stored.attempt(step)
        self._check_outcome(twin)
        text = f"The match goes on differently once it has been stored and loaded. {_STORAGE_HINT}"
        self._expect_same_outcome("storage", text, stored)
        self._secrecy.check_step(before, step, rig.commits, None, self._secrets_random)
        self._secrecy.check_choice(before, step, rig.commits, listed, self._secrets_random)
        self._check_time_banks(before.match.state_json)

    def _check_time_banks(self, state_json: bytes) -> None:
        for commit in self.rig.commits:
            name, arguments = split_key(commit.entry.name)
            is_running_again = commit.entry.name in commit.record.timers
            if name == time_banks.TIMER and is_running_again and commit.state_json == state_json:
                raise Finding("stuck", f"Seat {arguments[0]} ran out of time, and @game.out_of_time left it to move.")
            state_json = commit.state_json

    def _check_outcome(self, twin: Rig) -> None:
        self._expect_same_outcome("determinism", f"The same steps gave two results. {_IMPURE_HINT}", twin)
        self._check_state_unchanged()
        for commit in self.rig.commits:
            self.log.append(formats.encode_entry(commit.entry))
            self.steps_by_seq.append(len(self.steps))
            self._check_patches(commit)
            if commit.before:
                self.inputs[split_key(commit.entry.name)[0] or commit.entry.kind] += 1
        self._snapshots[self.rig.record.seq] = snapshot(self.game, self.rig.match.match_state)

    def _expect_same_outcome(self, check: str, text: str, other: Rig) -> None:
        def outcome(rig: Rig) -> dict[str, Any]:
            audiences = {"public": None, **{f"seat {seat}": seat for seat in rig.people}}
            frames = {name: [commit.frame(seat) for commit in rig.commits] for name, seat in audiences.items()}
            return snapshot(self.game, rig.match.match_state) | {"frames": frames}

        ours, theirs = ([(c.record, c.state_json, c.bodies) for c in rig.commits] for rig in (self.rig, other))
        if ours != theirs:
            expect_same(check, text, outcome(self.rig), outcome(other))

    def _check_state_unchanged(self) -> None:
        stored = decode_state(self.game, self.rig.match.state_json)
        if stored != self.rig.state:
            text = "A view or the legal list changed the state. They may only read it."
            expect_same("determinism", text, {"state": comparable(stored)}, {"state": comparable(self.rig.state)})

    def _check_patches(self, commit: Commit) -> None:
        record = commit.record
        views = render(self.game, MatchState(record, decode_state(self.game, commit.state_json)))
        self.declarations.check_views(commit, views)
        self.declarations.check_events(commit)
        names = {player: name_of(self.game, player) for player in record.seats if player}
        # When players are reordered, a gateway sends a snapshot in place of the patch.
        earlier = {} if commit.before and is_reordered(commit.before, record) else self._patched_documents
        self._patched_documents = {}
        for seat in commit.audiences:
            player = PUBLIC if seat is None else record.seats[seat] or PUBLIC
            loaded = self._patched_documents[player] = as_json(document(MATCH_ID, record, views.of(player), names))
            if player in earlier:
                audience = "The public" if seat is None else f"Seat {seat}"
                text = f"{audience} gets one match by patches, and another by loading it. {_STORAGE_HINT}"
                patch = commit.frame(seat)["patch"]
                if commit.entry.name in self.game.patchers:
                    check_paths(patch, earlier[player], loaded)
                    text += " Does @game.patch leave out a change?"
                expect_same("patches", text, patched(earlier[player], patch), loaded)

    def _try_wrong_command(self, listed: list[Send]) -> Send | None:
        """Sometimes returns the command if it was accepted, since a game need not list commands such as resigning."""
        if not self.game.commands:
            return None
        send, fork = self._chooser.wrong_command(self.rig, listed), self.rig.fork()
        before = snapshot(self.game, fork.match.match_state)
        with errors_as_findings(send):
            if refusal := fork.attempt(send):
                text = f"A command that was refused with {refusal.code!r} left a trace. {_IMPURE_HINT}"
                expect_same("refusals", text, before, snapshot(self.game, fork.match.match_state))
            self._secrecy.check_step(self.rig, send, fork.commits, refusal, self._secrets_random)
        return send if not refusal and self._is_played(send, fork) else None

    def _is_played(self, send: Send, outcome: Rig) -> bool:
        if self.rig.record.status == "running":
            return self._random.random() < 0.03
        # What a game's own command changes in a larger lobby must survive a change of seats.
        is_own = send.name != "join" and not outcome.record.ended
        return is_own and len(self.rig.seats) > 2 and self._random.random() < 0.3

    def step_by_server(self) -> Send:
        for send in self._chooser.server_commands(self.rig):
            fork = self.rig.fork()
            with errors_as_findings(send):
                if not fork.attempt(send) and (fork.record.places or fork.record.timers or listed_commands(fork)):
                    return send
        raise Finding("stuck", "The match is running, but no seat has a legal command and no timer is set.")

    def _check_replay(self) -> None:
        for seq, replayed in enumerate(replay_snapshots(self.game, self.log, self._find), 1):
            replayed.pop("events", None)
            # Only a step's last change has a snapshot. For the others it is enough that the replay did not raise.
            live = self._snapshots.get(seq, replayed if "match" in replayed else {})
            self.expect_same_at(seq, f"A replay of the log gave another match. {_IMPURE_HINT}", live, replayed)
