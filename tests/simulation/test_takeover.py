"""A killed worker's partitions move within a second, and a live worker's never do. Time is simulated."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.simulation.scripted import simulated, until
from turnkeep.runtime.leases import LEASE_TTL_MS
from turnkeep_workers import liveness

CLOCK_S = 60
LEASE_S = LEASE_TTL_MS / 1000


async def start(world):
    """Returns a match's players and its owner's process, once both workers can judge each other."""
    await world.start(gateways=1, workers=2)
    white, black = await world.start_chess(CLOCK_S, "e4 e5")
    await asyncio.sleep(LEASE_S + 0.5)
    partition = world.operator.deployment.partition_of(white.match_id)
    (owner,) = [
        process
        for process, worker in world.fleet.workers.items()
        if partition.number in [each.number for each in worker.lease_manager.owned]
    ]
    return white, black, owner


def tokens(world):
    return [world.redis.data.peek("GET", each.key("lease")) for each in world.operator.deployment.partitions]


def cut_subscriber(world, process):
    for pipe in list(world.redis.pipes):
        if pipe.client is process and pipe.channels:
            pipe.cut()


@pytest.mark.parametrize("phase_s", [0, 0.07, 0.14])
@simulated
async def test_a_killed_workers_match_moves_within_a_second_and_its_clock_is_credited(world, phase_s):
    white, black, owner = await start(world)
    await asyncio.sleep(phase_s)
    deadline_ms, killed_ms, before = white.view["clock"]["deadline_ms"], world.now_ms, tokens(world)

    owner.kill()
    await black.send("offer_draw")

    assert (waited_ms := world.now_ms - killed_ms) < 1000
    assert tokens(world) != before
    await until(lambda: white.outages, "the credit")
    await asyncio.sleep(1)
    assert {outage["reason"] for outage in white.outages} == {"no_worker"}
    assert waited_ms - 50 < white.view["clock"]["deadline_ms"] - deadline_ms < waited_ms + 250


@simulated
async def test_a_frozen_worker_keeps_its_whole_lease(world):
    _, _, owner = await start(world)
    before = tokens(world)

    owner.freeze(LEASE_S - 0.3)
    await asyncio.sleep(LEASE_S + 1)

    assert tokens(world) == before


@simulated
async def test_a_worker_whose_subscriber_keeps_reconnecting_keeps_its_leases(world):
    white, _, owner = await start(world)
    before = tokens(world)

    for _ in range(8):
        cut_subscriber(world, owner)
        owner.freeze(0.35)
        await asyncio.sleep(0.37)

    assert tokens(world) == before
    assert (await white.move("Nf3"))["moves"][-1] == "g1f3"


@pytest.mark.parametrize("is_wary", [True, False], ids=["as it is", "judging at once"])
@simulated
async def test_a_worker_that_is_slow_to_return_after_redis_restarts_keeps_its_leases(world, is_wary, monkeypatch):
    if not is_wary:
        monkeypatch.setattr(liveness.Liveness, "can_judge_others", lambda _: True)
    _, _, owner = await start(world)
    before = tokens(world)

    world.redis.restart(0.1, is_silent=False)
    owner.freeze(1.4)
    await asyncio.sleep(LEASE_S + 1)

    assert (tokens(world) == before) is is_wary


@simulated
async def test_while_an_older_release_may_run_every_lease_is_left_to_expire(world, monkeypatch):
    _, black, owner = await start(world)
    monkeypatch.setattr(liveness, "ENVELOPE", SimpleNamespace(in_use=1))
    killed_ms = world.now_ms

    owner.kill()
    await black.send("offer_draw")

    assert world.now_ms - killed_ms > LEASE_TTL_MS - 250
