"""A Swiss of 1,000 and an arena of 10,000, each played once, beside a timed game on the same worker.

Entrants use HTTP. They learn of their matches from the tournament's list, make a move each, and then one resigns.
A Swiss round is timed from the last result of the one before until all of its matches can be read. An arena's games
last a minute on average, and an entrant's wait is timed from the end of one until the next can be read.
"""

import asyncio
import contextlib
import random
import statistics
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.bystander import MAX_RATIO
from benchmarks.bystander_cluster import Sample, long_game
from benchmarks.bystander_loads import LONG_PLIES, playing
from benchmarks.figures import Figure
from benchmarks.harness import Options
from turnkeep import limits
from turnkeep.process.failure import Failure
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.load.pace import Pace
from turnkeep_lab.load.session import Session, for_each
from turnkeep_lab.local_cluster.cluster import local_cluster
from turnkeep_lab.local_cluster.fleet import ClusterConfig
from turnkeep_lab.local_cluster.processes import HOST, reserved_port, until

SWISS_ENTRANTS = 1000
SWISS_ROUNDS = 9
ARENA_ENTRANTS = 10_000
ARENA_S = 120
GAME_S = 60
IDLE_S = 8

_BYSTANDER_PACE = Pace(think_s=0.1)
_POLL_S = 0.1
_SLOWEST_ROUND, _WAIT, _RATIO, _LEASES = "slowest round", "wait, p99", "median against idle", "leases lost"
_AT_MOST = {_SLOWEST_ROUND: 5, _WAIT: 5, _RATIO: MAX_RATIO, _LEASES: 0}

Match = dict[str, Any]


@dataclass
class Event:
    session: Session
    path: str
    organiser: str
    # By player id.
    tokens: dict[str, str]
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    pairings_seen: int = 0

    @classmethod
    async def entered(cls, session: Session, entrants: int, **terms: object) -> "Event":
        organiser = await session.guest()
        body = {"name": "Benchmark", "game": "chess", "no_show_s": 600, **terms}
        created = await session.request("POST", "/v1/tournaments", organiser, body=body)
        event = cls(session, f"/v1/tournaments/{created['id']}", organiser, {})

        async def enter(_: int) -> None:
            token = await session.guest()
            joined = await session.request("POST", f"{event.path}/join", token, body={})
            event.tokens[joined["you"]["player"]] = token

        await for_each(range(entrants), enter)
        return event

    async def start(self) -> None:
        await self.session.request("POST", f"{self.path}/start", self.organiser, body={})

    async def new_matches(self) -> list[Match]:
        matches: list[Match] = []
        while True:
            query = {"offset": self.pairings_seen, "limit": limits.PAGE_ITEMS}
            page = await self.session.request("GET", f"{self.path}/matches", query=query)
            matches += page["items"]
            self.pairings_seen += len(page["items"]) + len(page["byes"])
            if page["next_offset"] is None:
                return matches

    async def play(self, match: Match, seconds: float = 0) -> None:
        white, black = (self.tokens[player] for player in _players(match))
        commands = [(white, "move", {"move": "e2e4"}), (black, "move", {"move": "e7e5"})]
        for token, name, params in (*commands, (self.rng.choice((white, black)), "resign", {})):
            await asyncio.sleep(seconds / 3)
            await self.session.request("POST", f"/v1/matches/{match['id']}/commands/{name}", token, body=params)


@dataclass
class Bystander:
    """The timed game. Only moves within `timing` count."""

    scenario: ChessScenario
    latencies_s: list[float] = field(default_factory=list)

    @contextlib.asynccontextmanager
    async def timing(self) -> AsyncIterator[None]:
        latencies_s = self.scenario.timings.latencies_s
        first = len(latencies_s)
        yield
        # The move that is under way may be the one that was held up.
        last = len(latencies_s)
        await until(lambda: len(latencies_s) > last, "the timed game's next move")
        self.latencies_s += latencies_s[first:]


async def swiss(session: Session, bystander: Bystander, options: Options, sample: Sample) -> None:
    entrants = options.scaled(SWISS_ENTRANTS, least=4 * SWISS_ROUNDS)
    event = await Event.entered(session, entrants, format="swiss", rounds=SWISS_ROUNDS, break_s=0)
    rounds_s = []
    for number in range(SWISS_ROUNDS):
        async with bystander.timing():
            began_s, matches = time.monotonic(), list[Match]()
            if number == 0:
                await event.start()
            while len(matches) < entrants // 2:
                matches += await until(event.new_matches, f"round {number + 1}", _POLL_S)
            rounds_s.append(time.monotonic() - began_s)
        await for_each(matches, event.play)
    sample["median round", "s"], sample[_SLOWEST_ROUND, "s"] = statistics.median(rounds_s), max(rounds_s)


async def arena(session: Session, bystander: Bystander, options: Options, sample: Sample) -> None:
    entrants, seconds = options.scaled(ARENA_ENTRANTS, least=40), options.scaled(ARENA_S, least=12)
    event = await Event.entered(session, entrants, format="arena", duration_s=10 * ARENA_S)
    never_paired, free_since_s, waits_s = set(event.tokens), dict[str, float](), list[float]()

    async def play(match: Match) -> None:
        await event.play(match, GAME_S * seconds / ARENA_S * event.rng.uniform(0.5, 1.5))
        free_since_s.update(dict.fromkeys(_players(match), time.monotonic()))
        sample["matches finished", ""] += 1

    async with bystander.timing(), asyncio.TaskGroup() as tasks:
        began_s, games = time.monotonic(), []
        await event.start()
        while time.monotonic() < began_s + seconds:
            for match in await event.new_matches():
                games.append(tasks.create_task(play(match)))
                for player in _players(match):
                    if player in never_paired:
                        never_paired.remove(player)
                        sample["until all had a first match", "s"] = time.monotonic() - began_s
                    elif player in free_since_s:
                        waits_s.append(time.monotonic() - free_since_s.pop(player))
            await asyncio.sleep(_POLL_S)
        for game in games:
            game.cancel()
        # Those who still wait count too, or an arena that had stopped would look quick.
        waits_s += [time.monotonic() - since_s for since_s in free_since_s.values()]
    if len(never_paired) > entrants % 2:
        raise Failure(f"{len(never_paired)} entrants had no match in {seconds} s.")
    sample["wait, median", "s"], sample[_WAIT, "s"] = statistics.median(waits_s), _p99(waits_s)


PARTS = {"swiss": swiss, "arena": arena}


async def run(part: str, options: Options) -> Sample:
    sample = Sample(float)
    with reserved_port() as metrics_port:
        config = ClusterConfig(worker_flags=("--host", HOST, "--metrics-port", str(metrics_port)))
        async with local_cluster(config) as cluster, contextlib.aclosing(Session(cluster.urls)) as session:
            scenario = ChessScenario(long_game(LONG_PLIES))
            await scenario.set_up(session, 0)
            idle, loaded = Bystander(scenario), Bystander(scenario)
            async with playing([scenario], _BYSTANDER_PACE):
                async with idle.timing():
                    await asyncio.sleep(options.scaled(IDLE_S, least=2))
                await PARTS[part](session, loaded, options, sample)
            sample[_LEASES, ""] = await _leases_lost(metrics_port)
    for name, figure in (("median", statistics.median), ("p99", _p99), ("slowest", max)):
        idle_s, loaded_s = figure(idle.latencies_s), figure(loaded.latencies_s)
        sample[f"the timed game's {name} move", "ms"] = 1000 * loaded_s
        sample[f"{name} against idle", "x"] = loaded_s / idle_s
    return sample


async def measure(options: Options, parts: Sequence[str] = tuple(PARTS)) -> list[Figure]:
    samples = {part: await run(part, options) for part in parts}
    return [
        Figure(f"{part}: {name}", unit, [value], at_most=_AT_MOST.get(name))
        for part, sample in samples.items()
        for (name, unit), value in sample.items()
    ]


async def _leases_lost(metrics_port: int) -> float:
    async with httpx.AsyncClient(trust_env=False) as http:
        text = (await http.get(f"http://{HOST}:{metrics_port}/metrics")).text
    (family,) = (family for family in text_string_to_metric_families(text) if family.name.endswith("leases_lost"))
    return family.samples[0].value


def _players(match: Match) -> list[str]:
    return [entrant["player"] for entrant in match["entrants"]]


def _p99(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[-1]
