"""The load drivers. Each holds the sockets of one process: either players or spectators.

Spectators have processes of their own, so that no player's frame waits in the driver behind theirs.
"""

import asyncio
import contextlib
import gc
import itertools
import random
import resource
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from turnkeep.client import Refused
from turnkeep.process.failure import Failure
from turnkeep.process.memory import collector
from turnkeep_lab.load.match_socket import MatchSocket
from turnkeep_lab.load.pace import Pace, Pacer
from turnkeep_lab.load.scenario import Scenario, Timings, error_text
from turnkeep_lab.load.session import Session, for_each

_LAG_SAMPLE_S = 0.02
_SPARE_FILES = 100


class Progress(NamedTuple):
    moves: int = 0
    playing: int = 0
    errors: int = 0


@dataclass
class DriverStats:
    """What play cost one driver process."""

    cpu_s: float = 0
    # How late a timer fired, which is how long a frame could wait unread.
    lags_s: list[float] = field(default_factory=list)
    reconnects: int = 0


@dataclass(frozen=True)
class CheckResults:
    """Errors and timings are keyed by the number of the game."""

    errors: dict[int, str]
    timings: dict[int, Timings]
    skipped_frames: int


@dataclass(eq=False)
class Driver(ABC):
    urls: Sequence[str]
    _tasks: list[asyncio.Task[None]] = field(default_factory=list, init=False)

    async def open(self) -> None:
        self._session = Session(self.urls)

    @abstractmethod
    async def set_up(self) -> dict[int, str]:
        """Returns the matches that it has started, by the number of the game."""

    async def count_sockets(self) -> int:
        return len(self._session.connections())

    async def begin(self, start_s: float, reconnects_per_socket_s: float) -> None:
        self._stats = DriverStats(cpu_s=-time.process_time())
        self._tasks.append(asyncio.create_task(self._measure_lag()))
        if per_s := reconnects_per_socket_s * await self.count_sockets():
            self._tasks.append(asyncio.create_task(self._drop_connections(per_s)))

    async def progress(self, wait_s: float) -> Progress:
        """Returns after that time, or as soon as its games are over."""
        return Progress()

    async def end(self) -> DriverStats:
        self._stats.cpu_s += time.process_time()
        await self._stop_tasks()
        return self._stats

    @abstractmethod
    async def check(self) -> CheckResults: ...

    async def close(self) -> None:
        await self._stop_tasks()
        await self._session.aclose()
        gc.unfreeze()

    async def _stop_tasks(self) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        for task in tasks:
            with contextlib.suppress(asyncio.CancelledError):
                await task

    async def _measure_lag(self) -> None:
        while True:
            due_s = time.perf_counter() + _LAG_SAMPLE_S
            await asyncio.sleep(_LAG_SAMPLE_S)
            self._stats.lags_s.append(max(0, time.perf_counter() - due_s))

    async def _drop_connections(self, per_s: float) -> None:
        due_s, connections = time.perf_counter(), self._session.connections()
        while True:
            due_s += random.expovariate(per_s)
            await asyncio.sleep(due_s - time.perf_counter())
            self._stats.reconnects += random.choice(connections).reconnect()

    def _skipped_frames(self) -> int:
        return sum(socket.skipped for socket in self._session.sockets)


@dataclass(eq=False)
class PlayerDriver(Driver):
    scenarios: dict[int, Scenario]
    total_games: int
    pace: Pace
    limit_s: float

    async def open(self) -> None:
        await super().open()
        sides = sum(scenario.sides for scenario in self.scenarios.values())
        _check_file_limit(sides)
        await for_each(range(sides), lambda _: self._session.sign_up())

    async def set_up(self) -> dict[int, str]:
        await for_each(self.scenarios, lambda number: self.scenarios[number].set_up(self._session, number))
        # Now, since a full collection during play would be measured as the server's latency.
        collector.collect_all()
        return {number: scenario.match_id for number, scenario in self.scenarios.items()}

    async def begin(self, start_s: float, reconnects_per_socket_s: float) -> None:
        await super().begin(start_s, reconnects_per_socket_s)
        for number, scenario in self.scenarios.items():
            scenario.pacer = Pacer(self.pace, start_s + self.pace.ramp_s * number / self.total_games)
        self._games = [asyncio.create_task(self._play(scenario)) for scenario in self.scenarios.values()]
        self._tasks += self._games
        self._finished = asyncio.gather(*self._games, return_exceptions=True)

    async def progress(self, wait_s: float) -> Progress:
        await asyncio.wait([self._finished], timeout=wait_s)
        scenarios = self.scenarios.values()
        moves = sum(len(scenario.timings.arrived_s) for scenario in scenarios)
        playing = sum(not game.done() for game in self._games)
        return Progress(moves, playing, sum(scenario.error is not None for scenario in scenarios))

    async def check(self) -> CheckResults:
        async def check_one(scenario: Scenario) -> None:
            try:
                scenario.error = scenario.error or await scenario.verify(self._session)
            except (Failure, Refused, TimeoutError) as error:
                scenario.error = error_text(error)

        await for_each(self.scenarios.values(), check_one)
        scenarios = self.scenarios.items()
        errors = {number: f"{scenario.title}: {scenario.error}" for number, scenario in scenarios if scenario.error}
        timings = {number: scenario.timings for number, scenario in scenarios}
        return CheckResults(errors, timings, self._skipped_frames())

    async def _play(self, scenario: Scenario) -> None:
        limit_s = self.limit_s + self.pace.longest_s(scenario.plies)
        try:
            async with asyncio.timeout(limit_s):
                await scenario.play()
        except TimeoutError:
            scenario.error = f"not finished within {limit_s:g} s"


@dataclass(eq=False)
class SpectatorDriver(Driver):
    """Each spectator must get every frame in order. The first of each match also applies their patches."""

    assignments: dict[int, tuple[str, int]]

    async def set_up(self) -> dict[int, str]:
        self._sockets: dict[int, list[MatchSocket]] = {number: [] for number in self.assignments}
        gateways = itertools.count()

        async def connect(spectator: tuple[int, int]) -> None:
            number, index = spectator
            socket = self._session.socket(next(gateways), self.assignments[number][0], None)
            self._sockets[number].append(socket)
            socket.subscribe(apply_patches=not index)
            await socket.until_seq(1)

        spectators = [(number, index) for number, (_, count) in self.assignments.items() for index in range(count)]
        _check_file_limit(len(spectators))
        await for_each(spectators, connect)
        return {}

    async def check(self) -> CheckResults:
        errors = {}

        async def check_one(number: int) -> None:
            match_id = self.assignments[number][0]
            try:
                stored = await self._session.get_match(match_id)
                for socket in self._sockets[number]:
                    await socket.until_seq(stored.seq)
                first = self._sockets[number][0]
                if first.seq == stored.seq and first.watch.match != stored:
                    errors[number] = f"match {match_id}: a spectator sees {first.watch.match}, and {stored} is stored"
            except (Failure, Refused) as error:
                errors[number] = f"a spectator of match {match_id}: {error}"

        await for_each(self._sockets, check_one)
        return CheckResults(errors, {}, self._skipped_frames())


def _check_file_limit(sockets: int) -> None:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit != resource.RLIM_INFINITY and sockets + _SPARE_FILES > limit:
        raise Failure(
            f"One driver would hold {sockets} sockets, and may open {limit} files. Raise `ulimit -Hn`, or --drivers."
        )
