"""Compacting and archiving, step by step, on a real Redis."""

import asyncio
import contextlib
import secrets
import sqlite3
import stat
import sys

import pytest

from tests.support.bench import BOB, ChessBench
from tests.support.crashes import crashing_after
from tests.support.processes import Service, eventually
from turnkeep.engine.formats import encode_record
from turnkeep.engine.packing import Damaged, Summary, pack
from turnkeep.hosting.private_redis import find_server
from turnkeep.ids import new_id
from turnkeep.matches import archive as archive_module
from turnkeep.matches import compaction
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import MissingFromArchive, WrongArchive, archive_batch, archived_among
from turnkeep.matches.reading import LOG_PAGE, CompactMatch, read_log, read_matches
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep_lab.chaos.sentinel_set import SentinelSet
from turnkeep_workers.compactor import Compactor


class Store:
    """A deployment with one partition, and no gateway or worker."""

    def __init__(self, url):
        self.deployment = Deployment(Topology.from_url(url), f"test-{secrets.token_hex(4)}", 1)
        self.router = RedisRouter(self.deployment.topology, "test")

    async def __aenter__(self):
        await self.deployment.sync_settings(self.router)
        (self.partition,) = self.deployment.partitions
        self.key = self.partition.key
        return self

    async def __aexit__(self, *_):
        await self.router.close()

    async def add_ended(self, padding=0):
        bench, match = ChessBench("e4 e5"), new_id()
        bench.send(BOB, "resign")
        self.log = bench.log + bench.log[-1:] * padding
        bench.record.seq += padding
        self.summary = Summary("tip", 1000, encode_record(bench.record), bench.match.state_json)
        head = [word for field in self.summary._asdict().items() for word in field]
        await self.router.call(("HSET", self.key(f"match:{match}"), *head))
        await self.router.call(("RPUSH", self.key(f"log:{match}"), *self.log))
        await self.router.call(("ZADD", self.key("ended"), 1000, match))
        return match

    async def compact(self, after_s=0):
        return await Compactor(self.router, self.deployment, list, after_s).compact_some()

    async def archive(self, archive, before_ms=1000):
        return await archive_batch(self.router, self.deployment, archive, self.partition, before_ms)

    async def read(self, match, archive=None):
        return (await read_matches(self.router, self.deployment, [match], archive=archive))[0]

    async def read_log(self, match, archive=None):
        return [item async for item in read_log(self.router, self.deployment, match, 0, sys.maxsize, archive)]


@pytest.fixture
async def store(shared_redis):
    async with Store(shared_redis.url) as store:
        yield store


async def test_a_match_is_compacted_only_if_it_is_due_and_unchanged_and_has_no_command_waiting(store):
    match = await store.add_ended()
    mailbox, packed = store.key(f"mailbox:{match}"), pack(store.summary, store.log)
    assert await store.compact(after_s=store.deployment.now_ms() // 1000) == 0
    assert await compaction.replace(store.router, store.deployment, {match: ("another tip", packed)}) == 0
    await store.router.call(("XADD", mailbox, "*", "mail", "", "params", ""))
    assert await store.compact() == 0
    await store.router.call(("XTRIM", mailbox, "MAXLEN", 0))
    assert await store.compact() == 1
    assert await compaction.replace(store.router, store.deployment, {match: ("tip", packed)}) == 0
    assert await store.router.call(("KEYS", f"*{match}*")) == [store.key(f"match:{match}").encode()]
    assert await store.read_log(match) == store.log


@pytest.mark.parametrize("length", [LOG_PAGE, 2 * LOG_PAGE + 1])
async def test_a_long_log_that_is_archived_while_it_is_read_is_read_to_its_end(store, tmp_path, length):
    match, archive = await store.add_ended(padding=length - 8), Archive(str(tmp_path / "archive"))
    reading = read_log(store.router, store.deployment, match, 0, sys.maxsize, archive)
    first = await anext(reading)
    assert (await store.compact(), await store.archive(archive)) == (1, 1)
    assert [first, *[item async for item in reading]] == store.log
    assert len(store.log) == length


async def test_a_damaged_match_stays_whole_and_holds_up_no_other(store):
    short, broken, intact = [await store.add_ended() for _ in range(3)]
    await store.router.call(("RPOP", store.key(f"log:{short}")))
    await store.router.call(("LSET", store.key(f"log:{broken}"), 2, "not json"))
    assert await store.compact() == 1
    compacted = [isinstance(await store.read(match), CompactMatch) for match in (short, broken, intact)]
    assert compacted == [False, False, True]
    assert await compaction.ended_before(store.router, [store.partition], store.deployment.now_ms(), 9) == []
    await store.router.call(("HSET", store.key(f"match:{intact}"), "packed", "junk"))
    stored = await store.read(intact)
    with pytest.raises(Damaged):
        _ = stored.record


async def test_both_steps_work_in_a_redis_that_is_full(own_redis, tmp_path):
    async with Store(own_redis.url) as store:
        match, archive = await store.add_ended(), Archive(str(tmp_path / "archive"))
        own_redis.client.config_set("maxmemory", 1)
        assert "memory" in (await store.router.try_all([("SET", "any", "write")]))[0].cause
        assert (await store.compact(), await store.archive(archive)) == (1, 1)
        assert await store.read_log(match, archive) == store.log


async def test_nothing_is_half_done_while_the_slot_migrates(masters, tmp_path):
    async with Store(f"redis+cluster://127.0.0.1:{masters[0].port}") as store:
        archive, slot = Archive(str(tmp_path / "archive")), store.partition.slot
        old, new = (node.client for node in (masters if slot < 8192 else masters[::-1]))
        compacted = await store.add_ended()
        await store.compact()
        whole = await store.add_ended()

        def everything():
            return {key: old.dump(key) for key in old.keys(store.key("*"))}

        before = everything()
        new.execute_command("CLUSTER SETSLOT", slot, "IMPORTING", old.execute_command("CLUSTER MYID"))
        old.execute_command("CLUSTER SETSLOT", slot, "MIGRATING", new.execute_command("CLUSTER MYID"))
        try:
            packed = {whole: ("tip", pack(store.summary, store.log))}
            with pytest.raises(Unavailable):
                await compaction.replace(store.router, store.deployment, packed)
            with pytest.raises(Unavailable):
                await store.archive(archive)
            assert (everything(), new.keys(store.key("*"))) == (before, [])
        finally:
            for node in (old, new):
                node.execute_command("CLUSTER SETSLOT", slot, "STABLE")
        assert (await store.compact(), await store.archive(archive)) == (1, 2)
        assert await store.read_log(compacted, archive) == store.log


async def test_archiving_may_crash_after_any_step_and_run_twice_at_once(shared_redis, database):
    for steps in range(100):
        async with Store(shared_redis.url) as store:
            match, archive = await store.add_ended(), Archive(database.url)
            await store.compact()

            with crashing_after(steps, store.router, archive):
                await store.archive(archive)
                break
            assert await store.read_log(match, archive) == store.log
            await asyncio.gather(store.archive(archive), store.archive(archive))
            assert await store.router.call(("KEYS", f"*{match}*")) == []
            assert await store.read_log(match, archive) == store.log
    assert 8 < steps < 99


async def test_a_missing_wrong_or_incomplete_archive_raises_its_own_error_and_hides_no_match(store, tmp_path):
    path, match = tmp_path / "new folder/archive", await store.add_ended()
    archive, other = Archive(f"sqlite:///{path}"), Archive(str(tmp_path / "other"))
    await store.compact()
    assert (await store.archive(archive, before_ms=999), path.exists()) == (0, False)
    assert (await store.archive(archive), stat.S_IMODE(path.stat().st_mode)) == (1, 0o600)
    assert await store.read(new_id()) is None
    await store.add_ended()
    await store.compact()
    for attempt in (store.archive(other), store.read(match, other), store.read(match)):
        with pytest.raises(WrongArchive):
            await attempt
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("DELETE FROM turnkeep_matches")
    with pytest.raises(MissingFromArchive):
        await store.read(match, archive)


async def test_an_archive_that_hangs_holds_up_neither_the_loop_nor_later_calls(tmp_path, monkeypatch):
    archive = Archive(str(tmp_path / "archive"))
    await archive.prepare()
    with contextlib.closing(sqlite3.connect(tmp_path / "archive")) as connection, monkeypatch.context() as patch:
        patch.setattr(archive_module, "_READ_TIMEOUT_S", 0.05)
        connection.execute("BEGIN EXCLUSIVE")
        outcomes = await asyncio.gather(*(archive.has_namespace("x") for _ in range(9)), return_exceptions=True)
        assert all(isinstance(outcome, ArchiveUnavailable) and "in time" in outcome.cause for outcome in outcomes)
    assert await archive.has_namespace("x") is False


async def test_jobs_serve_a_redis_cluster_from_queues_behind_sentinels_that_fail_over(masters, tmp_path):
    url = f"redis+cluster://127.0.0.1:{masters[0].port}"
    async with SentinelSet.started(find_server(), tmp_path) as sentinels, Store(url) as store:

        async def gets_archived():
            match = await store.add_ended()
            await store.compact()
            await eventually(lambda: archived_among(store.router, store.deployment, [match]), "archiving")

        flags = "--prefix", store.deployment.keys.prefix, "--jobs-redis", sentinels.url, "--archive", "archive"
        with Service(["jobs", "--redis", url, *flags], tmp_path / "jobs.log") as runner:
            await gets_archived()
            (master,) = await sentinels.masters()
            # Had the job's end not reached the replica, RQ would hold its key until its time limit.
            for node in sentinels.nodes:
                while await node.call("KEYS", "rq:job:*"):  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
            master.kill()
            await sentinels.until_replaced(master)
            await gets_archived()
            assert (runner.stop(), "Traceback" in runner.log) == (0, False)
