"""A ladder whose history moves to the archive, and workers that share one ladder."""

import asyncio
import itertools
import secrets
import sqlite3

import pytest

from tests.integration.redis.test_fair_ladders import DAY_MS, Rig
from tests.integration.redis.test_seasons import cut_off_after
from turnkeep import limits
from turnkeep.admin.ladder_archive import ArchivedLadder, archive_ladder, ladders_to_archive
from turnkeep.admin.scans import Scans
from turnkeep.admin.season_ends import SeasonEnds
from turnkeep.admin.transfer.checks import find_fault
from turnkeep.admin.transfer.histories import Histories
from turnkeep.admin.transfer.importer import Importer
from turnkeep.admin.transfer.records import Header
from turnkeep.engine.stored_types import RATED_RESULT
from turnkeep.jobs.webhook_events import WebhookEvents
from turnkeep.matches.archive import Archive
from turnkeep.ratings.draft import Draft
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import MatchRated
from turnkeep.runtime.outbox import encode_event
from turnkeep_workers.consumers.ratings import Ratings

LATER_MS = 100 * DAY_MS


class Archived(Rig):
    def __init__(self, router, url, path):
        super().__init__(router)
        self.archive, self.path = Archive(str(path)), path
        self.deployment = Deployment(Topology.from_url(url), self.keys.prefix)
        self.deployment.partitions = self.keys.partitions(2)
        self.outbox = self.deployment.partitions[1].key("outbox")

    async def deliver(self, results, per_day=None):
        consumer = Ratings(self.router, self.deployment, WebhookEvents(self.router, self.deployment), per_day, True)
        await consumer.deliver({self.deployment.partitions[1]: [(b"1-0", MatchRated("game", one)) for one in results]})

    async def put_in_outbox(self, result):
        await self.router.call(("XADD", self.outbox, "*", "fact", encode_event(MatchRated("game", result))))

    async def archive_all(self, before_ms=LATER_MS):
        while await archive_ladder(self.router, self.deployment, self.archive, "game", before_ms):
            pass

    async def stored(self):
        return await Scans(self.router, self.keys, self.archive).ladder("game")

    async def logged(self):
        return [result.match for result in (await self.stored()).log]

    async def size_of(self, name):
        return await self.router.call(("LLEN" if name.endswith("log") else "SCARD", self.keys.ladder("game").key(name)))


@pytest.fixture
async def game(node, tmp_path):
    router = RedisRouter(Topology.from_url(node.url), "test")
    yield Archived(router, node.url, tmp_path / "archive.sqlite")
    await router.close()


async def test_redis_is_no_larger_after_three_times_the_games(game, node, monkeypatch):
    # The players' own lists are full after the first games.
    monkeypatch.setattr(limits, "KEPT_RATINGS", 20)
    pairs, sizes = itertools.cycle(["ab", "bc", "cd", "da"]), []
    for games in 600, 1200:
        await game.deliver([game.win(*next(pairs), at_ms=games) for _ in range(games)])
        await game.archive_all()
        keys = set(node.client.scan_iter(f"{game.keys.prefix}:*"))
        sizes.append((keys, sum(len(node.client.execute_command("DUMP", key, NEVER_DECODE=True)) for key in keys)))
    (keys, size), (later_keys, later_size) = sizes
    assert later_keys == keys
    assert later_size < 1.2 * size
    assert (await game.size_of("log"), await game.size_of("counted")) == (1, 1)
    assert (len(set(await game.logged())), await game.faults()) == (1800, [])


async def test_a_result_counts_once_however_late_it_comes_or_comes_again(game):
    late, acknowledged, unacknowledged, *others = results = [game.win("a", "b", at_ms) for at_ms in range(5)]
    await game.deliver(results[1:])
    await game.put_in_outbox(unacknowledged)
    await game.archive_all()
    assert await game.store.counted_among([each.match for each in results]) == {"m2", "m3", "m4"}
    await game.put_in_outbox(late)
    await game.deliver([late, acknowledged, unacknowledged, *others])
    assert await game.logged() == ["m1", "m2", "m3", "m4", "m0"]


async def test_a_draft_is_refused_if_its_match_was_counted_and_forgotten_meanwhile(game):
    await game.deliver([game.win("a", "b")])
    draft, result = await Draft.read(game.router, game.keys.ladder("game"), "ab"), game.win("a", "b")
    draft.append(result)
    await game.deliver([result, game.win("c", "d")])
    await game.archive_all()
    assert not await draft.store(game.router)


async def test_young_results_stay_and_those_over_the_daily_limit_move(game):
    await game.deliver([game.win("a", "b", at_ms) for at_ms in (1, 2, DAY_MS, 2 * DAY_MS)], per_day=1)
    assert await ladders_to_archive(game.router, game.deployment, 5) == ["game"]
    await game.archive_all(before_ms=5)
    ids = ["m0", "m1", "m2", "m3", "unrated"]
    assert await game.store.counted_among(ids) == {"m2", "m3"}
    assert await ArchivedLadder(game.router, game.keys, game.archive, "game").counted_among(ids) == {"m0", "m1"}
    assert await ladders_to_archive(game.router, game.deployment, 5) == []


async def test_nothing_is_due_before_the_version_switch(game, monkeypatch):
    monkeypatch.setattr(RATED_RESULT, "in_use", 1)
    await game.deliver([game.win("a", "b"), game.win("a", "b")])
    assert await ladders_to_archive(game.router, game.deployment, LATER_MS) == []


async def test_archiving_that_is_cut_off_anywhere_loses_nothing(game):
    for calls in range(14):
        await game.deliver([game.win("a", "b", calls), game.win("b", "a", calls)])
        with cut_off_after(game.router, calls):
            await game.archive_all()
        assert len(await game.logged()) == len((await game.stored()).counted) == 2 * calls + 2
    assert (await game.size_of("log"), await game.faults()) == (1, [])


async def test_voiding_refunds_archived_results_of_every_season(game):
    await game.deliver([game.win("cheat", "a") for _ in range(3)] + [game.win("b", "c") for _ in range(250)])
    await SeasonEnds(game.router, game.deployment).end("game", 100)
    await game.deliver([game.win("cheat", "a"), game.win("b", "c")])
    await game.archive_all()
    assert (await game.size_of("log"), await game.size_of("season:2:log")) == (1, 1)
    assert await game.void("cheat") == 4
    await game.archive_all()
    assert (await game.void("cheat"), await game.store.ratings_of(["a", "cheat"])) == (0, [1000, 1000])
    assert await game.faults() == []


async def test_verify_names_results_that_the_archive_has_lost(game):
    await game.deliver([game.win("a", "b") for _ in range(3)])
    await game.archive_all()
    database = sqlite3.connect(game.path, isolation_level=None)
    database.execute("DELETE FROM turnkeep_ladder_logs WHERE number = 1")
    database.close()
    assert await game.faults() == ["ladder game has results that are missing from the archive"]


@pytest.mark.parametrize("records_before", range(4))
async def test_an_export_has_the_whole_log_though_it_is_archived_meanwhile(game, node, tmp_path, records_before):
    await game.deliver([game.win("a", "b", at_ms) for at_ms in range(700)])
    await game.archive_all(before_ms=100)
    histories, records = Histories(game.router, game.deployment, game.archive), []
    assert histories.takes("{ladder:game}:log")
    async for record in histories.records():
        if len(records) == records_before:
            await game.archive_all()
        records.append(record)
    assert not any(map(find_fault, records))
    new = Archived(game.router, node.url, tmp_path / f"{secrets.token_hex(4)}.sqlite")
    await Importer(new.router, new.keys, Header(1, 1, 0, 2, "commit", False), new.archive).run(records)
    assert await new.logged() == await game.logged()


async def test_a_full_record_of_opponents_keeps_those_who_gave_most(game, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_OPPONENTS", 6)
    await game.record([game.win("a", "friend") for _ in range(4)])
    for number in range(20):
        await game.record([game.win("a", f"p{number}"), game.win(f"q{number}", "a")])
        kept = await game.router.call(("HKEYS", game.keys.ladder("game").key("taken:a")))
        assert b"friend" in kept
        assert len(kept) <= 6


async def test_many_workers_share_a_ladder_in_few_writes(game, monkeypatch):
    store, tries = Draft.store, []

    async def counted(draft, router):
        tries.append(draft)
        return await store(draft, router)

    monkeypatch.setattr(Draft, "store", counted)
    await asyncio.gather(*(game.deliver([game.win("a", f"p{number}")]) for number in range(64)))
    assert (len(set(await game.logged())), await game.faults()) == (64, [])
    assert len(tries) < 16


async def test_a_result_counts_though_the_queue_is_lost(game):
    key = game.keys.ladder("game").key
    await game.router.call(("SET", key("turn"), "another"))
    delivery = asyncio.create_task(game.deliver([game.win("a", "b")]))
    while not await game.router.call(("DEL", key("queue"))):
        assert not delivery.done()
    await delivery
    assert await game.logged() == ["m0"]
