"""What a chess move costs a worker from `MatchActor.handle` down, with no Redis and no sockets.

Each round plays one move in each of 1,000 matches, so a match's objects have left the CPU's caches by its next turn.
"""

import gc
import statistics
import time
from collections.abc import Sequence

import orjson

from benchmarks.figures import Figure
from benchmarks.harness import PLIES, Options, games
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.stored_types import newest_versions, use_versions
from turnkeep.games.chess import game
from turnkeep.process.failure import Failure
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import Partition
from turnkeep.refusals import Refused
from turnkeep.runtime.commit import ACTORS_PER_BATCH, Batch, Mailbox, Taken
from turnkeep.runtime.heartbeats import KnownOutageLog
from turnkeep.runtime.leases import Lease
from turnkeep.runtime.mailbox import Envelope
from turnkeep_lab.load.scripts import Script
from turnkeep_workers.actors.match import MatchActor

_PLAYERS = "white", "black"
_CLOCK = {"clock": {"initial_s": 86_400, "increment_s": 2}, "lobby": False}


class Matches:
    def __init__(self, scripts: Sequence[Script]) -> None:
        use_versions(newest_versions())
        catalog, watchdog = Catalog([game]), Watchdog()
        self._scripts = scripts
        self._actors = [MatchActor(f"match{number:011}", catalog, watchdog) for number in range(len(scripts))]
        self._now_ms = 1_800_000_000_000
        self._round("create", "chess", 0, [script.options() | _CLOCK for script in scripts])
        self._round("command", "join", 1, [{} for _ in scripts])

    def play(self, ply: int) -> float:
        """Returns the µs of CPU for each move."""
        return self._round("command", "move", ply % 2, [{"move": script.moves[ply]} for script in self._scripts])

    def _round(self, kind: str, name: str, side: int, params: Sequence[object]) -> float:
        self._now_ms += 1000
        used_s = 0.0
        for first in range(0, len(params), ACTORS_PER_BATCH):
            actors = self._actors[first : first + ACTORS_PER_BATCH]
            mailboxes = [
                Mailbox(actor.id, actor.tip, [self._envelope(kind, name, f"{_PLAYERS[side]}{actor.id}", own)])
                for actor, own in zip(actors, params[first:], strict=False)
            ]
            used_s += self._serve(actors, mailboxes)
        return used_s * 1e6 / len(params)

    def _envelope(self, kind: str, name: str, player: str, params: object) -> Envelope:
        envelope = Envelope(kind, name, player, player, f"c{self._now_ms}", version=game.version)
        envelope.params, envelope.stream_id = orjson.dumps(params), b"%d-0" % self._now_ms
        return envelope

    def _serve(self, actors: Sequence[MatchActor], mailboxes: list[Mailbox]) -> float:
        known, batch = KnownOutageLog(), Batch(Lease(Partition("benchmark", 0, 1), ""))
        taken = Taken(self._now_ms, known, known.ended, b"", mailboxes)
        began_s = time.thread_time()
        for actor, mailbox in zip(actors, mailboxes, strict=True):
            actor.handle(mailbox, taken, batch, float("inf"))
        for actor in actors:
            actor.committed(self._now_ms + 1)
        used_s = time.thread_time() - began_s
        for _, outcome in batch.answers[""]:
            if isinstance(outcome, Refused):
                raise Failure(f"a command was refused: {outcome.detail}")
        return used_s


async def measure(options: Options) -> list[Figure]:
    scripts, runs = games(options.scaled(1000)), []
    for _ in range(options.runs):
        gc.collect()
        matches = Matches(scripts)
        runs.append(statistics.mean(map(matches.play, range(PLIES))))
    return [Figure("a move, from the actor down", "µs", runs)]
