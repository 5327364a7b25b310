"""One pipelined connection, to a real Redis and to the one in memory."""

import asyncio
import time

import pytest

from turnkeep.redis import RedisRouter, Unavailable, connection
from turnkeep.redis.topology import Topology


@pytest.fixture(params=["socket", "memory"])
async def router(request, shared_redis):
    topology = Topology.in_memory() if request.param == "memory" else Topology.from_url(shared_redis.url)
    router = RedisRouter(topology, "test")
    await router.call(("PING",))
    yield router
    await router.close()


async def test_each_caller_gets_its_own_replies_though_one_is_cancelled(router):
    calls = [asyncio.create_task(router.call_all([("ECHO", n), ("EXISTS", "absent")])) for n in range(3)]
    await asyncio.sleep(0)
    calls.pop(0).cancel()

    assert await asyncio.gather(*calls) == [[b"1", 0], [b"2", 0]]


async def test_an_error_takes_the_place_of_its_reply_alone(router):
    before, failed, after = await router.try_all([("ECHO", "a"), ("GET",), ("ECHO", "b")])

    assert (before, type(failed), after) == (b"a", Unavailable, b"b")


async def test_a_stall_of_this_process_is_not_blamed_on_redis(router, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_S", 2.01)
    monkeypatch.setattr(connection, "_LAST_LOOK_S", 2)
    call = asyncio.create_task(router.call(("ECHO", "a")))
    await asyncio.sleep(0)
    asyncio.get_running_loop().time = lambda: time.monotonic() + 3

    assert await call == b"a"
    del asyncio.get_running_loop().time
