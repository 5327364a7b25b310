"""How many games a second the keys that live in one hash slot allow, if all games are rated and of one kind.

slots   Many workers' consumers, each with its own connection, deliver whole games one at a time, which is the dearest
        way. Each game also brings a new guest, a new account's name, a webhook and, one time in ten, a report. A slot's
        cost is the time of its calls in Redis's SLOWLOG, and for each call the mean CPU that Redis spent outside them.
ladder  The same workers deliver only results, as fast as they can. They share one process, which slows them.
pool    A real worker owns only the pool's partition. It pairs tickets, and sends each match to its own partition.
"""

import asyncio
import contextlib
import itertools
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.harness import Options, redis_server
from turnkeep.accounts.name_registry import NameRegistry
from turnkeep.accounts.new_players import NewGuests
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.stored_types import newest_versions, use_versions
from turnkeep.games.chess import game as chess
from turnkeep.hosting import serving
from turnkeep.hosting.connecting import connected
from turnkeep.hosting.private_redis import private_redis
from turnkeep.ids import new_id
from turnkeep.jobs.webhook_events import register_receiver
from turnkeep.matchmaking.formats import Ticket, pool_id
from turnkeep.matchmaking.tickets import HeldTicket
from turnkeep.moderation.reports import Report, Reports
from turnkeep.process.failure import Failure
from turnkeep.process.watchdog import Watchdog
from turnkeep.ratings.draft import RATE
from turnkeep.redis import Partition, RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime import events, mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep_lab.local_cluster.processes import until
from turnkeep_workers.consumers.registry import all_consumers
from turnkeep_workers.loop import OwnedPartition
from turnkeep_workers.worker import Worker

# 50 million games a day, at a peak of twice the mean.
GAMES_PER_S = 1160
WORKERS = 64
PLAYERS = 100_000
CATALOG = Catalog([chess])
POOL = pool_id(chess.name, 2, b"benchmark")
TICKETS_AT_ONCE = 500
SLOTS = "board:chess", "ladder:chess", "results", "jobs", "names", "moderation", "cluster"

_TAG = re.compile(rb"\{([^{}]+)\}")


def player(number: int) -> str:
    return f"{number:016}"


class Writer:
    """One worker's consumers, and what a gateway writes beside them."""

    def __init__(self, deployment: Deployment, partition: Partition) -> None:
        self.router = RedisRouter(deployment.topology, "benchmark")
        self._deployment, self._partition = deployment, partition
        self._consumers = all_consumers(self.router, deployment, CATALOG, rated_per_day=None)
        self._numbers = itertools.count(1)
        self._chance = random.Random(partition.number)

    async def deliver(self, *batch: events.OutboxEvent) -> None:
        entries = [(b"1-%d" % next(self._numbers), event) for event in batch]
        for consumer in self._consumers:
            if own := [entry for entry in entries if isinstance(entry[1], consumer.subscribes_to)]:
                await consumer.deliver({self._partition: own})

    def result(self) -> events.Result:
        players = tuple(map(player, self._chance.sample(range(PLAYERS), 2)))
        return events.Result(new_id(), self._deployment.now_ms(), players, (1, 2), ("white", "black"))

    async def play(self) -> None:
        result, keys = self.result(), self._deployment.keys
        match, at_ms, players = result.match, result.at_ms, [*result.players]
        about = {"match": match, "game": chess.name, "at_ms": at_ms, "path": f"/m/{match}"}
        await self.deliver(
            events.ChallengeOpened(match, chess.name, players[0], at_ms, at_ms + 3_600_000),
            events.BoardNotified(chess.name, players[0], about | {"kind": "open", "text": "A new challenge is open."}),
        )
        await self.deliver(
            events.ChallengeClosed(match, chess.name, players[0]),
            events.RunningListed(match, chess.name, players, at_ms),
        )
        await self.deliver(
            events.RunningListed(match, chess.name, players, None),
            events.MatchFinished(about | {"players": players, "places": [1, 2], "ended_ms": at_ms}),
            events.MatchRated(chess.name, result),
        )
        await NewGuests(self.router, keys).add(new_id(), at_ms)
        await NameRegistry(self.router, keys).claim(new_id(), new_id())
        if self._chance.random() < 0.1:
            report = Report(players[0], players[1], "cheating", at_ms, match)
            await Reports(self.router, self._deployment).file(report, "They moved too well.", [], None)


@contextlib.contextmanager
def new_redis() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, private_redis(redis_server(), Path(folder)) as redis:
        yield redis.url


@contextlib.asynccontextmanager
async def many_writers() -> AsyncIterator[tuple[Deployment, list[Writer]]]:
    with new_redis() as url:
        deployment = Deployment(Topology.from_url(url), "benchmark")
        deployment.partitions = deployment.keys.partitions(WORKERS)
        use_versions(newest_versions())
        writers = [Writer(deployment, partition) for partition in deployment.partitions]
        router = writers[0].router
        await register_receiver(router, deployment, "benchmark")
        await router.call(("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 5_000_000))
        try:
            yield deployment, writers
        finally:
            await asyncio.gather(*(writer.router.close() for writer in writers))


async def in_all(writers: list[Writer], each: int, step: Callable[[Writer], Awaitable[None]]) -> None:
    async def repeat(writer: Writer) -> None:
        for _ in range(each):
            await step(writer)

    await asyncio.gather(*map(repeat, writers))


async def redis_cpu_us(router: RedisRouter) -> float:
    info = await router.call(("INFO", "cpu"))
    return sum(map(float, re.findall(rb"used_cpu_(?:sys|user):([\d.]+)", info))) * 1e6


async def logged_calls(router: RedisRouter) -> list[tuple[int, list[bytes]]]:
    """Each with its time in µs. The commands that scripts ran are left out, since their time is in the script's."""
    return [(entry[2], entry[3]) for entry in await router.call(("SLOWLOG", "GET", -1)) if entry[5]]


async def check_all_rated(deployment: Deployment, router: RedisRouter, games: int) -> None:
    if (rated := await router.call(("LLEN", deployment.keys.ladder(chess.name).key("log")))) != games:
        raise Failure(f"The ladder has {rated} results of {games}.")


async def slots(each: int) -> list[Figure]:
    async with many_writers() as (deployment, writers):
        router, games = writers[0].router, each * WORKERS
        await in_all(writers, 1, Writer.play)
        await router.call(("SLOWLOG", "RESET"))
        began_us = await redis_cpu_us(router)
        await in_all(writers, each, Writer.play)
        cpu_us, calls = await redis_cpu_us(router) - began_us, await logged_calls(router)
        await check_all_rated(deployment, router, games + WORKERS)
    outside_us = max(0, cpu_us - sum(spent for spent, _ in calls)) / len(calls)
    spent_us, counts = dict.fromkeys(SLOTS, 0.0), Counter[str]()
    for spent, words in calls:
        if (found := _TAG.search(b" ".join(words[1:4]))) and (slot := found[1].decode()) in spent_us:
            spent_us[slot] += spent + outside_us
            counts[slot] += 1
    # The slots may all be on one shard.
    spent_us["all of them"], counts["all of them"] = sum(spent_us.values()), counts.total()
    return [
        Figure(
            f"Games that one core of Redis allows: {slot}",
            "a second",
            [games * 1e6 / spent],
            at_least=GAMES_PER_S,
            notes=[f"{spent / games:.0f} µs and {counts[slot] / games:.1f} calls for a game"],
        )
        for slot, spent in spent_us.items()
    ]


async def ladder(each: int) -> list[Figure]:
    async with many_writers() as (deployment, writers):
        router, games, began_s = writers[0].router, each * WORKERS, time.perf_counter()
        await asyncio.gather(*(in_all([writer], each // 4, rate_four) for writer in writers))
        seconds = time.perf_counter() - began_s
        tries = sum(words[1] == RATE(())[1] for _, words in await logged_calls(router))
        await check_all_rated(deployment, router, games)
    note = f"{games:,} results of {WORKERS} workers in {tries:,} tries to write"
    return [Figure("Results rated on one ladder", "a second", [games / seconds], at_least=GAMES_PER_S, notes=[note])]


async def rate_four(writer: Writer) -> None:
    await writer.deliver(*(events.MatchRated(chess.name, writer.result()) for _ in range(4)))


async def pool(tickets: int) -> list[Figure]:
    with new_redis() as url:
        deployment = serving.deployment_at(url, "benchmark", None)
        async with connected(deployment, "benchmark") as router, asyncio.TaskGroup() as tasks:
            await deployment.sync_settings(router)
            own, rounds = deployment.partition_of(POOL), 0
            others = [partition for partition in deployment.partitions if partition != own]
            await router.call_all([("SET", other.key("lease"), "another") for other in others])
            worker = Worker(deployment, CATALOG, Watchdog(), cached_matches=100, rated_per_day=None)
            run_round = worker.rounds.run_round

            async def counted(partitions: list[OwnedPartition]) -> list[OwnedPartition]:
                nonlocal rounds
                rounds += 1
                return await run_round(partitions)

            worker.rounds.run_round = counted  # type: ignore[method-assign]
            tasks.create_task(worker.run())
            await until(lambda: worker.lease_manager.owned, "the pool's partition")
            began_s, began_cpu_s = time.perf_counter(), time.thread_time()
            for _ in range(tickets // TICKETS_AT_ONCE):
                await enter(router, deployment)
                await until_empty(router, own.key(f"mailbox:{POOL}"))
            await until_empty(router, own.key("outbox"))
            seconds, cpu_s = time.perf_counter() - began_s, time.thread_time() - began_cpu_s
            sent = sum(await router.call_all([("ZCARD", other.key("ready")) for other in others]))
            games = sent + sum(map(int, await router.call(("HVALS", own.key("running")))))
            worker.stop()
    if games < 0.45 * tickets:
        raise Failure(f"The pool made {games} matches of {tickets} tickets.")
    note = f"{cpu_s * 1e6 / games:.0f} µs of its worker's CPU for a game, and {games / rounds:.1f} games in a round"
    return [Figure("Games paired by one pool", "a second", [games / seconds], at_least=GAMES_PER_S, notes=[note])]


async def enter(router: RedisRouter, deployment: Deployment) -> None:
    fields = deployment.now_ms(), chess.name, chess.version, 2, "{}", False
    tickets = (Ticket(new_id(), new_id(), *fields, random.randrange(950, 1050)) for _ in range(TICKETS_AT_ONCE))
    envelopes = [HeldTicket(ticket, POOL, "", "", None).envelope("enter") for ticket in tickets]
    if refused := await mailbox.submit(router, {deployment.partition_of(POOL): envelopes}):
        raise refused[0][1]


async def until_empty(router: RedisRouter, stream: str) -> None:
    while await router.call(("XLEN", stream)):  # noqa: ASYNC110
        await asyncio.sleep(0.01)


async def measure(options: Options) -> list[Figure]:
    return [
        *await slots(options.scaled(30, least=5)),
        *await ladder(4 * options.scaled(25, least=4)),
        *await pool(TICKETS_AT_ONCE * options.scaled(30, least=4)),
    ]
