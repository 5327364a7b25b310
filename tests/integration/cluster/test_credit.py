"""Outage credit shows with no move, to readers and to watchers. The waits are the outages."""

import asyncio
import time

import pytest

from tests.integration.jobs.helpers import GAME_FILE, after_plies, chess_against_bot, start_jobs, until
from tests.support.processes import LocalDeployment, eventually, free_port, wait_for
from tests.support.wire import Caller, play, start_chess
from turnkeep.client import Client
from turnkeep.client.arena import Arena, new_box_key
from turnkeep_lab.local_cluster.proxy import Proxy

OUTAGE_S = 2


def deadline_ms(match):
    return (match["view"] if isinstance(match, dict) else match.view)["clock"]["deadline_ms"]


def started(url, initial_s=300):
    white, black, match = start_chess(url, url, clock={"initial_s": initial_s})
    return white, match, play(white, black, match, "e4 e5")


def outages(deployment, match):
    return [line.split() for line in deployment.redis.lrange(deployment.partition_of(match).key("outages"), 0, -1)]


@pytest.fixture
def small(shared_redis, tmp_path):
    with LocalDeployment(shared_redis, tmp_path, partitions=2) as deployment:
        yield deployment


async def test_after_a_restart_reads_and_watchers_show_the_credit_and_a_dormant_match_is_not_touched(small):
    port = free_port()
    url = small.add_gateway(port=port).url
    small.start(gateways=0)
    (white, watched, before), (reader, dormant, dormant_before), (_, later, later_before) = (
        started(url) for _ in "123"
    )
    async with Client(url, token=white.token) as client:
        watch = await client.watch(watched)
        for process in small.gateways + small.workers:
            process.kill()
        await asyncio.sleep(OUTAGE_S)
        small.add_gateway(port=port)
        await asyncio.to_thread(small.start, gateways=0)

        read = reader.match(dormant)
        assert deadline_ms(read) - deadline_ms(dormant_before) >= OUTAGE_S * 1000
        assert read["seq"] == small.redis.llen(small.key("log", dormant)) - 1 == dormant_before["seq"]
        assert deadline_ms(reader.match(dormant, at=read["seq"])) <= deadline_ms(dormant_before)

        await watch.until(lambda match: deadline_ms(match) - deadline_ms(before) >= OUTAGE_S * 1000, timeout_s=30)
        assert deadline_ms((await client.watch(later)).match) - deadline_ms(later_before) >= OUTAGE_S * 1000
        moved = await watch.command("move", {"move": "Nf3"}, if_seq=before["seq"])
        assert moved.seq > before["seq"] + 1


async def test_a_pause_is_shown_and_holds_the_clock_and_its_end_gives_the_time_back(small):
    (url,) = small.start().urls
    white, match, before = started(url)
    async with Client(url) as client, white.socket() as socket:
        watch = await client.watch(match)
        gone = await socket.ask(op="watch", match=match)
        await asyncio.to_thread(small.operate, "pause")
        await watch.until(lambda seen: seen.paused, timeout_s=30)
        left_ms = deadline_ms(watch.match) - watch.held_ms

        for _ in range(2):
            asked_ms, read, answered_ms = time.time() * 1000, white.match(match), time.time() * 1000
            assert read["paused"]
            assert deadline_ms(read) - answered_ms - 250 < left_ms < deadline_ms(read) - asked_ms + 250
            await asyncio.sleep(1)
        await socket.send(op="unwatch", match=match)
        while_paused = await socket.receive()
        assert (gone["paused"], while_paused["paused"], while_paused["tip"]) == (False, True, gone["tip"])

        await asyncio.to_thread(small.operate, "resume")
        await eventually(lambda: watch.held_ms is None and not watch.match.paused, "the clocks to run")
        assert deadline_ms(watch.match) - deadline_ms(before) >= 2000
        assert not white.match(match)["paused"]
        credit = await socket.ask(op="watch", match=match, after=gone["seq"], tip=gone["tip"])
        assert "outage" in [event["type"] for event in credit["events"]]
        while (message := await socket.receive())["op"] != "snapshot":
            pass
        assert not message["paused"]


async def test_a_gateway_counts_only_while_it_can_reach_its_public_url(small):
    port = free_port()
    async with Proxy(port) as balancer:
        gateway = small.add_gateway("--public-url", f"http://127.0.0.1:{balancer.port}", port=port)
        url = (await asyncio.to_thread(small.start, gateways=0)).urls[0]
        white, match, _ = await asyncio.to_thread(started, url, OUTAGE_S + 2)
        with balancer.cut():
            await asyncio.sleep(OUTAGE_S + 3)
            assert white.match(match)["status"] == "running"
            assert white.get("/readyz").is_success
            assert "No gateway can reach itself" in (await asyncio.to_thread(small.operate, "status")).stdout
        assert "cannot reach itself" in gateway.log
        await eventually(lambda: white.match(match)["view"]["reason"] == "timeout", "the clock to run again")
    assert max(int(end) - int(start) for start, end, _ in outages(small, match)) >= (OUTAGE_S + 2) * 1000


def test_a_gateway_that_cannot_be_reached_stops_no_clock_beside_one_that_can(small):
    small.add_gateway("--public-url", f"http://127.0.0.1:{free_port()}")
    white, match, _ = started(small.start().urls[1], 1)
    wait_for(lambda: white.match(match)["view"]["reason"] == "timeout", "the flag")


def test_a_bot_keeps_its_time_while_no_job_runner_can_serve_it_and_other_clocks_run(shared_redis, tmp_path):
    with LocalDeployment(shared_redis, tmp_path, partitions=2, flags=("--game", GAME_FILE)) as deployment:
        (url,) = deployment.start().urls
        ann = Caller(url, "Ann")
        with start_jobs(deployment, "--engine", "none"):
            match = chess_against_bot(ann, clock={"initial_s": OUTAGE_S + 2})
            ann.send(match, "move", {"move": "e4"})
            after_plies(ann, match, 2)
        waiting = ann.send(match, "move", {"move": "Nf3"})
        human, other, _ = started(url, OUTAGE_S)
        wait_for(lambda: human.match(other)["view"]["reason"] == "timeout", "another match's flag")
        with start_jobs(deployment, "--disable-game", "chess") as unable:
            wait_for(lambda: unable.log.count("This process lacks") >= 3, "its tries")
        assert deadline_ms(ann.match(match)) > time.time() * 1000
        assert ann.match(match)["view"]["moves"] == waiting["view"]["moves"]
        with start_jobs(deployment, "--engine", "none"):
            assert after_plies(ann, match, 4)["view"]["clock"]["black_ms"] > 0
            assert until(ann, match, lambda seen: seen["places"])["view"]["winner"] == "black"


async def test_a_parked_match_shows_a_held_clock_until_it_moves_to_a_worker_with_its_rules(shared_redis, tmp_path):
    with LocalDeployment(shared_redis, tmp_path, partitions=2) as deployment:
        (url,) = deployment.start().urls
        white, match, before = started(url)
        deployment.workers[0].stop()
        for _ in deployment.partitions:
            deployment.add_worker("--disable-game", "chess")
        deployment.wait_until_ready()
        async with Client(url, token=white.token) as client:
            watch = await client.watch(match)
            moving = asyncio.create_task(watch.command("move", {"move": "Nf3"}))
            await eventually(
                lambda: watch.held_ms and deployment.redis.hexists(deployment.key("match", match), "parked_ms"),
                "the hold",
            )
            await eventually(lambda: deadline_ms(white.match(match)) > deadline_ms(before) + 1000, "the credit")
            able = deployment.add_worker()
            await moving
            await eventually(lambda: watch.held_ms is None, "the clock to run")
        assert deployment.owner_of(match) is able
        wait_for(lambda: all(map(deployment.owner_of_partition, deployment.partitions)), "an owner for each")


async def test_the_arenas_bot_plays_on_after_an_outage_longer_than_its_time(small):
    small.add_worker("--set", f"arena.move_window_s={OUTAGE_S + 2}")
    (url,) = small.start(workers=0).urls
    async with Client(url) as client:
        await client.sign_up("Ann")
        arena, (bot,) = Arena(client, new_box_key()), (await client.describe_game("arena"))["bots"]
        rules = await client.rules("arena")
        clan, plan = rules["clans"][0], [rules["basics"][0]] * 3
        with start_jobs(small, "--engine", "none"):
            match = await arena.challenge(clan["name"], clan["starter"], plan, opponent=bot["id"])
            watch = await client.watch(match.id)
            match = await watch.until(lambda seen: seen.view["phase"] == "reveal", timeout_s=30)
        await arena.reveal(match, plan)
        await watch.until(lambda seen: seen.view["phase"] == "play", timeout_s=30)
        await asyncio.sleep(OUTAGE_S + 3)
        with start_jobs(small, "--engine", "none"):
            match = await watch.until(lambda seen: seen.view["phase"] != "play", timeout_s=30)
    assert (match.view["phase"], match.view["round"]) == ("reveal", 2)
