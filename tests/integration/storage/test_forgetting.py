"""Redis forgets archived matches, and the archive answers in its place."""

import asyncio
import random
import secrets

import pytest

from benchmarks.history import History
from tests.integration.storage.servers import SQLiteFile
from tests.support.crashes import crashing_after
from turnkeep import limits
from turnkeep.accounts.new_players import EXPIRE_GUEST
from turnkeep.engine.stored_types import RECORD
from turnkeep.ids import new_id
from turnkeep.matches import archive_index, creation_ids
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import WrongArchive, open_for_reading
from turnkeep.matches.archived_lists import ArchivedLists
from turnkeep.matches.creation_ids import CreationIds
from turnkeep.matches.forgetting import forget_batch, partitions_to_forget_in
from turnkeep.matches.lists import Lists
from turnkeep.matches.projections import project
from turnkeep.matches.reading import read_matches
from turnkeep.redis import Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime import mailbox
from turnkeep.runtime.events import MatchListed
from turnkeep.runtime.mailbox import Envelope
from turnkeep_workers.jobs.archiving import Archiving


class Cluster(History):
    """Ann and Bob, who play every game against each other, a week ago."""

    def __init__(self, url, database):
        super().__init__(url, f"test-{secrets.token_hex(4)}", 2)
        self.database, self.archive, self.keys = database, Archive(database.url), self.deployment.keys
        self.ann, self.lists = self.players[0], Lists(self.router, self.keys, self.archive)
        self.key = self.keys.player(self.ann).key

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.router.close()

    async def add(self, count, *, forget=False):
        """Returns Ann's list as Redis had it."""
        for _ in range(count):
            await self.play()
        listed = await self.lists.recent_of(self.ann, 0, count, private_too=True)
        await self.archive_all(self.archive, forget=forget)
        return listed

    async def forget(self, match):
        number = str(self.deployment.partition_of(match).number)
        return await forget_batch(self.router, self.deployment, self.archive, number)

    async def read(self, match):
        return (await read_matches(self.router, self.deployment, [match], archive=self.archive))[0]

    async def create(self, match, unused_ms):
        envelope = Envelope("create", "chess", self.ann, "", actor_id=match, params=b"{}", unused_ms=unused_ms)
        refused = await mailbox.submit(self.router, {self.deployment.partition_of(match): [envelope]})
        return [refusal.code for _, refusal in refused]


@pytest.fixture
async def cluster(shared_redis, tmp_path):
    async with Cluster(shared_redis.url, SQLiteFile(tmp_path / "archive")) as cluster:
        yield cluster


async def test_redis_is_no_larger_after_three_times_the_games(cluster, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_NOTICES", 10)
    sizes = []
    for count in (40, 80):
        await cluster.add(count, forget=True)
        # These have a field for each partition, however many games there are.
        await cluster.router.call(("DEL", *map(cluster.keys.results.key, ("cursors", "feed"))))
        await cluster.router.call(("DEL", cluster.keys.board("chess").key("cursors")))
        await cluster.router.call_all([("DEL", one.key("pulse")) for one in cluster.deployment.partitions])
        sizes.append(await cluster.size())
    assert sizes[1][0] == sizes[0][0]
    # A list entry and an id took over 100 bytes a game.
    assert sizes[1][1] - sizes[0][1] < 80 * 5
    assert len(await cluster.lists.oldest_of(cluster.ann, 0, 200)) == 120
    assert await cluster.router.call(("PTTL", cluster.key("notices"))) > 0


async def test_every_page_is_the_same_whichever_matches_are_forgotten(shared_redis, database):
    async with Cluster(shared_redis.url, database) as cluster:
        rng, ann, lists, call = random.Random(1), cluster.ann, cluster.lists, cluster.router.call
        matches = await cluster.add(9)
        for number, match in enumerate(matches):
            # Some share a time, and every third is private.
            await call(("ZADD", cluster.key("matches"), at_ms := rng.randrange(1, 6), match))
            public = (
                ("ZADD", cluster.key("public-matches"), at_ms)
                if number % 3
                else ("ZREM", cluster.key("public-matches"))
            )
            await call((*public, match))

        async def pages():
            spans = [(0, 50), (0, 2), (2, 3), (5, 1), (7, 4), (20, 2)]
            newest = [await lists.matches_of(ann, *span, private_too=own) for span in spans for own in (True, False)]
            return (
                newest,
                [await lists.oldest_of(ann, *span) for span in spans],
                await lists.private_among(ann, matches),
            )

        before = await pages()
        assert (len(before[0][0]), len(before[0][1]), before[2]) == (9, 6, set(matches[::3]))
        for match in matches:
            if await cluster.forget(match):
                assert await pages() == before
        assert await call(("EXISTS", cluster.key("matches"), cluster.key("public-matches"))) == 0
        await ArchivedLists(*await open_for_reading(cluster.router, cluster.keys, cluster.archive)).erase([ann])
        assert [len(await lists.oldest_of(player, 0, 50)) for player in cluster.players] == [0, 9]


async def test_forgetting_may_crash_after_any_step_and_run_twice_at_once(cluster):
    matches = []
    for steps in range(100):
        matches = [*await cluster.add(1), *matches]

        with crashing_after(steps, cluster.router, cluster.archive):
            await cluster.forget(matches[0])
            break
        for _ in range(2):
            assert await cluster.read(matches[0])
            assert await cluster.lists.matches_of(cluster.ann, 0, 100, private_too=False) == matches
            await asyncio.gather(cluster.forget(matches[0]), cluster.forget(matches[0]))
        assert await cluster.router.call(("EXISTS", cluster.key("matches"))) == 0
    assert 8 < steps < 99


async def test_forgetting_works_in_a_redis_that_is_full(own_redis, tmp_path):
    async with Cluster(own_redis.url, SQLiteFile(tmp_path / "archive")) as cluster:
        (match,) = await cluster.add(1)
        own_redis.client.config_set("maxmemory", 1)
        assert await cluster.forget(match) == 1
        assert await cluster.lists.matches_of(cluster.ann, 0, 9, private_too=True) == [match]


async def test_a_match_waits_for_the_version_switch_older_events_and_its_mailbox(cluster, monkeypatch):
    (match,), call = await cluster.add(1), cluster.router.call
    with monkeypatch.context() as patch:
        patch.setattr(RECORD, "in_use", 1)
        assert await partitions_to_forget_in(cluster.router, cluster.deployment, 0) == []
    assert len(await partitions_to_forget_in(cluster.router, cluster.deployment, 0)) == 1
    for key in (
        cluster.deployment.partitions[0].key("outbox"),
        cluster.deployment.partition_of(match).key(f"mailbox:{match}"),
    ):
        await call(("XADD", key, "1-0", "any", "thing"))
        assert await cluster.forget(match) == 0
        await call(("DEL", key))
    assert await cluster.forget(match) == 1


async def test_a_job_that_meets_a_split_does_not_fail_and_forgets_nothing_until_it_is_over(cluster):
    (match,), call = await cluster.add(1), cluster.router.call
    own = cluster.deployment.partition_of(match)
    other = next(partition for partition in cluster.deployment.partitions if partition != own)
    job = Archiving(cluster.deployment, cluster.archive, 0)
    for stage, indexed in ("sealed", 1), ("listed", 0):
        await call(("HSET", other.key("pulse"), "split", stage))
        await job.perform({"step": "lists", "unit": str(own.number)})
        assert await call(("SCARD", own.key("archived"))) == indexed
    await job.close()


async def test_a_frozen_sender_can_neither_create_a_forgotten_match_nor_list_it_again(cluster):
    (match,) = await cluster.add(1)
    ((at_ms, _),) = await cluster.lists.oldest_of(cluster.ann, 0, 1)
    await cluster.forget(match)
    assert await cluster.create(match, at_ms) == ["unavailable"]
    assert await cluster.create(match, at_ms + 1) == []
    partition = cluster.deployment.partition_of(match)
    assert await cluster.router.call(("HEXISTS", cluster.key("cursors"), partition.number)) == 0
    for event_ms, listed in ((at_ms, 0), (at_ms + 1, 1)):
        await project(
            cluster.router, cluster.keys, {partition: [(b"%d-0" % event_ms, MatchListed(match, cluster.ann, 1))]}
        )
        assert await cluster.router.call(("ZCARD", cluster.key("matches"))) == listed


async def test_a_key_never_gets_a_forgotten_id_and_keeps_the_one_that_it_got(cluster):
    (match,), fresh, late = await cluster.add(1, forget=True), new_id(), new_id()
    ids = CreationIds(cluster.router, cluster.deployment, cluster.archive)
    with pytest.raises(Refused, match="which is over"):
        await ids.for_key(match)
    assert (await ids.for_key(fresh)).id == fresh
    with cluster.database.unavailable():
        assert (await ids.for_key(fresh)).id == fresh
        spare = (await ids.for_key(late)).id
    assert late != spare == (await ids.for_key(late)).id


async def test_a_key_is_refused_without_the_archive_for_its_lifetime_however_early_its_match_is_archived(
    cluster, monkeypatch
):
    # These matches ended a week ago, so a day of it is left.
    monkeypatch.setattr(limits, "CREATION_KEY_DAYS", 8)
    await cluster.add(1, forget=True)
    (match,), ids = await cluster.add(1), CreationIds(cluster.router, cluster.deployment, cluster.archive)
    with cluster.database.unavailable(), pytest.raises(Refused, match="which is over"):
        await ids.for_key(match)
    assert await cluster.forget(match) == 1
    with cluster.database.unavailable(), pytest.raises(Refused, match="which is over"):
        await ids.for_key(match)
    left_s = await cluster.router.call(("TTL", cluster.deployment.partition_of(match).key(f"spare:{match}")))
    assert 23 < left_s / 3600 <= 24


async def test_an_id_is_unknown_without_the_archive_until_a_match_is_forgotten(cluster):
    await cluster.add(1)
    with cluster.database.unavailable():
        assert await cluster.read(new_id()) is None


async def test_no_key_gets_a_spare_id_while_release_0_1_may_get_its_repeat(cluster, monkeypatch):
    async def on_a_lost_shard(*_):
        raise Unavailable("the shard is down")

    for module in creation_ids, archive_index:
        monkeypatch.setattr(module, "read_forgotten", on_a_lost_shard)
    ids, after, before = CreationIds(cluster.router, cluster.deployment, cluster.archive), new_id(), new_id()
    assert (await ids.for_key(after)).id != after
    monkeypatch.setattr(RECORD, "in_use", 1)
    assert (await ids.for_key(before)).id == before


async def test_no_id_is_called_unknown_without_the_right_archive(cluster, tmp_path):
    (match,) = await cluster.add(1, forget=True)
    assert await cluster.read(new_id()) is None
    await cluster.play()
    with cluster.database.unavailable():
        assert len(await cluster.lists.matches_of(cluster.ann, 0, 1, private_too=True)) == 1
        for attempt in (cluster.read(match), cluster.lists.matches_of(cluster.ann, 0, 2, private_too=True)):
            with pytest.raises(ArchiveUnavailable):
                await attempt
    await (other := Archive(str(tmp_path / "other"))).prepare()
    for archive in (None, other):
        cluster.archive, lists = archive, Lists(cluster.router, cluster.keys, archive)
        for attempt in (cluster.read(match), lists.matches_of(cluster.ann, 0, 2, private_too=True)):
            with pytest.raises(WrongArchive):
                await attempt


async def test_random_ids_share_a_few_queries_and_the_rest_are_refused(cluster, monkeypatch):
    (match,), queries, transact = await cluster.add(1, forget=True), [], cluster.archive.transact
    monkeypatch.setattr(cluster.archive, "transact", lambda work: queries.append(work) or transact(work))
    found, *unknown = await asyncio.gather(cluster.read(match), *(cluster.read(new_id()) for _ in range(300)))
    assert (bool(found), any(unknown), len(queries) < 10) == (True, False, True)
    monkeypatch.setattr(limits, "ARCHIVE_LOOKUP_IDS", 5)
    outcomes = await asyncio.gather(*(cluster.read(new_id()) for _ in range(50)), return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {type(None), ArchiveUnavailable}


async def test_a_guest_whose_matches_are_all_forgotten_does_not_expire(cluster):
    await cluster.add(1, forget=True)
    keys = (
        *cluster.keys.player(cluster.ann).guarded("profile"),
        *map(cluster.key, ("matches", "open", "data", "cursors")),
    )
    assert await cluster.router.call(EXPIRE_GUEST(keys)) == 0
