"""A key of the wrong type stops what needs that key, and nothing else."""

import pytest

from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller, play, problem, start_chess


@pytest.fixture(scope="module")
def small(shared_redis, tmp_path_factory):
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("damaged"), partitions=2) as deployment:
        yield deployment.start()
        assert deployment.workers[0].popen.poll() is None


def match_in(deployment, player, partition):
    while deployment.partition_of(match := player.create("trial")) != partition:
        pass
    return match


def pin(player, match):
    return player.attempt(match, "pin", {"text": "any"})


def is_logged(deployment, text):
    lines = [line for process in deployment.gateways + deployment.workers for line in process.log.splitlines()]
    return any("storage fault in" in line and "WRONGTYPE" in line and text in line for line in lines)


@pytest.mark.parametrize(("kind", "script"), [("mailbox", "submit"), ("match", "read_match"), ("log", "commit")])
def test_a_damaged_match_fails_alone(small, kind, script):
    ann, partition = Caller(small.urls[0], "Ann"), small.partitions[0]
    damaged, healthy = match_in(small, ann, partition), match_in(small, ann, partition)
    small.redis.set(small.key(kind, damaged), "overwritten")
    small.redis.zadd(partition.key("timers"), {damaged: 1})
    if kind == "log":
        # Its worker has it in memory, and learns of the damage as it commits.
        pin(ann, damaged)
    assert problem(pin(ann, damaged)) == (500, "internal_error")
    assert pin(ann, healthy).is_success
    assert is_logged(small, f"{script}.lua")


def test_a_ladder_that_cannot_be_written_delays_no_pairing_and_loses_no_result(small):
    log = small.keys.ladder("chess").key("log")
    small.redis.set(log, "overwritten")
    white, black, match = start_chess(small.urls[0], small.urls[0], rated=True)
    play(white, black, match, "f2f3 e7e5 g2g4 d8h4")
    wait_for(lambda: is_logged(small, "read_log.lua"), "the fault")
    white.post("/v1/tickets", json={"game": "chess"})
    ticket = black.post("/v1/tickets", json={"game": "chess"}).json()
    assert black.get(f"/v1/tickets/{ticket['id']}?wait_ms=4000").json()["status"] == "paired"
    small.redis.delete(log)
    wait_for(lambda: small.redis.llen(log) == 1, "the result")


def test_a_damaged_partition_stops_no_other(small):
    ann = Caller(small.urls[0], "Ann")
    match = match_in(small, ann, small.partitions[1])
    small.redis.set(small.partitions[0].key("pulse"), "overwritten")
    wait_for(lambda: is_logged(small, "heartbeat.lua") and is_logged(small, "take.lua"), "the faults")
    assert pin(ann, match).is_success
    assert "the heartbeat" not in small.gateways[0].log
    small.redis.delete(small.partitions[0].key("pulse"))
