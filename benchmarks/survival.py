"""What the loss of a process costs players, and whether full load is ever mistaken for one.

takeover  the longest downtime of any partition after its worker is killed, or drained
load      how many leases change hands while two workers play games in a closed loop
rolling   how many commands fail while every gateway and worker is restarted in turn under live games
dormant   start-up and takeover beside many dormant matches and beside none, in alternation

The last two take minutes, and run only when they are named, as in `survival.dormant`.
"""

import asyncio
import contextlib
import itertools
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.harness import CLOSED_LOOP, Options, checked, games, local_fleet, redis_server
from turnkeep.client import Client
from turnkeep.engine.formats import Arrangement
from turnkeep.game.record import SERVER
from turnkeep.games.chess import game as chess
from turnkeep.ids import new_id
from turnkeep.jsontext import canonical
from turnkeep.process.failure import Failure
from turnkeep.process.tasks import running
from turnkeep.redis import Partition
from turnkeep.redis.durability import AUTO
from turnkeep.runtime import mailbox
from turnkeep.runtime.leases import LEASE_TTL_MS
from turnkeep.runtime.mailbox import Envelope
from turnkeep_lab.chaos.plan import Plan
from turnkeep_lab.chaos.run import GATEWAYS, WORKERS, run
from turnkeep_lab.chaos.schedule import KINDS, Fault
from turnkeep_lab.chaos.system import FaultParams
from turnkeep_lab.load import run as load_run
from turnkeep_lab.load.chess_scenario import ChessScenario
from turnkeep_lab.local_cluster.fleet import Fleet
from turnkeep_lab.local_cluster.processes import Process, until

KILLED_MS = 1000
DRAINED_MS = 250
ALLOWED_RATIO = 1.2
# Every downtime includes this pause, since only a probe shows that a partition works.
PROBE_PAUSE_S = 0.02
TRIALS_PER_RUN = 2
LOAD_GAMES, LOAD_PLIES = 1000, 40
ROLLING_GAMES = 500
DORMANT_MATCHES = 100_000
DORMANT_AT_ONCE = 2000
DORMANT_PLAYERS = 100


@contextlib.asynccontextmanager
async def probes(fleet: Fleet) -> AsyncIterator[tuple[Client, list[str]]]:
    """A player with a new match in each partition."""
    async with Client(fleet.urls) as client:
        await client.sign_up("Probe")
        matches: dict[Partition, str] = {}
        while len(matches) < len(fleet.deployment.partitions):
            match_id = (await client.create_match("chess")).id
            matches[fleet.deployment.partition_of(match_id)] = match_id
        yield client, list(matches.values())


async def downtime_ms(fleet: Fleet, end: Callable[[Process], Awaitable[None]]) -> float:
    """The longest time without an ack in any partition, from the signal until all have moved without that worker."""
    worker = fleet.workers[0]
    async with probes(fleet) as (client, matches):
        acks_s: dict[str, list[float]] = {match_id: [] for match_id in matches}

        async def probe(match_id: str) -> None:
            while True:
                await client.command(match_id, "ready")
                acks_s[match_id].append(time.monotonic())
                await asyncio.sleep(PROBE_PAUSE_S)

        async def until_all_move() -> None:
            # The first ack may have been on its way already.
            counts = {match_id: len(acks) + 2 for match_id, acks in acks_s.items()}
            await until(lambda: all(len(acks_s[match]) >= count for match, count in counts.items()), "acks")

        async with running(*map(probe, matches)):
            await until_all_move()
            signalled_s = time.monotonic()
            await end(worker)
            await until_all_move()
    await fleet.restart(worker)
    await fleet.until_healthy()
    since = ([signalled_s, *(ack_s for ack_s in acks if ack_s > signalled_s)] for acks in acks_s.values())
    return 1000 * max(later - earlier for times in since for earlier, later in itertools.pairwise(times))


async def killed_ms(fleet: Fleet) -> float:
    async def kill(worker: Process) -> None:
        worker.kill()

    # A worker that has only just started leaves the others' leases to expire.
    await asyncio.sleep(LEASE_TTL_MS / 1000)
    return await downtime_ms(fleet, kill)


async def drained_ms(fleet: Fleet) -> float:
    return await downtime_ms(fleet, Process.drain)


async def start_up_ms(fleet: Fleet) -> float:
    """From starting the gateway and the workers until a command is acknowledged in every partition."""
    async with probes(fleet) as (client, matches):
        token = client.token
    await asyncio.gather(*(process.drain() for process in fleet.processes))
    started_s = time.monotonic()
    await fleet.restart(*fleet.processes)
    async with Client(fleet.urls, token=token) as client:
        await asyncio.gather(*(client.command(match_id, "ready") for match_id in matches))
    spent_s = time.monotonic() - started_s
    await fleet.until_healthy()
    return 1000 * spent_s


async def add_dormant(fleet: Fleet, count: int) -> None:
    """Has workers create them, from envelopes like the server API's. Each has a timer, a week away."""
    async with Client(fleet.urls) as client:
        players = [(await client.sign_up("Sleeper")).id for _ in range(DORMANT_PLAYERS)]
    pairs, options = itertools.cycle(itertools.pairwise(players)), canonical({"clock": {"days": 3}})
    for created in range(0, count, DORMANT_AT_ONCE):
        envelopes: dict[Partition, list[Envelope]] = {}
        for _ in range(min(DORMANT_AT_ONCE, count - created)):
            arrangement, match_id = Arrangement([*next(pairs)], {}), new_id()
            envelope = Envelope(
                "create",
                chess.name,
                SERVER,
                "",
                version=chess.version,
                arrangement=arrangement,
                actor_id=match_id,
                params=options,
            )
            envelopes.setdefault(fleet.deployment.partition_of(match_id), []).append(envelope)
        assert not await mailbox.submit(fleet.router, envelopes)

        async def are_created() -> bool:
            return not any(partition.backlog for partition in (await fleet.stats()).partitions)

        await until(are_created, "the matches to be created")
        await fleet.until_outboxes_empty()
    counts = [("ZCARD", partition.key("timers")) for partition in fleet.deployment.partitions]
    timers = await fleet.router.call_all(counts)
    assert sum(timers) == (await fleet.stats()).running.total() == count


async def takeover(options: Options) -> list[Figure]:
    async with local_fleet(workers=2) as (fleet, _):
        killed = [await killed_ms(fleet) for _ in range(options.runs * TRIALS_PER_RUN)]
        drained = [await drained_ms(fleet) for _ in range(options.runs)]
    return [
        Figure("a killed worker's matches move again after", "ms", killed, at_most=KILLED_MS),
        Figure("a drained worker's matches move again after", "ms", drained, at_most=DRAINED_MS),
    ]


async def load(options: Options) -> list[Figure]:
    scenarios = [ChessScenario(script) for script in games(options.scaled(LOAD_GAMES), LOAD_PLIES)]
    async with local_fleet(workers=2) as (fleet, _):
        tokens = [("GET", partition.key("lease")) for partition in fleet.deployment.partitions]
        before = await fleet.router.call_all(tokens)
        checked(await load_run.measure(fleet.urls, scenarios, CLOSED_LOOP))
        after = await fleet.router.call_all(tokens)
    return [Figure("leases lost under full load", "", [len({*before} - {*after})], at_most=0)]


async def rolling(options: Options) -> list[Figure]:
    kinds = {kind.name: kind for kind in KINDS}
    restarts = [("drain-gateway", n) for n in range(GATEWAYS)] + [("drain-worker", n) for n in range(WORKERS)]
    schedule = [Fault(3 * turn, kinds[name], FaultParams(number, 0)) for turn, (name, number) in enumerate(restarts, 1)]
    with tempfile.TemporaryDirectory() as folder:
        plan = Plan(1, schedule[-1].at_s + 3, "single", AUTO, options.scaled(ROLLING_GAMES, least=2), schedule)
        report = await run(plan, redis_server(), Path(folder), log=lambda _: None)
    if report["violations"]:
        raise Failure(f"A rolling restart broke a promise: {report['violations'][0]}")
    return [
        Figure("commands acknowledged during a rolling restart", "", [report["acked"]], notes=report["too_little"]),
        Figure("commands failed during a rolling restart", "", [report["failed"]], at_most=0),
    ]


async def dormant(options: Options) -> list[Figure]:
    figures, count = [], options.scaled(DORMANT_MATCHES)
    async with local_fleet(workers=2) as (empty, _), local_fleet(workers=2) as (full, _):
        await add_dormant(full, count)
        for name, time_ms in (("start-up", start_up_ms), ("killed worker", killed_ms), ("drained worker", drained_ms)):
            trials = [(await time_ms(empty), await time_ms(full)) for _ in range(options.runs * TRIALS_PER_RUN)]
            none_ms, many_ms = zip(*trials, strict=True)
            # A drain takes a few milliseconds, so its ratio is scheduling noise. It has an absolute target.
            is_drain = time_ms is drained_ms
            none = Figure(f"{name}, beside no other match", "ms", none_ms)
            many = Figure(f"{name}, beside {count:,} dormant", "ms", many_ms, at_most=DRAINED_MS if is_drain else None)
            figures += [none, many, *([] if is_drain else [many.over(none, f"{name}, ratio", at_most=ALLOWED_RATIO)])]
    return figures


PARTS = {part.__name__: part for part in (takeover, load, rolling, dormant)}


async def measure(options: Options, parts: Sequence[str] = ("takeover", "load")) -> list[Figure]:
    return [figure for part in parts for figure in await PARTS[part](options)]
