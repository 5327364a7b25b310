"""Pairs tickets while workers are killed, and checks that each player is in exactly one match."""

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.harness import Options, local_fleet
from turnkeep.admin.scans import Scans
from turnkeep.client import Client, Match
from turnkeep.process.failure import Failure
from turnkeep.process.tasks import running
from turnkeep_lab.local_cluster.fleet import Fleet

PAIRS = 5000
POOLS = 5
AT_ONCE = 60
TICKETS_BETWEEN_KILLS = 100
TIMEOUT_S = 60


async def find_matches(urls: list[str], numbers: Iterator[int], found: dict[str, Match | None]) -> None:
    """Signs up one player after another, and finds each a match."""
    async with Client(urls, patience_s=TIMEOUT_S) as client:
        for number in numbers:
            player = await client.sign_up("Player")
            options = {"clock": {"initial_s": 60 + number // 2 % POOLS}}
            found[player.id] = None
            with contextlib.suppress(TimeoutError):
                found[player.id] = await client.find_match("chess", options, timeout_s=TIMEOUT_S)


async def kill_in_turn(fleet: Fleet, found: dict[str, Match | None], kills: list[int]) -> None:
    for worker in itertools.cycle(fleet.workers):
        while len(found) < (kills[-1] if kills else 0) + TICKETS_BETWEEN_KILLS:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        worker.kill()
        kills.append(len(found))
        await fleet.restart(worker)


async def measure(options: Options) -> list[Figure]:
    found: dict[str, Match | None] = {}
    kills: list[int] = []
    numbers = iter(range(2 * options.scaled(PAIRS, least=TICKETS_BETWEEN_KILLS)))
    async with local_fleet(workers=3) as (fleet, _):
        async with running(kill_in_turn(fleet, found, kills)):
            await asyncio.gather(*(find_matches(fleet.urls, numbers, found) for _ in range(AT_ONCE)))
        await fleet.until_outboxes_empty()
        stored = await Scans(fleet.router, fleet.deployment.keys).match_ids(fleet.deployment.partitions)
    reported = {match.id: match for match in found.values() if match}
    seated = Counter(seat.id for match in reported.values() for seat in match.seats if seat)
    lost = sum(match is None or seated[player] == 0 for player, match in found.items())
    doubled = sum(count > 1 for count in seated.values()) + len(stored - reported.keys())
    if lost or doubled or not kills:
        raise Failure(f"{lost} tickets were lost and {doubled} doubled, through {len(kills)} kills.")
    counts = {"tickets": len(found), "workers killed": len(kills), "tickets lost": lost, "tickets doubled": doubled}
    return [Figure(name, "", [count]) for name, count in counts.items()]
