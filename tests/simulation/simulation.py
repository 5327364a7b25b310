"""One run: start a cluster, play through a storm of faults, let it all finish, and check what happened."""

import asyncio
import contextlib
import math
import random
import traceback
from collections import Counter
from dataclasses import dataclass, field

from structlog.testing import capture_logs

from tests.simulation import checks, faults, party_checks
from tests.simulation.client import Client, Pairing
from tests.simulation.faults import Faults, InjectedFault, Operator
from tests.simulation.fleet import Fleet
from tests.simulation.history import History
from tests.simulation.party_client import PartyCrowd
from tests.simulation.scheduler import EPOCH_S, Process, Scheduler
from tests.simulation.server import Server
from turnkeep.accounts.players import Players
from turnkeep.accounts.sessions import Sessions
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.redis.scripts import SOURCE_BY_SHA

_PLAYERS = 3
_FINISH_WITHIN_S = 30
_PARTIES_GO_ON_S = 2
_LOOK_EVERY_S = 0.05
# A barrier is passed every 0.5 s at least, and what follows it waits. Shorter silences are not credited.
_NOTICED_WITHIN_S = 0.8
_CREDITED_FROM_S = 1.0


@dataclass(frozen=True)
class Scenario:
    seed: int
    durability: str
    workers: int = 1
    gateways: int = 1
    partitions: int = 1
    # The factors by which the partitions grow, one after the other, while the matches are played.
    grows_by: tuple[int, ...] = ()
    cached_matches: int = 100
    compact_after_s: int = 3600
    latency_s: float = 0.001
    matches: int = 1
    moves: int = 2
    think_s: float = 0.06
    stalled_share: float = 0.0
    has_spectators: bool = False
    # They use parties and tickets through the storm, and for a little longer.
    party_players: int = 0
    storm_s: float = 0.0
    fault_every_s: float = 1.0
    faults: tuple[str, ...] = ()
    # The calls that faults wait for, if not the usual ones.
    targets: tuple[str, ...] = ()
    # In place of a storm: the number of a call, and "before" or "after".
    crash_at: tuple[int, str] | None = None

    @classmethod
    def drawn(cls, seed):
        """Half of the seeds leave some faults out, so that the others are frequent enough to overlap."""
        draw = random.Random(f"scenario {seed}")
        return cls(
            seed,
            durability=("commit", "replica")[seed % 2],
            workers=draw.randint(1, 3),
            gateways=draw.randint(1, 2),
            partitions=draw.randint(1, 3),
            cached_matches=draw.choice([1, 100]),
            latency_s=draw.choice([0.0003, 0.002, 0.008]),
            matches=6,
            moves=8,
            think_s=0.15,
            stalled_share=0.25,
            has_spectators=True,
            party_players=7,
            storm_s=10,
            fault_every_s=draw.choice([0.3, 0.6, 1.2]),
            faults=draw.choice([faults.ALL, tuple(draw.sample(faults.ALL, 4))]),
            compact_after_s=draw.choice([1, 3600]),
        )


@dataclass
class Outcome:
    scenario: Scenario
    trace: list[str]
    violations: list[tuple[str, str]] = field(default_factory=list)
    faults: list[InjectedFault] = field(default_factory=list)
    tally: Counter = field(default_factory=Counter)

    def __str__(self):
        found = [f"{kind}: {evidence}" for kind, evidence in self.violations[:10]]
        return "\n".join([f"seed {self.scenario.seed}", *found, str(self.scenario), *map(str, self.faults)])


def simulate(scenario):
    scheduler = Scheduler(scenario.seed)
    outcome = Outcome(scenario, scheduler.trace)
    with scheduler.in_control(), capture_logs() as logged:
        process = Process(scheduler, "operator")
        main = process.create_task(_Run(process, outcome).play())
        scheduler.run_until(main.done)
        outcome.violations += [("error", "".join(traceback.format_exception(each))) for each in scheduler.uncaught()]
        outcome.violations += [("error", str(line)) for line in logged if line["log_level"] == "error"]
        outcome.trace = list(scheduler.trace)
    return outcome


class _Run:
    def __init__(self, process, outcome):
        self._process = process
        self._outcome = outcome
        self._scenario = scenario = outcome.scenario
        self._server = Server(process.scheduler, scenario.latency_s)
        self._fleet = Fleet(self._server, scenario)
        self._operator = Operator(process, self._fleet.deployment_for(process))
        self._faults = Faults(self._server, self._fleet, self._operator)
        outcome.faults = self._faults.injected
        self._client_process = Process(process.scheduler, "crowd")
        self._pairings = []
        self._clients = []
        self._names = {}
        self._party_crowd = None

    async def play(self):
        scenario, operator = self._scenario, self._operator
        for source in SOURCE_BY_SHA.values():
            self._server.data.load(source)
        await self._sign_up()
        self._server.calls = 0
        for role in ["worker"] * scenario.workers + ["gateway"] * scenario.gateways:
            self._fleet.start(role)
        if scenario.crash_at:
            self._faults.crash_at(*scenario.crash_at)
        self._growth = self._process.create_task(self._grow())
        if scenario.storm_s:
            await self._faults.run_storm(scenario)
            # A fail-over may have lost the last one.
            await operator.set_clocks("resume")
        deadline_s = self._process.time() + _FINISH_WITHIN_S
        while (unfinished := self._unfinished()) and self._process.time() < deadline_s:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_EVERY_S)
        self._growth.cancel()
        for process in [self._client_process, *self._fleet.processes]:
            process.kill()
        self._outcome.violations += [("stuck", each) for each in unfinished]
        self._outcome.violations += self._check(is_finished=not unfinished)
        report = await self._fleet.verifier(
            RedisRouter(operator.deployment.topology, "verify"), operator.deployment
        ).run()
        self._outcome.violations += [("verify", fault) for fault in report.faults if not self._is_excused(fault)]

    async def _grow(self):
        scenario, draw = self._scenario, self._process.scheduler.random
        partitions = scenario.partitions
        for factor in scenario.grows_by:
            partitions *= factor
            await self._operator.grow(partitions, after_s=draw.uniform(0.3, 0.5 + scenario.storm_s / 3))
        # A fail-over may take the last step back.
        while scenario.grows_by:
            await asyncio.sleep(_LOOK_EVERY_S)
            with contextlib.suppress(Unavailable):
                await self._operator.deployment.refresh_settings(self._operator.router)
            await self._operator.grow(partitions, after_s=0)

    @property
    def _may_lose(self):
        return self._scenario.durability == "commit" and bool(self._server.abandoned_journals)

    def _is_excused(self, fault):
        return self._may_lose and "whose own record names" in fault

    async def _sign_up(self):
        scenario, deployment, router = self._scenario, self._operator.deployment, self._operator.router
        draw, store, players = self._process.scheduler.random, Players(router, deployment.keys), []
        await deployment.sync_settings(router)
        for number in range(_PLAYERS):
            player = await store.create(f"player {number}", None)
            players.append((player, await Sessions(router, deployment.keys).start(player, 0)))
        self._names = {player.id: player.name for player, _ in players}
        friends = [await store.create(f"friend {number}", None) for number in range(scenario.party_players)]
        self._party_crowd = PartyCrowd(self._client_process, self._fleet, friends)
        self._party_crowd.start(scenario.storm_s + _PARTIES_GO_ON_S)
        self._server.confirmed = len(self._server.data.journal)
        for number in range(scenario.matches):
            stall_after = draw.randrange(scenario.moves) if draw.random() < scenario.stalled_share else math.inf
            pairing = Pairing(f"match-{number}", draw.sample(players, 2), scenario.moves, stall_after)
            self._pairings.append(pairing)
            for seat in (0, 1, None) if scenario.has_spectators else (0, 1):
                client = Client(self._client_process, self._server, self._fleet, pairing, seat, scenario.think_s)
                self._clients.append(client)
                self._client_process.create_task(client.run(after_s=scenario.storm_s * number / scenario.matches))

    def _unfinished(self):
        deployment, peek = self._operator.deployment, self._server.data.peek
        wanted = self._scenario.partitions * math.prod(self._scenario.grows_by)
        return [
            *([f"it has grown only to {deployment.layout}"] if deployment.layout.before != wanted else []),
            *(f"{client.name} is left at {client.document}" for client in self._clients if not self._is_done(client)),
            *("a party's request is unanswered" for device in self._party_crowd.devices if not device.done()),
            *(f"{each.key('outbox')} has events" for each in deployment.partitions if peek("XLEN", each.key("outbox"))),
            *(
                f"{each.key('ready')} has envelopes"
                for each in deployment.partitions
                if peek("ZCARD", each.key("ready"))
            ),
        ]

    def _is_done(self, client):
        return (
            client.document
            and client.document["status"] == "ended"
            and not client.document["paused"]
            and client.tip == self._stored_tip(client)
        )

    def _stored_tip(self, client):
        key = f"match:{client.match_id}".encode()
        for executed in reversed(self._server.data.journal):
            for write in reversed(executed.writes):
                if write[0] == b"HSET" and write[1].endswith(key) and write[2] == b"tip":
                    return write[3].decode()
        return None

    def _check(self, *, is_finished):
        server, tally = self._server, self._outcome.tally
        history = History(server.data.journal, self._names)
        may_lose = self._may_lose
        histories = [history, *(History(each, self._names) for each in server.abandoned_journals if may_lose)]
        for match in history.matches.values():
            yield from checks.check_log(match)
            yield from checks.check_clock(match, history.outages(match) + self._other_outages())
        for client in self._clients:
            versions = [each.matches[client.match_id] for each in histories if client.match_id in each.matches]
            yield from checks.check_answers(client, versions, may_lose=may_lose)
            yield from checks.check_observations(client, versions, may_lose=may_lose)
            if is_finished and client.document != versions[0].seen_by(client.player.id, len(versions[0].entries)):
                yield "diverged", f"{client.name} ends at {client.document}"
            tally["acks"] += len(dict(client.acks))
        if is_finished:
            yield from checks.check_results(server.data, self._operator.deployment.keys, self._pairings)
        yield from self._check_parties(is_finished=is_finished)
        tally.update(faults=len(self._faults.injected), calls=server.calls)

    def _check_parties(self, *, is_finished):
        history, requests = party_checks.PartyHistory(self._server.data.journal), self._party_crowd.requests
        yield from party_checks.check_states(history, may_lose=self._may_lose)
        if is_finished:
            yield from party_checks.check_requests(history, requests, may_lose=self._may_lose)
            yield from party_checks.check_pairings(history)
        self._outcome.tally.update(request.action for request in requests if "ok" in request.answers)
        paired = [history.tickets.get(ticket_id) for told in history.settled.values() for ticket_id in told]
        self._outcome.tally["paired parties"] += sum(len(ticket.players) > 1 for ticket in paired if ticket)

    def _other_outages(self):
        # Another fault may cut a frozen gateway's connections, and then it is taken for dead.
        frozen = self._faults.frozen_gateways if self._scenario.faults == ("freeze",) else []
        spans = [(int((EPOCH_S + start) * 1000), int((EPOCH_S + end) * 1000)) for start, end in frozen]
        return spans + self._spans_with_no_replica()

    def _spans_with_no_replica(self):
        if self._scenario.durability != "replica":
            return []
        spans = [(EPOCH_S + start + _NOTICED_WITHIN_S, EPOCH_S + end) for start, end in self._server.replica_absences]
        return [(int(start * 1000), int(end * 1000)) for start, end in spans if end - start > _CREDITED_FROM_S]
