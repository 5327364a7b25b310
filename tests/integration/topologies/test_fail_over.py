"""Games go on through Sentinel's and Cluster's fail-overs and a resharding, and lose nothing."""

import contextlib
from types import SimpleNamespace

import redis

from tests.support.processes import PATIENCE_S, LocalDeployment, eventually, needs
from tests.support.traffic import traffic
from tests.support.wire import Caller
from turnkeep.client import Client
from turnkeep.hosting.private_redis import find_server
from turnkeep.redis.keys import slot_of
from turnkeep_lab.chaos.redis_cluster import RedisCluster
from turnkeep_lab.chaos.sentinel_set import SERVICE, SentinelSet
from turnkeep_lab.local_cluster.processes import until

CLOCK_S = 5


@contextlib.asynccontextmanager
async def deployed(kind, folder, *flags):
    async with kind.started(needs(find_server(), "redis-server"), folder) as nodes:
        plain = {"decode_responses": True, "protocol": 2}
        if kind is SentinelSet:
            client = redis.Sentinel([("127.0.0.1", sentinel.port) for sentinel in nodes.sentinels]).master_for(
                SERVICE, **plain
            )
        else:
            seeds = [redis.cluster.ClusterNode("127.0.0.1", node.port) for node in nodes.nodes]
            client = redis.RedisCluster(startup_nodes=seeds, **plain)
        with client, LocalDeployment(SimpleNamespace(client=client, url=nodes.url), folder, flags=flags) as deployment:
            yield nodes, deployment.start(gateways=2, workers=2)


async def test_under_sentinel_a_master_is_killed_and_the_next_freezes_and_wakes_as_a_master(tmp_path):
    async with deployed(SentinelSet, tmp_path) as (nodes, deployment):
        async with traffic(deployment) as games:
            (first,) = await nodes.masters()
            first.kill()
            await nodes.until_replaced(first)
            await games.flows()
            await first.restart(with_files=False)
            await nodes.until_healthy()
            nodes.sentinels[0].kill()
            (second,) = await nodes.masters()
            second.freeze()
            await nodes.until_replaced(second)
            await games.flows()
            second.thaw()
            (third,) = await nodes.masters()

            async def has_stepped_down():
                return second in await nodes.replicas_of(third)

            # Until then a sentinel may still name it to the client that checks the logs.
            await until(has_stepped_down, "the old master to follow the new")
        assert {match for match, _ in games.outages} == games.acked.keys()
        assert deployment.operate("status").returncode == 0


async def test_in_a_cluster_every_partition_is_moved_and_a_master_is_killed(tmp_path):
    async with deployed(RedisCluster, tmp_path) as (nodes, deployment):
        async with traffic(deployment) as games:
            masters = await nodes.masters()
            for master in masters:
                await master.call("SCRIPT", "FLUSH")
            others = [slot_of(key) for key in deployment.redis.scan_iter("*:{player:*:profile")]
            others.append(slot_of(deployment.keys.cluster.key("settings")))
            for slot in [partition.slot for partition in deployment.partitions] + others:
                target = masters[masters.index(await nodes.master_of(slot)) - 1]
                await nodes.move_slot(slot, target, pause_s=0.05)
            await games.flows()
            victim = await nodes.master_of(deployment.partition_of(next(iter(games.acked))).slot)
            victim.kill()
            await nodes.until_replaced(victim)
            await victim.restart(with_files=False)
        assert deployment.operate("status").returncode == 0


async def test_a_frozen_shard_stops_only_the_clocks_of_players_who_need_it(tmp_path):
    async with deployed(RedisCluster, tmp_path) as (nodes, deployment), contextlib.AsyncExitStack() as stack:
        # The shard that has the settings and the list of workers.
        frozen = await nodes.master_of(slot_of(deployment.keys.cluster.key("workers")))
        for replica in await nodes.replicas_of(frozen):
            await replica.call("CONFIG", "SET", "cluster-replica-no-failover", "yes")

        async def is_on_it(slot):
            return await nodes.master_of(slot_of(slot.key(""))) is frozen

        async def player_on_it(urls):
            client = await stack.enter_async_context(Client(urls))
            while not await is_on_it(deployment.keys.player((await client.sign_up("Player")).id)):
                pass
            return client

        async def match_elsewhere(white, black):
            options = {"color": "white", "clock": {"initial_s": CLOCK_S}, "rated": False}
            while await is_on_it(deployment.partition_of((match := await white.create_match("chess", options)).id)):
                await white.command(match.id, "abort")
            await black.command(match.id, "join")
            return await white.watch(match.id), await black.watch(match.id)

        stayer, leaver = await player_on_it(deployment.urls), await player_on_it(deployment.urls)
        opponent = await player_on_it(deployment.urls[::-1])
        held, running = await match_elsewhere(leaver, opponent), await match_elsewhere(stayer, opponent)
        for watches in (held, running):
            for watch in watches:
                await watch.command("ready")
            for watch, move in zip(watches, ("e2e4", "e7e5"), strict=True):
                await watch.command("move", {"move": move})
        frozen.freeze()
        token = leaver.token
        await leaver.close()

        for watch, move in zip(running, ("g1f3", "b8c6"), strict=True):
            await watch.command("move", {"move": move})
        assert (await running[1].until(lambda match: match.status == "ended", timeout_s=PATIENCE_S)).places == [2, 1]
        assert held[1].match.status == "running"
        assert held[1].held_ms
        assert [Caller(url).get("/readyz").status_code for url in deployment.urls] == [200, 200]
        assert all("turnkeep_gateway_lost_shards 1.0" in gateway.metrics() for gateway in deployment.gateways)
        assert f"Shards down: 1 of 3 (127.0.0.1:{frozen.port})" in deployment.operate("status").stderr

        frozen.thaw()
        async with Client(deployment.urls, token=token) as leaver:
            await leaver.command(held[1].match.id, "move", {"move": "g1f3"})
        await held[1].until(lambda match: match.view["moves"] == ["e2e4", "e7e5", "g1f3"], timeout_s=PATIENCE_S)
        await eventually(lambda: held[1].held_ms is None, "the clocks to start")
