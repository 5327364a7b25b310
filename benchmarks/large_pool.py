"""How long a pool of 10,000 tickets holds its worker at a time.

The worker runs in this process, on a Redis that syncs every write. It is held for as long as a round takes, or as
anything else keeps its event loop busy. The tickets are for two teams of three, and for parties of one to three. Their
rating ranges keep them waiting. One in ten has many candidates that do not suit each other, which is the longest
search. Arrivals are paced by the pool and its consumers, and the worker caches few matches.

filling   the tickets arrive
pairing   waves of as many arrive and are paired into matches, until the pool rewrites its journal
loading   another worker takes over, reads the journal, and gives every ticket a turn
"""

import asyncio
import contextlib
import gc
import random
import time
from collections.abc import AsyncIterator, Iterator
from itertools import islice

from benchmarks.figures import Figure
from benchmarks.harness import Options, scratch_redis
from examples.tricks import game
from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.hosting import serving
from turnkeep.hosting.connecting import connected
from turnkeep.ids import new_id
from turnkeep.matchmaking.formats import Roster, Seating, Table, Ticket, pool_id
from turnkeep.matchmaking.tickets import HeldTicket
from turnkeep.parties.party import new_party_id
from turnkeep.process.failure import Failure
from turnkeep.process.tasks import running
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep_lab.local_cluster.processes import until
from turnkeep_workers.loop import OwnedPartition
from turnkeep_workers.worker import Worker

TICKETS = 10_000
TARGET_MS = 50
POOL = pool_id(game.name, 6, b"benchmark")
SEATING = Seating((Table(6, 3, (0, 1) * 3),))
AT_ONCE = 32
# The journal is rewritten only once tickets that have left are forgotten, which takes some seconds.
MOST_WAVES = 100
# A full garbage collection takes longer with every cached match, and that is no cost of the pool.
CACHED_MATCHES = 100
# Such tickets have wide windows, and are soon forgotten once they have left, as in a pool that has run for long.
AGE_MS = limits.TICKET_ENTRY_MS - 5000


class Bench:
    def __init__(self, deployment: Deployment, router: RedisRouter) -> None:
        self.deployment, self.router = deployment, router
        self.figures: list[Figure] = []
        self._chance = random.Random(1)
        self._rounds_ms: list[float] = []
        self._longest_pause_ms = 0.0

    def ticket(self, rating: int, lowest: int, highest: int) -> Ticket:
        members = tuple(new_id() for _ in range(self._chance.randint(1, 3)))
        party = Roster(new_party_id(), 1, members) if len(members) > 1 else None
        fields = self.deployment.now_ms() - AGE_MS, game.name, game.version, 6, '{"partners":true}', False
        personal = {member: {"charm": "steady"} for member in members}
        return Ticket(new_id(), members[0], *fields, rating, lowest, highest, SEATING, party, personal)

    def crowd(self, count: int) -> Iterator[Ticket]:
        for number in range(count):
            rating = self._chance.randrange(2000)
            lowest = 2000 if number % 10 else 1000 if rating < 1000 else 0
            yield self.ticket(rating, lowest, lowest + 999)

    def newcomers(self, count: int) -> Iterator[Ticket]:
        return (self.ticket(self._chance.randrange(3000, 4000), 3000, 4000) for _ in range(count))

    async def enter(self, tickets: Iterator[Ticket]) -> None:
        while envelopes := [HeldTicket(one, POOL, "", "", None).envelope("enter") for one in islice(tickets, AT_ONCE)]:
            if refused := await mailbox.submit(self.router, {self.deployment.partition_of(POOL): envelopes}):
                raise refused[0][1]
            await self.until_read()

    async def until_read(self) -> None:
        """Waits for the pool, and for the consumers of what it did."""
        key = self.deployment.partition_of(POOL).key
        while any(await self.router.call_all([("XLEN", key(f"mailbox:{POOL}")), ("XLEN", key("outbox"))])):  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    async def oldest_page(self) -> bytes:
        return bytes(await self.router.call(("LINDEX", self.deployment.partition_of(POOL).key(f"log:{POOL}"), 0)))

    async def matches(self) -> int:
        counts = await self.router.call_all([("HVALS", own.key("running")) for own in self.deployment.partitions])
        return sum(int(count) for values in counts for count in values)

    @contextlib.asynccontextmanager
    async def worker(self) -> AsyncIterator[None]:
        worker = Worker(self.deployment, Catalog([game]), Watchdog(), cached_matches=CACHED_MATCHES, rated_per_day=None)
        run_round = worker.rounds.run_round

        async def timed(partitions: list[OwnedPartition]) -> list[OwnedPartition]:
            began_s = time.perf_counter()
            unfinished = await run_round(partitions)
            self._rounds_ms.append((time.perf_counter() - began_s) * 1000)
            return unfinished

        worker.rounds.run_round = timed  # type: ignore[method-assign]
        async with running(self._time_pauses()), asyncio.TaskGroup() as tasks:
            tasks.create_task(worker.run())
            await until(lambda: worker.lease_manager.owned, "the worker's partitions")
            yield
            worker.stop()

    async def _time_pauses(self) -> None:
        while True:
            began_s = time.perf_counter()
            await asyncio.sleep(0.001)
            self._longest_pause_ms = max(self._longest_pause_ms, (time.perf_counter() - began_s) * 1000)

    def report(self, phase: str) -> None:
        rounds, held_ms = sorted(self._rounds_ms), max(self._longest_pause_ms, *self._rounds_ms)
        self._rounds_ms, self._longest_pause_ms = [], 0
        self.figures.append(Figure(f"{phase}: the longest round or pause", "ms", [held_ms], at_most=TARGET_MS))
        self.figures.append(Figure("  a round, p99", "ms", [rounds[len(rounds) * 99 // 100]]))


async def measure(options: Options) -> list[Figure]:
    with scratch_redis() as url:
        return await one_run(url, options.scaled(TICKETS))


async def one_run(redis_url: str, tickets: int) -> list[Figure]:
    deployment = serving.deployment_at(redis_url, "bench", None)
    async with connected(deployment, "benchmark") as router:
        bench = Bench(deployment, router)
        async with bench.worker():
            await bench.enter(bench.crowd(tickets))
            bench.report("filling")
            oldest = await bench.oldest_page()
            for _ in range(MOST_WAVES):
                await bench.enter(bench.newcomers(tickets))
                if oldest != await bench.oldest_page():
                    break
            bench.report("pairing")
            if oldest == await bench.oldest_page() or not (matches := await bench.matches()):
                raise Failure("The pool made no match, or did not rewrite its journal.")
        # A new worker would be a new process.
        gc.collect()
        async with bench.worker():
            await bench.enter(bench.newcomers(AT_ONCE))
            await asyncio.sleep(1)
            await bench.until_read()
            bench.report("loading")
    return [*bench.figures, Figure("matches made", "", [matches])]
