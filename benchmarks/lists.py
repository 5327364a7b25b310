"""Whether a page costs the same in a list of 1,000 and of 1,000,000.

Two gateways serve one Redis, under two key prefixes with a size each. Requests to them alternate, at random
depths of each list, so that the machine's noise affects both alike. The entries on the requested pages
are real players and matches. The rest exist only as members of the sorted sets.
"""

import asyncio
import contextlib
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from benchmarks.figures import Figure
from benchmarks.harness import Options, scratch_redis
from turnkeep.client import Client
from turnkeep.hosting.children import child
from turnkeep.ratings.draft import encode_standing
from turnkeep.ratings.elo import Standing
from turnkeep.redis import Keys, RedisRouter
from turnkeep.redis.topology import Topology

SHORT, LONG = 1_000, 1_000_000
PAGE = 20
DEPTHS = 10
REQUESTS = 300
ALLOWED_RATIO = 2
FILL_CHUNK = 20_000


@dataclass
class FilledLists:
    url: str
    size: int
    owner: str
    players: list[str]

    def offset(self, depth: int) -> int:
        return depth * (self.size - PAGE) // (DEPTHS - 1)


READS: dict[str, Callable[[FilledLists, int], str]] = {
    "a ladder page": lambda lists, depth: f"/v1/ladders/chess?offset={lists.offset(depth)}",
    "a rank": lambda lists, depth: f"/v1/ladders/chess/players/{lists.players[depth * PAGE]}",
    "an open-board page": lambda lists, depth: f"/v1/games/chess/challenges?offset={lists.offset(depth)}",
    "a player's list": lambda lists, depth: f"/v1/players/{lists.owner}/matches?offset={lists.offset(depth)}",
}


async def fill(url: str, router: RedisRouter, keys: Keys, size: int) -> FilledLists:
    async with Client(url) as client:
        players = [(await client.sign_up("Player")).id for _ in range(DEPTHS * PAGE)]
        matches = [(await client.create_match("chess")).id for _ in range(DEPTHS * PAGE)]
        while len(await client.matches_of(players[-1], offset=len(matches) - PAGE)) < PAGE:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    filled = FilledLists(url, size, players[-1], players)
    real = {filled.offset(depth) + row: depth * PAGE + row for depth in range(DEPTHS) for row in range(PAGE)}
    ladder = keys.ladder("chess")
    for start in range(0, size, FILL_CHUNK):
        ratings: list[str | int] = []
        standings: list[str | bytes] = []
        newest: list[str | int] = []
        for position in range(start, min(size, start + FILL_CHUNK)):
            is_real = position in real
            player = players[real[position]] if is_real else f"{position:016}"
            ratings += position - size, player
            standings += player, encode_standing(Standing(size - position, wins=1))
            newest += size - position, matches[real[position]] if is_real else player
        await router.call(("ZADD", ladder.key("ratings"), *ratings))
        await router.call(("HSET", ladder.key("standings"), *standings))
        await router.call(("ZADD", keys.board("chess").key("newest"), *newest))
        await router.call(("ZADD", keys.player(filled.owner).key("public-matches"), *newest))
    return filled


async def time_reads(redis_url: str, urls: dict[int, str]) -> list[Figure]:
    router = RedisRouter(Topology.from_url(redis_url), "benchmark")
    lists = [await fill(url, router, Keys(f"of-{size}"), size) for size, url in urls.items()]
    await router.close()
    rng, figures = random.Random(1), []
    async with httpx.AsyncClient(trust_env=False) as http:
        for name, path in READS.items():
            spent_ms: list[list[float]] = [[], []]
            for _ in range(REQUESTS):
                depth = rng.randrange(DEPTHS)
                for filled, times in zip(lists, spent_ms, strict=True):
                    started_s = time.perf_counter()
                    page = (await http.get(filled.url + path(filled, depth))).raise_for_status().json()
                    times.append((time.perf_counter() - started_s) * 1000)
                    assert len(page["items"]) == PAGE if "items" in page else page["rank"] == filled.offset(depth) + 1
            short, long = (
                Figure(f"{name}, among {filled.size:,}", "ms", [statistics.median(times)])
                for filled, times in zip(lists, spent_ms, strict=True)
            )
            figures += [short, long, long.over(short, "  long against short", at_most=ALLOWED_RATIO)]
    return figures


async def measure(options: Options) -> list[Figure]:
    with scratch_redis() as redis_url, tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        urls = {}
        for size in SHORT, options.scaled(LONG, least=2 * SHORT):
            flags = ["--port", "0", "--rate-limits", "off", "--redis", redis_url, "--prefix", f"of-{size}"]
            flags += "--data-dir", f"{folder}/of-{size}"
            up = stack.enter_context(
                child([sys.executable, "-m", "turnkeep_cli", "up", *flags], stdout=subprocess.PIPE)
            )
            assert up.stdout is not None
            urls[size] = next(word for word in up.stdout.readline().decode().split() if word.startswith("http"))
        return await time_reads(redis_url, urls)
