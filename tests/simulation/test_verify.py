"""`turnkeep verify` waits for lists and ladders only if they may be behind."""

import asyncio

import pytest

from tests.simulation.scripted import simulated


@pytest.mark.parametrize("waiting", [None, "ready", "outbox"])
@simulated
async def test_it_pauses_only_while_work_is_waiting(world, waiting):
    await world.start(gateways=1, workers=1)
    await asyncio.sleep(1)
    world.stop(list(world.fleet.workers))
    router, deployment = world.operator.router, world.operator.deployment
    if waiting:
        key = deployment.partitions[-1].key(waiting)
        await router.call(("ZADD", key, 1, "match") if waiting == "ready" else ("XADD", key, "*", "fact", "?"))

    began_ms = world.now_ms
    report = await world.fleet.verifier(router, deployment).run()

    assert (report.faults, world.now_ms - began_ms > 1000) == ([], bool(waiting))
