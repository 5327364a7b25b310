"""Ended seasons' standings in the archive. Each ladder is compared with a twin that stays in Redis."""

import asyncio
import random
import sqlite3

import pytest
from msgspec.structs import replace

from tests.integration.redis.test_ladder_archive import Archived
from tests.support.crashes import crashing_after
from turnkeep.admin import season_archive
from turnkeep.admin.season_copies import WholeLadder
from turnkeep.admin.season_ends import SeasonEnds
from turnkeep.admin.transfer.checks import find_fault
from turnkeep.admin.transfer.exporter import Exporter
from turnkeep.admin.transfer.histories import Histories
from turnkeep.admin.transfer.importer import Importer
from turnkeep.matches.archive import ArchiveUnavailable
from turnkeep.process.failure import Failure
from turnkeep.ratings.bans import hide_from_ladders, show_on_ladders
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology

PLAYERS = "abcdefghij"
LAST_MS = 2**52


class Seasonal(Archived):
    def __init__(self, router, url, location):
        super().__init__(router, url, location)
        self.store = WholeLadder(router, self.keys, self.archive, "game")

    async def play_season(self, players, carry_percent=50, *, games=8):
        chance = random.Random(players)
        await self.store.record([self.win(*chance.sample(players, 2)) for _ in range(games)], None)
        await (ends := SeasonEnds(self.router, self.deployment)).end("game", carry_percent)
        await ends.announce("game")

    async def archive_all(self, before_ms=LAST_MS):
        await super().archive_all(before_ms)

    async def shown(self, *seasons):
        store, found = self.store, []
        for season in seasons:
            found += [await store.page(*span, season=season) for span in ((0, 50), (1, 2), (3, 3), (50, 1))]
            found += [await store.page(0, 3, player, season) for player in PLAYERS]
            found += await store.standings_of(PLAYERS, season), await store.players(2, 4, season)
            found += await store.position_of("d", season), await store.factions(season)
        return found + [await store.past_seasons_of(player) for player in PLAYERS]

    async def in_redis(self):
        """The seasons with standings there."""
        seasons = await self.store.seasons()
        slots = map(seasons.slot, range(1, seasons.current + 1))
        return [one.number for one in slots if await self.router.call(("EXISTS", one.key("standings")))]


@pytest.fixture
async def ladders(shared_redis, tmp_path, monkeypatch):
    monkeypatch.setattr(season_archive, "_PER_BATCH", 3)
    router = RedisRouter(Topology.from_url(shared_redis.url), "test")
    yield lambda location=tmp_path / "archive": Seasonal(router, shared_redis.url, location)
    await router.close()


async def test_seasons_in_postgresql_read_alike_through_bans_returns_voiding_and_an_import(ladders, postgres):
    twins = game, twin = ladders(postgres.url), ladders()
    await game.deployment.sync_settings(game.router)
    for each in twins:
        await each.play_season("abcdefgh")
        await each.play_season("abci", 100)
        await each.play_season("adej")
        await hide_from_ladders(each.router, each.keys, "b")
        await each.store.page(0, 1, season=1)
    await game.archive_all()
    assert (await game.in_redis(), await twin.in_redis()) == ([], [1, 2, 3])
    assert await game.shown(1, 2, 3, 4) == await twin.shown(1, 2, 3, 4)

    for each in twins:
        await show_on_ladders(each.router, each.keys, "b")
        for player in "ae":
            await hide_from_ladders(each.router, each.keys, player)
        await each.store.record([each.win("f", "i", 1), each.win("b", "j", 1)], None)
        assert await each.void("i") > 1
    assert await game.in_redis() == [2, 3, 4]
    assert await game.shown(1, 2, 4) == await twin.shown(1, 2, 4)
    await game.archive_all()
    assert (await game.void("i"), await game.in_redis(), await game.faults()) == (0, [4], [])

    header, *records = [record async for record in Exporter(game.router, game.deployment, game.archive).records()]
    assert not any(map(find_fault, records))
    new = ladders(postgres.url)
    await Importer(new.router, new.keys, replace(header, partitions=2), new.archive).run(records)
    assert (await new.in_redis(), await new.faults()) == ([4], [])
    assert await new.shown(2, 3, 4) == await twin.shown(2, 3, 4)


async def test_any_set_of_banned_players_leaves_the_same_pages(ladders):
    twins, chance = (ladders(), ladders()), random.Random(1)
    for each in twins:
        await each.play_season(PLAYERS, games=12)
    await twins[0].archive_all()
    for count in (2, 5, 8, 10):
        banned = chance.sample(PLAYERS, count)
        for each in twins:
            for player in PLAYERS:
                await (hide_from_ladders if player in banned else show_on_ladders)(each.router, each.keys, player)
        for offset in range(11 - count):
            assert await twins[0].store.page(offset, 4, season=1) == await twins[1].store.page(offset, 4, season=1)


async def test_rating_and_the_current_season_need_no_archive(ladders, tmp_path):
    game = ladders()
    await game.play_season("abcd", 100)
    before = await game.store.ratings_of("abcd")
    await game.archive_all()
    (tmp_path / "archive").unlink()
    assert await game.store.ratings_of("abcd") == before != [1000] * 4
    await game.store.record([game.win("a", "b", 1)], None)
    assert sum(row.standing.rating for row in (await game.store.page(0, 9, season=2)).rows) == sum(before[:2])
    assert await game.store.past_seasons_of("newcomer") == []
    for read in game.store.page(0, 9, season=1), game.store.past_seasons_of("a"):
        with pytest.raises(ArchiveUnavailable):
            await read


async def test_a_season_waits_for_its_age_and_its_announcement(ladders):
    game = ladders()
    await game.store.record([game.win("a", "b")], None)
    ended = await (ends := SeasonEnds(game.router, game.deployment)).end("game", 0)
    await game.archive_all()
    await ends.announce("game")
    await game.archive_all(ended.ended_ms - 1)
    assert await game.in_redis() == [1]
    await game.archive_all(ended.ended_ms)
    assert await game.in_redis() == []


async def test_archiving_survives_crashes_a_second_job_and_a_voiding_halfway(ladders):
    twins = game, twin = ladders(), ladders()
    for each in twins:
        await each.play_season("abcdefg")
    for steps in range(8, 26):
        with crashing_after(steps, game.router, game.archive):
            await game.archive_all()
        if await game.router.call(("EXISTS", game.keys.ladder("game").key("last-archived"))):
            break
    assert await game.in_redis() == [1]
    assert await game.void("a") == await twin.void("a") > 0
    await asyncio.gather(game.archive_all(), game.archive_all())
    assert (await game.in_redis(), await game.faults()) == ([], [])
    assert await game.shown(1, 2) == await twin.shown(1, 2)


async def test_no_player_is_left_out_when_a_new_master_reads_the_cursor_otherwise(ladders):
    # With such long names, Redis scans even a small hash in steps.
    game, players = ladders(), [letter * 70 for letter in "abcdefghijklmnop"]
    await game.store.record([game.win(*pair) for pair in zip(players[::2], players[1::2], strict=True)], None)
    await (ends := SeasonEnds(game.router, game.deployment)).end("game", 50)
    await ends.announce("game")
    before, seasons = await game.store.page(0, 50, season=1), await game.store.seasons()
    copying = game.keys.ladder("game").key("copying:1")
    while not int(await game.router.call(("HGET", copying, "cursor")) or 0):
        assert await season_archive.archive_seasons(game.router, game.keys, game.archive, "game", seasons, LAST_MS)
    last_bucket = 2**32 - 1
    await game.router.call(("HSET", copying, "cursor", last_bucket))
    await game.archive_all()
    assert (await game.in_redis(), await game.store.page(0, 50, season=1)) == ([], before)


async def test_verify_names_standings_that_are_lost_or_wrong(ladders):
    game = ladders()
    await game.play_season("abcd")
    await game.archive_all()
    await game.router.call(("HDEL", game.keys.ladder("game").key("last-archived"), "a"))
    assert await game.faults() == ["ladder game has not kept the final rating of a in season 1"]
    database = sqlite3.connect(game.path, isolation_level=None)
    database.execute("UPDATE turnkeep_standings SET above = 9 WHERE player = 'b'")
    assert "ladder game is not what its log gives in season 1" in await game.faults()
    database.execute("DELETE FROM turnkeep_standings")
    database.close()
    assert await game.faults() == ["ladder game has results that are missing from the archive"]
    with pytest.raises(ArchiveUnavailable):
        await game.store.standings_of("a", 1)


async def test_an_export_is_refused_if_a_season_moves_meanwhile(ladders):
    game = ladders()
    await game.play_season("ab")
    await (histories := Histories(game.router, game.deployment, game.archive)).begin()
    await game.archive_all()
    with pytest.raises(Failure, match="Export again"):
        await anext(histories.records())
