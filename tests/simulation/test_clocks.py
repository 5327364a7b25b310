"""No player loses time to an outage, and every clock runs on afterwards. Time is simulated."""

import asyncio
import math

import orjson
import pytest
from msgspec.structs import replace

from tests.simulation.game import game as another_game
from tests.simulation.scripted import Connection, simulated, until
from turnkeep import limits
from turnkeep.admin.transfer.exporter import Exporter
from turnkeep.admin.transfer.importer import Importer
from turnkeep.client.retries import backoff_s
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_entry
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime import commit, credit, dispatcher
from turnkeep_workers.actors.match import MatchActor
from turnkeep_workers.loop import RoundLoop

CLOCK_S = 5
OUTAGE_S = 12
# Heartbeats, and so the ends of an outage, are this far apart.
SLACK_MS = 500


def is_unspent(left_ms, used_ms=0):
    return CLOCK_S * 1000 - used_ms - SLACK_MS < left_ms <= CLOCK_S * 1000


async def until_flagged(connection):
    await until(lambda: connection.view["reason"] == "timeout", "the flag")


@simulated
async def test_a_flag_falls_on_time_with_nobody_connected(world):
    await world.start(gateways=1, workers=1)
    white, black = await world.start_chess(CLOCK_S, "e4 e5")
    deadline_ms = black.view["clock"]["deadline_ms"]
    white.close()
    black.close()

    await until(lambda: orjson.loads(world.stored(white.match_id, "record")).get("ended"), "the flag")

    assert deadline_ms < world.now_ms < deadline_ms + SLACK_MS
    view = (await world.read(white.match_id))["view"]
    assert (view["winner"], view["reason"], view["clock"]["white_ms"]) == ("black", "timeout", 0)


@pytest.mark.parametrize("frozen", ["workers", "gateways", "redis"])
@simulated
async def test_a_freeze_longer_than_a_clock_flags_nobody(world, frozen):
    await world.start(gateways=2, workers=2)
    white, _ = await world.start_chess(CLOCK_S, "e4 e5")

    for process in [world.redis.process] if frozen == "redis" else getattr(world.fleet, frozen):
        process.freeze(OUTAGE_S)
    await asyncio.sleep(OUTAGE_S + 1)

    view = await white.move("Nf3")
    assert (view["reason"], view["moves"][-1]) == (None, "g1f3")
    assert is_unspent(view["clock"]["white_ms"], used_ms=1000)


@simulated
async def test_a_clock_is_credited_for_the_time_with_no_worker_and_then_runs_on(world):
    await world.start(gateways=1, workers=2)
    white, _ = await world.start_chess(CLOCK_S, "e4 e5")
    spectator = Connection(world, white.match_id)
    world.stop(list(world.fleet.workers)[:1])
    await world.stop_workers()
    await asyncio.sleep(OUTAGE_S)

    back_ms = world.now_ms
    await world.start(workers=1)

    await until(lambda: spectator.outages, "the credit")
    deadline_ms = spectator.view["clock"]["deadline_ms"]
    assert spectator.outages[-1]["reason"] == "no_worker"
    assert abs(deadline_ms - back_ms - CLOCK_S * 1000) < SLACK_MS
    await until_flagged(spectator)
    assert world.now_ms > deadline_ms


@simulated
async def test_a_match_whose_rules_no_worker_has_is_parked_with_its_clock_stopped(world):
    await world.start(gateways=1, workers=1)
    white, black = await world.start_chess(CLOCK_S, "e4 e5")
    await world.stop_workers()
    await world.start(workers=1, catalog=Catalog([another_game]))

    assert (await white.send("move", move="Nf3"))["code"] == "unavailable"
    assert world.stored(white.match_id, "parked_ms")
    with pytest.raises(Refused) as refused:
        await world.start_chess(CLOCK_S, "")
    assert refused.value.status == 503
    await asyncio.sleep(OUTAGE_S)
    await world.stop_workers()
    await world.start(workers=1)

    assert is_unspent((await white.move("Nf3"))["clock"]["white_ms"], used_ms=1000)
    assert not world.stored(white.match_id, "parked_ms")
    await until_flagged(black)


@simulated
async def test_paused_clocks_flag_nobody_take_moves_and_then_run_on(world):
    await world.start(gateways=1, workers=1)
    white, black = await world.start_chess(CLOCK_S, "")
    await world.operator.set_clocks("pause")
    await white.move("e4")
    await black.move("e5")
    await asyncio.sleep(OUTAGE_S)

    assert (await white.move("Nf3"))["clock"]["white_ms"] > CLOCK_S * 1000 - 100
    assert white.outages[-1]["reason"] == "paused"
    await world.operator.set_clocks("resume")
    resumed_ms = world.now_ms
    await until_flagged(black)
    assert abs(world.now_ms - resumed_ms - CLOCK_S * 1000) < SLACK_MS


@simulated
async def test_a_client_that_resumes_is_told_that_a_pause_was_taken_back_by_a_fail_over(world):
    await world.start(gateways=1, workers=1)
    white, _ = await world.start_chess(CLOCK_S, "")
    before_pause = len(world.redis.data.journal)
    await world.operator.set_clocks("pause")
    await until(lambda: white.match["paused"], "the pause")
    white.close()
    world.redis.restart(0, is_silent=False)
    world.redis.data.roll_back_to(before_pause)
    await asyncio.sleep(2)

    white.connect(after=white.match["seq"], tip=white.match["tip"], paused=True)

    await until(lambda: not white.match["paused"], "the end of the pause")


@simulated
async def test_while_there_is_no_replica_nothing_is_served_and_no_clock_runs(world):
    await world.start(gateways=1, workers=1)
    white, _ = await world.start_chess(CLOCK_S, "e4 e5")
    now_s = world.process.time()
    world.redis.replica_absences.append((now_s, now_s + OUTAGE_S))

    with pytest.raises(Refused) as refused:
        await world.read(white.match_id)
    assert refused.value.code == "unavailable"
    await asyncio.sleep(now_s + OUTAGE_S + 0.5 - world.process.time())

    assert is_unspent((await white.move("Nf3"))["clock"]["white_ms"], used_ms=1500)
    assert any("0 replicas have the data" in str(line) for line in world.logs)


@simulated
async def test_a_player_who_backs_off_after_a_run_of_refusals_is_not_charged_for_the_wait(world, monkeypatch):
    await world.start(gateways=1, workers=1)
    white, _ = await world.start_chess(CLOCK_S, "e4 e5")
    with monkeypatch.context() as overloaded:
        overloaded.setattr(limits, "UNANSWERED_PER_GATEWAY", 0)
        for _ in range(10):
            await asyncio.sleep(0.1)
            assert (await white.send("move", move="Nf3"))["code"] == "unavailable"

    await asyncio.sleep(max(backoff_s(failures=10) for _ in range(1000)))

    assert (await white.move("Nf3"))["clock"]["white_ms"] > CLOCK_S * 1000 - 150


@simulated
async def test_no_clock_runs_while_the_workers_are_far_behind(world, monkeypatch):
    await world.start(gateways=1, workers=1)
    white, _ = await world.start_chess(CLOCK_S, "e4 e5")
    monkeypatch.setattr(dispatcher, "_BACKLOG_COMMANDS", 1)
    with monkeypatch.context() as overloaded:
        overloaded.setattr(MatchActor, "load", lambda *_: False)
        for _ in range(2):
            assert (await white.send("offer_draw"))["code"] == "unavailable"

    assert (await white.move("Nf3"))["reason"] is None


def restarts(connection):
    """Its outage frames, and the messages that restart its clocks, in order."""
    return [
        message["op"]
        for message in connection.messages
        if message.get("held_ms", 0) is None or any(event["type"] == "outage" for event in message.get("events", ()))
    ]


@pytest.mark.parametrize("partitions", [1, 4])
@simulated
async def test_credit_for_many_matches_delays_no_move_and_causes_no_further_outage(world, monkeypatch, partitions):
    world.use_deployment("busy", partitions)
    await world.start(gateways=1, workers=1)
    whites = [(await world.start_chess(900 - 10 * number, "e4 e5"))[0] for number in range(40)]
    run_actors = RoundLoop._run_actors

    async def slowly(rounds, work, _until_s):
        await asyncio.sleep(0.08 * len(work.taken.mailboxes))
        await run_actors(rounds, work, math.inf)

    monkeypatch.setattr(commit, "DEFERRED_PER_ROUND", 2)
    monkeypatch.setattr(RoundLoop, "_run_actors", slowly)
    next(iter(world.fleet.workers)).freeze(1.5)
    await until(lambda: whites[-1].outages, "the credit of the shortest clock")
    assert sum(bool(white.outages) for white in whites) < len(whites) / 2

    sent_ms = world.now_ms
    await whites[0].move("Nf3")
    assert world.now_ms - sent_ms < 1000
    await asyncio.sleep(OUTAGE_S)
    assert [[outage["reason"] for outage in white.outages] for white in whites] == [["no_worker"]] * len(whites)
    assert [restarts(white) for white in whites] == [["frame", "clocks"]] * len(whites)


@simulated
async def test_a_partition_that_takes_no_request_for_credit_keeps_no_other_clock_stopped(world, monkeypatch):
    await world.start(gateways=1, workers=1)
    whites = [(await world.start_chess(600, "e4 e5"))[0] for _ in range(6)]
    deployment, request, asked = world.operator.deployment, credit.request, []
    failing, working = ([w for w in whites if deployment.partition_of(w.match_id) is p] for p in deployment.partitions)

    async def fail_for_the_first(router, partition, *arguments, **options):
        asked.append(partition.number)
        if partition.number == 0:
            raise Unavailable("a test")
        await request(router, partition, *arguments, **options)

    with monkeypatch.context() as broken:
        broken.setattr(credit, "request", fail_for_the_first)
        next(iter(world.fleet.workers)).freeze(1.5)
        await asyncio.sleep(4)
        assert (restarts(failing[0]), restarts(working[0]), asked.count(1)) == ([], ["frame", "clocks"], 1)
    await until(lambda: restarts(failing[0]) == ["frame", "clocks"], "the other partition's credit")


@simulated
async def test_a_restored_backup_has_its_clocks_as_they_were(world):
    await world.start(gateways=1, workers=1)
    white, _ = await world.start_chess(CLOCK_S, "e4 e5")
    backup = len(world.redis.data.journal)
    await asyncio.sleep(2)
    await white.move("d4")
    white.close()

    world.redis.restart(OUTAGE_S, is_silent=False)
    world.redis.data.roll_back_to(backup)
    await asyncio.sleep(OUTAGE_S + 1)

    white.connect()
    await until(lambda: len(white.view["moves"]) == 2, "the restored match")
    view = await white.move("Nf3")
    assert view["moves"] == ["e2e4", "e7e5", "g1f3"]
    assert is_unspent(view["clock"]["white_ms"], used_ms=1000)


@simulated
async def test_an_import_credits_the_outages_before_the_export_and_the_time_since(world):
    await world.start(gateways=1, workers=1)
    white, black = await world.start_chess(CLOCK_S, "e4 e5")
    # With no watcher, the match is not credited before it is exported.
    white.close()
    black.close()
    await world.stop_workers()
    await asyncio.sleep(OUTAGE_S)
    no_worker_ms = world.now_ms
    await world.start(workers=1)
    await world.stop_workers()
    world.stop(world.fleet.gateways)
    stopped_ms = world.now_ms
    await asyncio.sleep(OUTAGE_S)

    router = RedisRouter(world.operator.deployment.topology, "transfer")
    header, *records = [record async for record in Exporter(router, world.operator.deployment, None).records()]
    world.use_deployment("moved", partitions=3)
    header = replace(header, partitions=3)
    await Importer(router, world.operator.deployment.keys, header, None).run([header, *records])
    await asyncio.sleep(OUTAGE_S)
    await world.start(gateways=1, workers=1)

    white.connect()
    assert is_unspent((await white.move("Nf3"))["clock"]["white_ms"], used_ms=1500)
    log = world.operator.deployment.partition_of(white.match_id).key(f"log:{white.match_id}")
    entries = map(decode_entry, world.redis.data.peek("LRANGE", log, b"1", b"-1"))
    credited = [outage for entry in entries for outage in entry.outages]
    assert any(outage.start_ms < no_worker_ms < outage.end_ms < stopped_ms for outage in credited)
