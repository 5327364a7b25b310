"""A subscriber's check that its connection is alive. Time is simulated."""

import asyncio

import pytest

from tests.simulation.scripted import simulated, until
from turnkeep.process.tasks import running
from turnkeep.redis import Subscriber


async def publish(world, seconds):
    for _ in range(seconds * 10):
        await world.operator.router.call(("SPUBLISH", "channel", "text"), durable=False)
        await asyncio.sleep(0.1)


@pytest.mark.parametrize("busy_s", [0, 1, 5])
@simulated
async def test_a_connection_that_goes_silent_is_given_up_as_soon_however_busy_it_was(world, busy_s):
    subscriber = Subscriber(world.operator.deployment.topology, "test")
    async with running(subscriber.run()):
        subscription = subscriber.subscribe("channel", lambda _: None)
        await subscription.confirmed()
        await publish(world, busy_s)

        next(pipe for pipe in world.redis.pipes if pipe.channels).cut(is_silent=True)
        cut_ms = world.now_ms
        await until(lambda: not subscription.is_live, "the loss")

    assert world.now_ms - cut_ms < 2550


@simulated
async def test_messages_take_the_place_of_pings(world):
    subscriber, calls = Subscriber(world.operator.deployment.topology, "test"), []
    async with running(subscriber.run()):
        await subscriber.subscribe("channel", lambda _: None).confirmed()
        world.redis.on_call = lambda when, _pipe, name: calls.append((when, name))
        await publish(world, 8)

    assert calls.count(("before", "PING")) == 0
    assert ("before", "SPUBLISH") in calls
