"""Ladders on a real Redis, with several writers."""

import asyncio
import contextlib
import random
import secrets

import pytest

from turnkeep.ratings import elo
from turnkeep.ratings.draft import RATE, decode_result
from turnkeep.ratings.ladders import TRIES_PER_WRITE, LadderStore
from turnkeep.redis import Keys, RedisRouter, Unavailable
from turnkeep.redis.topology import Topology
from turnkeep.runtime.events import Result


@pytest.fixture
async def writers(node):
    routers, keys = [RedisRouter(Topology.from_url(node.url), "test") for _ in range(3)], Keys(secrets.token_hex(4))
    yield [LadderStore(router, keys, "game") for router in routers], keys.ladder("game")
    for router in routers:
        await router.close()


def win(number, winner, loser, at_ms=0):
    return Result(f"m{number}", at_ms, (winner, loser), (1, 2))


async def test_writers_that_race_and_repeat_count_each_result_once(node, writers):
    stores, slot = writers
    chance = random.Random(1)
    results = [
        Result(f"m{n}", n, tuple(chance.sample("abcde", 2)), (1, chance.choice([1, 2])), ("x", "y")) for n in range(150)
    ]

    async def write(store):
        for batch in [*(chance.choices(results, k=10) for _ in range(20)), results]:
            while True:
                with contextlib.suppress(Unavailable):
                    await store.record(batch, None)
                    break

    await asyncio.gather(*map(write, stores))
    log = [decode_result(item) for item in node.client.lrange(slot.key("log"), 0, -1)]
    assert sorted(log, key=lambda result: result.at_ms) == results
    replayed = elo.replay(log)
    assert {row.player: row.standing for row in (await stores[0].page(0, 50)).rows} == replayed.players
    assert await stores[0].factions() == replayed.factions
    assert (await stores[0].history("a", 0, 1))[0]["rating"] == replayed.players["a"].rating


async def test_a_writer_that_always_loses_the_race_gives_up_and_loses_no_result(writers, monkeypatch):
    (slow, fast, _), _ = writers
    call, rivals = slow._router.call, []

    async def overtaken(request, **options):
        if request[:2] == RATE(())[:2]:
            rivals.append(win(len(rivals), "x", "y"))
            assert len(rivals) <= TRIES_PER_WRITE
            await fast.record(rivals, None)
        return await call(request, **options)

    monkeypatch.setattr(slow._router, "call", overtaken)
    with pytest.raises(Unavailable):
        await slow.record([win("ours", "a", "b")], None)
    monkeypatch.undo()
    await slow.record([win("ours", "a", "b")], None)
    assert [point["match"] for point in await slow.history("a", 0, 9)] == ["mours"]


async def test_ranks_are_the_same_on_every_page(writers):
    (store, *_), _ = writers
    await store.record([win(1, "c", "x"), win(2, "b", "y"), win(3, "a", "z"), win(4, "d", "w"), win(5, "d", "v")], None)
    whole = [(row.rank, row.player) for row in (await store.page(0, 50)).rows]
    assert whole[:5] == [(1, "d"), (2, "a"), (2, "b"), (2, "c"), (5, "v")]
    for position, (_, player) in enumerate(whole):
        assert [(row.rank, row.player) for row in (await store.page(position, 3)).rows] == whole[
            position : position + 3
        ]
        start = min(max(position - 1, 0), len(whole) - 3)
        assert [(row.rank, row.player) for row in (await store.page(0, 3, player)).rows] == whole[start : start + 3]
    assert await store.page(0, 3, "nobody") == await store.page(2**53 - 1, 3) == (9, [])


async def test_results_between_the_same_players_can_be_limited_by_the_day(writers):
    (store, *_), _ = writers
    results = [win(1, "a", "b"), win(2, "b", "a"), win(3, "a", "b"), win(4, "a", "c"), win(5, "a", "b", 86_400_000)]
    await store.record(results[:1], 2)
    await store.record(results, 2)
    await store.record(results, None)
    assert [point["match"] for point in await store.history("a", 0, 9)] == ["m5", "m4", "m2", "m1"]
