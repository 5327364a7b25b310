"""Gateways share the work of heartbeats, and each still knows every partition's clocks. Time is simulated."""

import asyncio
from collections import Counter

import pytest

from tests.simulation.fleet import CATALOG
from tests.simulation.scripted import simulated, until
from turnkeep_workers import leases

PARTITIONS = 8
GATEWAYS = 3
BEATS_PER_S = 5


def statuses(world):
    return [
        gateway.clocks.status(partition, has_bot=False)
        for gateway in world.fleet.gateways.values()
        for partition in gateway.deployment.partitions
    ]


@simulated
async def test_an_idle_partition_gets_one_heartbeat_from_all_gateways_and_no_round(world):
    world.use_deployment("idle", PARTITIONS)
    await world.start(GATEWAYS, workers=1)
    await asyncio.sleep(1)
    before = len(world.redis.data.journal)

    await asyncio.sleep(2)

    calls = Counter(executed.name for executed in world.redis.data.journal[before:])
    assert 2 * (BEATS_PER_S - 1) <= calls["heartbeat"] / PARTITIONS <= 2 * (BEATS_PER_S + 1)
    assert calls["take"] == 0


@simulated
async def test_every_gateway_learns_when_an_outage_begins_and_ends(world):
    await world.start(GATEWAYS, workers=1)
    (worker,) = world.fleet.workers

    worker.freeze(1.7)
    await asyncio.sleep(1.6)
    assert all(status.held_ms for status in statuses(world))

    await asyncio.sleep(0.6)
    assert all(status.held_ms is None and status.newest_entries[0].endswith(b"no_worker") for status in statuses(world))


@simulated
async def test_the_death_of_the_gateway_that_has_the_turn_is_no_outage(world):
    await world.start(GATEWAYS, workers=1)

    def kill_before_it_passes_on(_when, pipe, name):
        if name == "heartbeat" and len(world.fleet.gateways) == GATEWAYS:
            pipe.cut()
            pipe.client.kill()

    world.redis.on_call = kill_before_it_passes_on
    await until(lambda: len(world.fleet.gateways) < GATEWAYS, "a turn")
    await asyncio.sleep(2)

    assert not any(status.held_ms or status.newest_entries[0] for status in statuses(world))


@pytest.mark.parametrize("end", [0, -1], ids=["first", "last"])
@simulated
async def test_a_frozen_gateway_stops_every_clock_though_one_of_its_two_lists_is_new(world, end):
    world.use_deployment("ends", partitions=3)
    await world.start(gateways=2, workers=1)
    frozen, awake = world.fleet.gateways
    gateway = world.fleet.gateways[awake]

    frozen.freeze(3)
    await asyncio.sleep(0.1)
    await world.operator.router.call(("DEL", gateway.deployment.partitions[end].key("gateways")))
    await asyncio.sleep(1.5)

    assert all(gateway.clocks.status(each, has_bot=False).held_ms for each in gateway.deployment.partitions)


@simulated
async def test_workers_with_different_games_read_many_partitions_less_often(world, monkeypatch):
    monkeypatch.setattr(leases, "_PLACING_MS_PER_PARTITION", 500)
    await world.start(workers=1)
    await world.start(workers=1, catalog=CATALOG)
    before = len(world.redis.data.journal)

    await asyncio.sleep(3)

    reads = [each for each in world.redis.data.journal[before:] if each.call[1].endswith(b":running")]
    # Two workers and two partitions, once a second.
    assert 8 <= len(reads) <= 16
    assert [len(worker.lease_manager.owned) for worker in world.fleet.workers.values()] == [1, 1]
