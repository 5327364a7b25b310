"""One pipelined connection, to a real Redis and to the one in memory."""

import asyncio
import secrets
import time
from itertools import chain, repeat
from unittest.mock import DEFAULT, Mock

import pytest

from tests.support.processes import eventually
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


@pytest.mark.parametrize("router", ["socket"], indirect=True)
async def test_a_call_whose_connection_is_lost_is_not_sent_again(router):
    key = f"test-{secrets.token_hex(4)}"

    replies = await router.try_all([("INCR", key), ("QUIT",), ("PING",)])

    assert {type(reply) for reply in replies} == {Unavailable}
    assert await router.call(("GETDEL", key)) == b"1"


async def test_the_breaker_closes_though_a_probe_meets_an_unexpected_error(router, monkeypatch):
    (pipelined,) = router._connections.values()
    monkeypatch.setattr(
        connection, "pack", Mock(wraps=connection.pack, side_effect=chain([RuntimeError], repeat(DEFAULT)))
    )

    pipelined._time_out()

    async def answers():
        return await router.try_all([("ECHO", "a")]) == [b"a"]

    await eventually(answers, "the breaker to close")


async def test_a_stall_of_this_process_is_not_blamed_on_redis(router, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_S", 2.01)
    monkeypatch.setattr(connection, "_LAST_LOOK_S", 2)
    call = asyncio.create_task(router.call(("ECHO", "a")))
    await asyncio.sleep(0)
    asyncio.get_running_loop().time = lambda: time.monotonic() + 3

    assert await call == b"a"
    del asyncio.get_running_loop().time
