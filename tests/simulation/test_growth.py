"""The partitions grow while matches are played, and processes die or freeze at each step."""

import asyncio
import itertools
import os
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from tests.simulation import server
from tests.simulation.scripted import simulated, until
from tests.simulation.simulation import Scenario, simulate
from tests.simulation.test_mutations import edit_script  # noqa: F401
from tests.simulation.test_shards import Shards
from tests.simulation.test_simulation import wanted_seeds
from turnkeep.admin.growth import listing, moving
from turnkeep.admin.growth.plan import begin_growth, read_obstacle
from turnkeep.admin.transfer.exporter import Exporter
from turnkeep.hosting.replaying import Selection
from turnkeep.matches import reading
from turnkeep.matches.reading import read_from_redis, read_log
from turnkeep.process.failure import Failure
from turnkeep.redis import Unavailable
from turnkeep.redis.durability import ALWAYS_SYNCED
from turnkeep.redis.keys import slot_of
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.layout import read_layout
from turnkeep.runtime.leases import running_matches
from turnkeep.runtime.lockouts import Hold
from turnkeep.runtime.mailbox import Envelope
from turnkeep.runtime.seal import is_sealed
from turnkeep_web.lichess.games import Games

CLOCK_S = 5
SLACK_MS = 500
STEPS = ("stage", "SCAN", "fill", "UNLINK", "set_layout")


@pytest.mark.parametrize("seed", wanted_seeds() if "TURNKEEP_SIMULATION_SEEDS" in os.environ else [3])
def test_the_promises_hold_while_it_grows_in_a_storm(seed):
    outcome = simulate(replace(Scenario.drawn(seed), grows_by=(2, 2) if seed % 3 else (3,)))

    assert not outcome.violations, str(outcome)


async def start_game(world, workers=1):
    world.use_deployment("sim", partitions=1)
    await world.start(gateways=1, workers=workers)
    return await world.start_chess(CLOCK_S, "e4 e5")


def grow(world, partitions=2):
    return world.process.create_task(world.operator.grow(partitions, after_s=0))


def at_the_copy(world, match_id, act):
    """Calls `act(pipe)` once, as the match is about to be written to its new partition. Returns a list of that pipe."""
    pipes = []

    def on_call(when, pipe, _name):
        if when == "before" and not pipes and {b"RESTORE", f"match:{match_id}".encode()} <= {*pipe._arrived[0]}:
            pipes.append(pipe)
            act(pipe)

    world.redis.on_call = on_call
    return pipes


@simulated
async def test_a_move_that_meets_the_seal_is_kept_back_and_not_refused(world):
    white, black = await start_game(world)
    copying, growth = at_the_copy(world, white.match_id, lambda pipe: pipe.delay(0.5)), grow(world)
    await until(lambda: copying, "the copy")

    await white.move("Nf3")

    await growth
    assert len((await black.move("Nc6"))["moves"]) == 4
    assert [message for each in (white, black) for message in each.messages if message["op"] == "refused"] == []
    running = await running_matches(world.operator.router, world.operator.deployment.partitions)
    assert sorted(sum(counts.values()) for counts in running.values()) == [0, 1]


@simulated
async def test_a_running_match_is_counted_once_before_and_after_the_switch(world):
    await start_game(world)
    router, deployment = world.operator.router, world.operator.deployment
    (parent,), held = deployment.partitions, []

    def hold_the_switch(when, pipe, name):
        if (when, name, pipe.client.role) == ("before", "set_layout", "worker") and not held:
            held.append(pipe.delay(0.5))

    async def counted():
        return sum(sum(own.values()) for own in (await running_matches(router, deployment.partitions)).values())

    world.redis.on_call = hold_the_switch
    growth = grow(world)
    await until(lambda: held, "the switch")
    assert not await router.call(("EXISTS", parent.key("actors")))
    assert (await counted(), [*deployment.partitions]) == (1, [parent])
    await growth
    assert await counted() == 1


@simulated
async def test_a_split_that_outlasts_a_clock_costs_its_player_no_time(world):
    white, _ = await start_game(world)
    copying, growth = at_the_copy(world, white.match_id, lambda pipe: (pipe.cut(), pipe.client.kill())), grow(world)
    await until(lambda: copying, "the copy")
    left_ms = white.view["clock"]["deadline_ms"] - world.now_ms

    await asyncio.sleep(2 * CLOCK_S)
    world.fleet.start("worker", world.fleet.gateways[next(iter(world.fleet.gateways))].catalog)
    await growth
    await until(lambda: white.outages, "the credit")

    assert left_ms - SLACK_MS < white.view["clock"]["deadline_ms"] - world.now_ms < left_ms + SLACK_MS
    await until(lambda: white.view["reason"] == "timeout", "the flag, whose timer has moved")


@pytest.mark.parametrize("step", range(10))
@simulated
async def test_another_worker_finishes_whichever_step_the_first_died_after(world, step):
    white, black = await start_game(world, workers=2)
    steps, killed = itertools.count(), []

    def on_call(when, pipe, name):
        if when == "after" and name in STEPS and pipe.client.role == "worker" and next(steps) == step:
            killed.append(name)
            pipe.cut()
            pipe.client.kill()

    world.redis.on_call = on_call
    await grow(world)
    await white.move("Nf3")

    assert killed
    assert len((await black.move("Nc6"))["moves"]) == 4


@pytest.mark.parametrize("is_guarded", [True, False])
@simulated
async def test_a_late_copy_cannot_undo_moves(world, is_guarded, edit_script):  # noqa: F811
    if not is_guarded:
        edit_script(moving._FILL, b"redis.call('HEXISTS', KEYS[1], 'is_open') == 1", b"false")
    white, _ = await start_game(world, workers=2)
    delayed = at_the_copy(world, white.match_id, lambda pipe: pipe.delay(10))
    await grow(world)
    assert delayed
    await white.move("Nf3")

    await asyncio.sleep(10)

    assert (b"/5N2/" in world.stored(white.match_id, "state")) == is_guarded


@simulated
async def test_a_process_that_slept_through_the_growth_is_refused_and_not_told_that_the_match_is_gone(world):
    white, _ = await start_game(world)
    stale, router = world.fleet.deployment_for(world.process), world.operator.router
    await stale.refresh_settings(router)
    await grow(world)

    creation = Envelope("create", "chess", "ann", "Ann", actor_id=white.match_id, params=b"{}")
    ((_, refusal),) = await mailbox.submit(router, {stale.partition_of(white.match_id): [creation]})
    assert is_sealed(refusal)
    with pytest.raises(Unavailable) as raised:
        await read_from_redis(router, stale, [white.match_id])
    assert is_sealed(raised.value)
    with pytest.raises(Unavailable) as raised:
        await Games._in_redis(SimpleNamespace(router=router, deployment=stale), [white.match_id])
    assert is_sealed(raised.value)


@simulated
async def test_a_log_is_read_to_its_end_though_it_moves_between_two_pages(world, monkeypatch):
    monkeypatch.setattr(reading, "LOG_PAGE", 2)
    white, _ = await start_game(world)
    last = white.match["seq"]
    log = read_log(world.operator.router, world.operator.deployment, white.match_id, 0, last)
    first = await anext(log)

    await grow(world)

    assert len([first, *[item async for item in log]]) > last


@pytest.fixture
def on_shards(monkeypatch):
    """The simulated Redis has no CLUSTER command. So its shards have no replicas."""
    monkeypatch.setattr(listing, "slot_table", AsyncMock(return_value=[]))
    monkeypatch.setattr(Deployment, "count_replicas", AsyncMock())


class StagedShards(Shards):
    """The frail master can fail at an exact step."""

    async def move_to_frail(self, *keys):
        self._frail_slots |= set(map(slot_of, keys))
        await asyncio.sleep(1)

    def cut_off(self, only_for=None):
        self._is_cut_off = lambda process: only_for in (None, process)
        for process in filter(self._is_cut_off, list(self._pipes)):
            for pipe in self._pipes.pop(process):
                pipe.cut()

    def crash(self):
        """It is back at once, without the writes of its last second."""
        data = self._world.redis.data
        for executed in data.journal:
            if executed.at_s > self._world.now_ms / 1000 - 1:
                executed.writes[:] = [call for call in executed.writes if slot_of(call[1]) not in self._frail_slots]
        data.roll_back_to(len(data.journal))
        self.cut_off()
        self.restore()


def once_after(world, step, act):
    """Calls `act()` after a worker's first such call. Returns a list that is empty until then."""
    done = []

    def on_call(when, pipe, name):
        if (when, name, pipe.client.role) == ("after", step, "worker") and not done:
            done.append(act())

    world.redis.on_call = on_call
    return done


@pytest.mark.usefixtures("on_shards")
@pytest.mark.parametrize("step", ["SSCAN", "set_layout"])
@simulated
async def test_a_shard_that_syncs_each_second_crashes_and_loses_no_match_that_moves_to_it(world, monkeypatch, step):
    monkeypatch.setattr(server, "ALWAYS_SYNCED", ALWAYS_SYNCED | {b"appendfsync": b"everysec"})
    shards = StagedShards(world)
    await world.start(gateways=1, workers=1)
    white, black = await shards.chess_on_the_steady_master()
    deployment = world.operator.deployment
    await shards.move_to_frail(*(each.key("") for each in deployment.keys.partitions(4, is_grown=True)))
    crashed = once_after(world, step, shards.crash)

    grow(world, 4)
    await until(lambda: deployment.layout.split, "the first split")

    assert crashed
    await white.move("Nf3")
    assert len((await black.move("Nc6"))["moves"]) == 4


@pytest.mark.usefixtures("on_shards")
@simulated
async def test_nothing_is_sealed_while_a_shard_never_syncs(world, monkeypatch):
    monkeypatch.setattr(server, "ALWAYS_SYNCED", ALWAYS_SYNCED | {b"appendfsync": b"no"})
    Shards(world)
    await world.start(workers=1)
    router, deployment = world.operator.router, world.operator.deployment

    grow(world, 4)
    await asyncio.sleep(3)

    assert "appendfsync to everysec" in await read_obstacle(router, deployment.keys)
    assert await listing.stage_of(router, deployment.partitions[0]) == "listed"


@pytest.mark.usefixtures("on_shards")
@simulated
async def test_a_gateway_follows_a_switch_that_it_missed_as_the_settings_were_lost(world):
    shards = StagedShards(world)
    await world.start(gateways=2, workers=1)
    white, black = await shards.chess_on_the_steady_master()
    await shards.move_to_frail(world.operator.deployment.keys.cluster.key("settings"))
    switched = once_after(world, "set_layout", lambda: shards.cut_off(next(iter(world.fleet.gateways))))
    grow(world, 4)
    await until(lambda: switched, "the switch")
    await asyncio.sleep(0.3)
    shards.cut_off()
    await asyncio.sleep(2)

    await white.move("Nf3")

    assert len((await black.move("Nc6"))["moves"]) == 4


@simulated
async def test_a_replay_fails_rather_than_skip_a_match_that_moves(world):
    white, _ = await start_game(world)

    async def replayed():
        selection = Selection({"chess"}, None, lambda _: None, lambda: None)
        return [each.id async for each in selection.from_redis(world.fleet.deployment_for(world.process), None)]

    copying, growth = at_the_copy(world, white.match_id, lambda pipe: pipe.delay(0.5)), grow(world)
    await until(lambda: copying, "the copy")
    with pytest.raises(Failure, match="is growing"):
        await replayed()
    await growth
    assert await replayed() == [white.match_id]


@simulated
async def test_a_first_start_with_too_many_partitions_for_one_master_stores_nothing(world):
    world.use_deployment("sim", partitions=2048)
    router, deployment = world.operator.router, world.operator.deployment

    with pytest.raises(Failure, match="Ask for 1024 partitions or fewer"):
        await deployment.sync_settings(router)

    assert await read_layout(router, deployment.keys) is None


@pytest.mark.usefixtures("on_shards")
@simulated
async def test_a_hold_that_has_moved_is_released_at_once(world):
    white, _ = await Shards(world).start_chess()
    await asyncio.sleep(3)
    holds = world.operator.deployment.partition_of(white.match_id).key("holds")
    copying, growth = at_the_copy(world, white.match_id, lambda pipe: pipe.delay(0.5)), grow(world, 16)
    await until(lambda: copying, "the copy")
    await world.operator.router.call(("ZADD", holds, int(world.now_ms), white.match_id))

    await growth
    await asyncio.sleep(2)

    assert Hold.parse(world.stored(white.match_id, "hold") or "0").end_ms


@simulated
async def test_a_partition_whose_outbox_is_blocked_serves_on_and_is_split_once_that_is_mended(world):
    white, _ = await start_game(world)
    router, deployment = world.operator.router, world.operator.deployment
    outbox = deployment.partitions[0].key("outbox")
    entry = await router.call(("XADD", outbox, "*", "fact", "damaged"))
    growth = grow(world)
    await asyncio.sleep(2)

    await white.move("Nf3")
    assert "outbox of partition 0" in await read_obstacle(router, deployment.keys)
    with pytest.raises(Failure, match="is growing"):
        await anext(Exporter(router, deployment, None).records())
    with pytest.raises(Failure, match="is growing to 2"):
        await begin_growth(router, deployment.keys, 4)

    await router.call(("XDEL", outbox, entry))
    await growth


@simulated
async def test_it_does_not_grow_while_release_0_1_may_be_running(world):
    await world.start(workers=1)
    router, keys = world.operator.router, world.operator.deployment.keys
    await router.call(("HSET", keys.cluster.key("settings"), "format", 1))

    with pytest.raises(Failure, match="Finish the upgrade"):
        await begin_growth(router, keys, 4)
