"""Rounds on a real Redis, driven one at a time."""

from itertools import pairwise

from examples.tictactoe import game
from tests.support.bench import ANN, Bench
from tests.support.trial_game import game as trial
from turnkeep.engine import formats
from turnkeep.engine.catalog import Catalog
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime import commit, leases, mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.leases import Lease
from turnkeep.runtime.mailbox import Envelope
from turnkeep_workers import loop
from turnkeep_workers.cache import ActorCache


async def test_a_round_that_runs_out_of_time_reads_less_next_time_and_starves_no_partition(deployment, monkeypatch):
    cluster = Deployment(Topology.from_url(deployment.redis_url), deployment.keys.prefix, 4)
    router = RedisRouter(cluster.topology, "test")
    await cluster.sync_settings(router)
    owned = [loop.OwnedPartition(Lease.for_worker(partition, "worker"), 0) for partition in cluster.partitions]
    await leases.update(router, "take", [partition.lease for partition in owned])
    envelope = Envelope("create", "no-such-game", "ann", "Ann", actor_id="any", params=b"{}")
    await mailbox.submit(router, {partition: [envelope] for partition in cluster.partitions})
    for partition in cluster.partitions:
        deployment.redis.expire(partition.key("lease"), 600)
    read, take = [], commit.take
    monkeypatch.setattr(
        commit, "take", lambda router, requests, *more: read.append(len(requests)) or take(router, requests, *more)
    )
    rounds = loop.RoundLoop(router, cluster, Catalog([game]), Bench(game), ActorCache(10), "worker", lambda _: None)

    monkeypatch.setattr(loop, "_ROUND_S", -1)
    left = await rounds.run_round(owned)
    assert left == owned[1:]
    monkeypatch.setattr(loop, "_ROUND_S", 60)
    left = await rounds.run_round(left)
    assert left == owned[2:]
    assert await rounds.run_round(left) == []
    assert (read, rounds.commits) == ([4, 1, 2], {"ok": 4})
    await router.close()


async def test_a_long_log_is_read_over_several_rounds_while_other_matches_are_served(deployment, monkeypatch):
    cluster = Deployment(Topology.from_url(deployment.redis_url), deployment.keys.prefix, 1)
    router = RedisRouter(cluster.topology, "test")
    await cluster.sync_settings(router)
    (partition,), bench = cluster.partitions, Bench(trial)
    owned = loop.OwnedPartition(Lease.for_worker(partition, "worker"), 0)
    await leases.update(router, "take", [owned.lease])
    deployment.redis.expire(partition.key("lease"), 600)
    for number in range(3000):
        bench.send(ANN, "wind", {"ms": 10**9}, id=str(number))
    record, state = bench._stored()
    head = {"tip": "tip", "committed_ms": bench.now_ms, "record": record, "state": state}
    deployment.redis.hset(partition.key("match:long"), mapping=head)
    deployment.redis.rpush(partition.key("log:long"), *bench.log)
    repeat = Envelope("command", "wind", ANN, "Ann", "2999", actor_id="long", params=b'{"ms":1000000000}')
    other = Envelope("create", "trial", ANN, "Ann", version=1, actor_id="other", params=b"{}")
    await mailbox.submit(router, {partition: [repeat, other]})
    decoded, decode = [], formats.decode_entry
    monkeypatch.setattr(formats, "decode_entry", lambda item: decoded.append(item) or decode(item))
    monkeypatch.setattr(loop, "_ROUND_S", 60)
    rounds = loop.RoundLoop(router, cluster, Catalog([trial]), bench, ActorCache(1), "worker", lambda _: None)

    totals = [0]
    while await rounds.run_round([owned]):
        totals.append(len(decoded))
        assert deployment.redis.exists(partition.key("match:other"))

    assert max(after - before for before, after in pairwise([*totals, len(decoded)])) == 1024
    assert decoded == bench.log[1:]
    assert deployment.redis.llen(partition.key("log:long")) == len(bench.log)
    assert deployment.redis.xlen(partition.key("mailbox:long")) == 0
    await router.close()
