"""`turnkeep grow` on real processes, while players keep sending commands."""

import asyncio
import json

from tests.support.keys import undocumented
from tests.support.processes import LocalDeployment, eventually
from turnkeep.client import Client

MATCHES = 12


async def keep_noting(client, is_done):
    """Returns the watch, and the notes that were acknowledged."""
    watch, notes = await client.watch((await client.create_match("trial")).id), []
    while not is_done.is_set():
        notes.append(str(len(notes)))
        await watch.command("note", {"text": notes[-1]})
        await asyncio.sleep(0.05)
    return watch, notes


async def test_no_command_is_lost_or_doubled_though_a_worker_dies(shared_redis, tmp_path):
    with LocalDeployment(shared_redis, tmp_path, partitions=2) as cluster:
        cluster.start(gateways=1, workers=2)
        assert "Try 4 or 6." in cluster.operate("grow", "5").stderr
        assert "an export and an import" in cluster.operate("grow", "1").stderr
        assert "Ask for 1024 partitions or fewer" in cluster.operate("grow", "2048").stderr
        first, is_done = cluster.partitions[0], asyncio.Event()
        async with Client(cluster.urls) as client:
            await client.sign_up("Ann")
            playing = asyncio.gather(*(keep_noting(client, is_done) for _ in range(MATCHES)))
            growing = asyncio.create_task(asyncio.to_thread(cluster.operate, "grow", "8"))
            await eventually(lambda: cluster.redis.hget(first.key("pulse"), "split") == "sealed", "the first seal")
            cluster.workers[0].kill()
            # With the number of partitions that the cluster began with.
            cluster.add_worker()
            assert (await growing).stdout == "The cluster has 8 partitions.\n"
            is_done.set()
            for watch, notes in await playing:
                assert watch.match.view["notes"] == notes

        cluster.partitions = cluster.keys.partitions(8, is_grown=True)
        cluster.wait_until_ready()
        status = json.loads(cluster.operate("status", "--json").stdout)
        assert (len(status["partitions"]), status["growing_to"]) == (8, None)
        assert sum(rules["running"] for rules in status["matches"]) == MATCHES
        assert cluster.redis.keys(first.key("*:*")) == []
        assert cluster.operate("grow", "8").returncode == 0
    assert undocumented(cluster) == []
