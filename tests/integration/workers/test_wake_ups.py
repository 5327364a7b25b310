"""The envelopes that come with a wake-up, in place of a take."""

import pytest
import redis

from tests.support.bench import Bench
from tests.support.trial_game import game
from turnkeep.engine.catalog import Catalog
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime import commit, heartbeats, leases, mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.heartbeats import KnownOutageLog, RunnerHeartbeat
from turnkeep.runtime.leases import Lease
from turnkeep.runtime.mailbox import Envelope
from turnkeep_workers.cache import ActorCache
from turnkeep_workers.loop import OwnedPartition, RoundLoop


class Rig:
    async def open(self, local):
        cluster = Deployment(Topology.from_url(local.redis_url), local.keys.prefix, 1)
        self.router, self.redis = RedisRouter(cluster.topology, "test"), redis.Redis.from_url(local.redis_url)
        await cluster.sync_settings(self.router)
        (self.partition,) = cluster.partitions
        self.owned = OwnedPartition(Lease.for_worker(self.partition, "worker"), 0)
        await leases.update(self.router, "take", [self.owned.lease])
        self.redis.expire(self.partition.key("lease"), 600)
        self.rounds = RoundLoop(self.router, cluster, Catalog([game]), Bench(game), ActorCache(9), "w", lambda _: None)
        self.wake_ups = self.redis.pubsub()
        self.wake_ups.ssubscribe(self.partition.key("wake"))
        self.wake_ups.get_message(timeout=30)
        await self.rounds.run_round([self.owned])
        self.owned.taken_ms -= 1

    async def submit(self, *matches, params=b"{}"):
        """Returns the wake-up. However slow the machine is, the worker has not been silent."""
        self.redis.hdel(self.partition.key("pulse"), "worker_ms")
        envelopes = [Envelope("create", "trial", "ann", "Ann", version=1, actor_id=m, params=params) for m in matches]
        await mailbox.submit(self.router, {self.partition: envelopes})
        return self.wake_ups.get_message(timeout=30)["data"]

    def read(self, wake_up):
        return commit.taken_from(wake_up, KnownOutageLog(), RunnerHeartbeat())


@pytest.fixture
async def rig(deployment):
    rig = Rig()
    await rig.open(deployment)
    yield rig
    rig.wake_ups.close()
    await rig.router.close()


async def test_a_wake_up_has_what_a_take_would_find(rig):
    await rig.submit("a")
    await rig.rounds.run_round([rig.owned])

    sent = rig.read(await rig.submit("a", "b"))

    (taken,) = await commit.take(rig.router, [rig.owned], RunnerHeartbeat())
    assert [bool(each.tip) for each in sent.mailboxes] == [True, False]
    assert sent.mailboxes == taken.mailboxes


async def test_a_round_that_has_the_wake_up_takes_nothing(rig, monkeypatch):
    monkeypatch.delattr(commit, "take")
    rig.owned.wake_up = await rig.submit("a")

    await rig.rounds.run_round([rig.owned])

    assert rig.redis.exists(rig.partition.key("match:a"))


async def test_a_wake_up_that_a_take_has_overtaken_is_not_handled_again(rig):
    late = await rig.submit("a", params=b'{"no_such_option":1}')
    await rig.rounds.run_round([rig.owned])
    rig.owned.wake_up = late

    await rig.rounds.run_round([rig.owned])

    assert rig.rounds.commits == {"ok": 1}


@pytest.mark.parametrize(
    ("matches", "params"),
    [(["a", "a"], b"{}"), ([f"m{n}" for n in range(commit.ACTORS_PER_BATCH + 1)], b"{}"), (["a"], b"\0" * 5)],
    ids=["two for one actor", "more than a batch", "the separator"],
)
async def test_these_envelopes_need_a_take(rig, matches, params):
    assert rig.read(await rig.submit(*matches, params=params)) is None


@pytest.mark.parametrize("actions", [["pause"], ["pause", "resume"]])
async def test_an_outage_that_the_worker_does_not_know_of_needs_a_take(rig, actions):
    for action in actions:
        await heartbeats.set_clocks(rig.router, [rig.partition], action)

    assert rig.read(await rig.submit("a")) is None
