"""Limited gains, bans and voiding, on a real Redis and on the fake one."""

import asyncio
import itertools
import random
import secrets
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from turnkeep.admin.ladder_archive import ArchivedLadder
from turnkeep.admin.ladder_checks import LadderChecks
from turnkeep.admin.scans import Scans
from turnkeep.jobs.rating_notices import send_rating_notices
from turnkeep.messaging.notices import inbox_of, newest_notices
from turnkeep.ratings import elo
from turnkeep.ratings.bans import hide_from_ladders, show_on_ladders
from turnkeep.ratings.draft import RATE
from turnkeep.ratings.fairness import Background
from turnkeep.ratings.ladders import LadderStore
from turnkeep.ratings.switch import announce_rate_limits, are_gains_limited
from turnkeep.ratings.voids import void_on_ladder
from turnkeep.redis import Keys, RedisRouter, Unavailable
from turnkeep.redis.topology import Topology
from turnkeep.runtime.events import Result

DAY_MS = 86_400_000


class Rig:
    archive = None

    def __init__(self, router):
        self.router, self.keys, self.numbers = router, Keys(secrets.token_hex(4)), itertools.count()
        self.store = LadderStore(router, self.keys, "game")

    def win(self, winner, loser, at_ms=0):
        return Result(f"m{next(self.numbers)}", at_ms, (winner, loser), (1, 2), ("x", "y"))

    async def record(self, results, per_day=None):
        await self.store.record(results, per_day, limits_gains=True)

    async def ranks(self):
        return [(row.rank, row.player) for row in (await self.store.page(0, 50)).rows]

    async def void(self, player):
        archived = ArchivedLadder(self.router, self.keys, self.archive, "game")
        return await void_on_ladder(self.router, self.keys, "game", player, 99, archived)

    async def notices(self, player, post=lambda _: asyncio.sleep(0)):
        await self.router.call(("HSET", self.keys.player(player).key("profile"), "name", player))
        await send_rating_notices(self.router, self.keys, SimpleNamespace(post=post), "game")
        return [each.fields for each in await newest_notices(self.router, inbox_of(self.keys.player(player)), 0, 200)]

    async def faults(self):
        return (
            await LadderChecks(Scans(self.router, self.keys, self.archive), self.keys).run(["game"], repair=False)
        ).faults


@pytest.fixture(params=["real", "fake"])
async def rig(request, node):
    router = RedisRouter(Topology.from_url(node.url) if request.param == "real" else Topology.in_memory(), "test")
    yield Rig(router)
    await router.close()


async def test_decisions_do_not_depend_on_how_results_are_batched_or_repeated(rig):
    chance, results = random.Random(1), []
    for number in range(240):
        players = tuple(sorted(chance.sample("abcdef", 4 if number % 6 == 0 else 2)))
        result = Result(f"m{number}", number * DAY_MS // 20, players, (1, 2))
        results.append(
            replace(result, places=(1, 3, 1, 3), teams=(0, 1, 0, 1), leavers=(3,)) if players[2:] else result
        )
    for start in range(0, len(results), 20):
        await rig.record(results[max(0, start - 5) : start + 20])
    ladder, background, reasons = elo.Ladder(), Background(), set()
    for result in results:
        ladder.count(result := replace(result, adjusted=background.judge(result, ladder.players)))
        reasons |= {adjustment.reason for adjustment in result.adjusted}
    assert {"new_opponent", "same_opponent", "repeated_leaver"} <= reasons
    assert {row.player: row.standing for row in (await rig.store.page(0, 50)).rows} == ladder.players
    assert await rig.faults() == []


async def test_players_from_before_the_limits_keep_their_ratings_and_are_established(rig):
    await rig.store.record([rig.win("a", "b") for _ in range(30)] + [rig.win("c", "d") for _ in range(30)], None)
    before = await rig.store.rating_of("a")
    await rig.record([rig.win("a", "c", 2 * DAY_MS)])
    assert 1150 < before == await rig.store.rating_of("a") - 16


async def test_the_daily_limit_is_explained_once_even_if_sending_is_cut_off(rig):
    results = [rig.win("a", "b"), rig.win("b", "a")]
    await rig.record(results, 1)
    await rig.record(results, 1)

    async def cut_off(_):
        raise Unavailable("cut off")

    with pytest.raises(Unavailable):
        await rig.notices("a", cut_off)
    (notice,), (listed,) = await rig.notices("a"), await rig.store.uncounted("b", 0, 9)
    assert (notice["kind"], notice["reason"], notice["match"]) == ("uncounted", "daily_limit", "m1")
    assert (listed["match"], listed["detail"]) == ("m1", notice["text"])


async def test_a_banned_player_leaves_the_ladder_and_returns_with_what_happened_meanwhile(rig):
    await hide_from_ladders(rig.router, rig.keys, "late")
    await rig.record([rig.win("a", "b"), rig.win("a", "c")])
    await hide_from_ladders(rig.router, rig.keys, "a")
    assert await rig.ranks() == [(1, "c"), (2, "b")]
    await rig.record([rig.win("a", "late")])
    assert (await rig.ranks(), await rig.store.size(), await rig.faults()) == ([(1, "c"), (2, "b")], 2, [])
    await show_on_ladders(rig.router, rig.keys, "a")
    assert (await rig.ranks(), await rig.faults()) == ([(1, "a"), (2, "c"), (3, "b")], [])
    assert await rig.store.rating_of("a") == 1046


async def test_a_timed_ban_ends_by_itself(rig):
    await rig.record([rig.win("a", "b")])
    await hide_from_ladders(rig.router, rig.keys, "a", until_ms=2**50)
    assert await rig.ranks() == [(1, "b")]
    await rig.router.call(("ZADD", rig.keys.ladder("game").key("banned"), 1, "a"))
    assert await rig.ranks() == [(1, "a"), (2, "b")]


async def test_voiding_that_is_cut_off_and_repeated_refunds_each_match_once(rig, monkeypatch):
    await rig.record([rig.win("b", "c")])
    before = await rig.store.page(0, 50)
    factions = await rig.store.factions()
    await rig.record([rig.win("cheat", "bcd"[n % 3], n) for n in range(230)])
    call, writes = rig.router.call, itertools.count()

    async def dying(request, **options):
        reply = await call(request, **options)
        if request[:2] == RATE(())[:2] and next(writes) == 0:
            raise Unavailable("the reply was lost")
        return reply

    monkeypatch.setattr(rig.router, "call", dying)
    with pytest.raises(Unavailable):
        await rig.void("cheat")
    assert await rig.faults() == []
    lost = 1016 - await rig.store.rating_of("b")
    assert sum(await asyncio.gather(rig.void("cheat"), rig.void("cheat"))) == 130
    assert (await rig.void("cheat"), await rig.faults()) == (0, [])
    after = await rig.store.page(0, 50)
    assert [(row.player, row.standing.rating, row.standing.matches) for row in after.rows] == [
        (row.player, row.standing.rating, 1) for row in before.rows
    ]
    assert await rig.store.factions() == factions
    refunds = [notice["rating_change"] for notice in await rig.notices("b")]
    assert len(refunds) == 3
    assert sum(refunds) > lost > 0


async def test_limits_are_lifted_only_while_no_gateway_has_them_on(rig):
    seen = [await are_gains_limited(rig.router, rig.keys)]
    for are_on in (False, True, False):
        await announce_rate_limits(rig.router, rig.keys, are_on=are_on)
        seen.append(await are_gains_limited(rig.router, rig.keys))
    assert seen == [True, False, True, True]
