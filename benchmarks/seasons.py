"""How long the end of a season of a million players blocks Redis.

Redis's SLOWLOG records every command, from the call that ends the season until its webhook is queued, both seasons have
been read, and results have been rated in the new one. Those arrive in the largest batches that a worker writes.
"""

import asyncio
import random
from collections.abc import Awaitable

from benchmarks.figures import Figure
from benchmarks.harness import Options, scratch_redis
from turnkeep.admin.season_ends import SeasonEnds
from turnkeep.engine.stored_types import newest_versions, use_versions
from turnkeep.jobs.webhook_events import register_receiver, stream_key
from turnkeep.ratings.bans import hide_from_ladders
from turnkeep.ratings.draft import RESULTS_PER_WRITE, encode_standing
from turnkeep.ratings.elo import START, Standing
from turnkeep.ratings.ladders import LadderStore
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import Result

PLAYERS = 1_000_000
BANNED = 2_000
RESULTS = 10 * RESULTS_PER_WRITE
ALLOWED_MS = 10
FILL_CHUNK = 20_000


def player(number: int) -> str:
    return f"{number:016}"


def rating(number: int) -> int:
    return 700 + number % 1200


async def fill(router: RedisRouter, deployment: Deployment, players: int) -> None:
    key = deployment.keys.ladder("chess").key
    standings = {own: encode_standing(Standing(own, wins=1)) for own in map(rating, range(1200))}
    for start in range(0, players, FILL_CHUNK):
        rows = [(player(number), rating(number)) for number in range(start, start + FILL_CHUNK)]
        await router.call(("ZADD", key("ratings"), *(word for one, own in rows for word in (-own, one))))
        await router.call(("HSET", key("standings"), *(word for one, own in rows for word in (one, standings[own]))))
    await asyncio.gather(*(hide_from_ladders(router, deployment.keys, player(number)) for number in range(BANNED)))
    await register_receiver(router, deployment, "benchmark")


async def longest_ms(router: RedisRouter, name: str, step: Awaitable[object]) -> Figure:
    await router.call(("SLOWLOG", "RESET"))
    await step
    logged = await router.call(("SLOWLOG", "GET", -1))
    longest: float = max(entry[2] for entry in logged if entry[3][0] != b"SLOWLOG") / 1000
    return Figure(name, "ms", [longest], at_most=ALLOWED_MS)


async def measure(options: Options) -> list[Figure]:
    with scratch_redis() as url:
        return await one_run(url, FILL_CHUNK * options.scaled(PLAYERS // FILL_CHUNK, least=3))


async def one_run(url: str, players: int) -> list[Figure]:
    deployment = Deployment(Topology.from_url(url), "benchmark")
    router, keys, chance = RedisRouter(deployment.topology, "benchmark"), deployment.keys, random.Random(1)
    deployment.partitions = keys.partitions(16)
    use_versions(newest_versions())
    # A rewrite forks Redis, and the filling would set one off.
    await router.call(("CONFIG", "SET", "auto-aof-rewrite-percentage", 0))
    await fill(router, deployment, players)
    await router.call(("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 1_000_000))
    ends, store = SeasonEnds(router, deployment), LadderStore(router, keys, "chess")
    pairs = (chance.sample(range(BANNED, players // 2), 2) for _ in range(RESULTS))
    results = [Result(f"m{number}", number, tuple(map(player, pair)), (1, 2)) for number, pair in enumerate(pairs)]
    figures = [
        await longest_ms(router, "ending the season, with a soft reset", ends.end("chess", 50)),
        await longest_ms(router, "queueing its webhook, which first applies the bans", ends.announce("chess")),
        await longest_ms(
            router, f"rating the next {RESULTS:,} results", store.record(results, None, limits_gains=True)
        ),
        await longest_ms(router, "reading the new season", store.page(0, 50)),
        await longest_ms(router, "reading the middle of the old", store.page(players // 2, 50, season=1)),
    ]
    assert (await store.page(0, 1, season=1)).size == players - BANNED
    assert await router.call(("SCARD", keys.ladder("chess").key("counted"))) == RESULTS
    # Nobody is established, so the half who start above NEWCOMER_RATING have no result that counts.
    assert await store.size() > RESULTS // 2
    assert await store.rating_of(player(players - 1)) == START + int((rating(players - 1) - START) / 2)
    assert await router.call(("XLEN", stream_key(keys, "benchmark"))) == 1
    await router.close()
    return figures
