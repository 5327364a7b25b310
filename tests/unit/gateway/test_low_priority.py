"""How a gateway's time is shared between moves and a crowd's jobs, on an event loop with a made-up clock."""

import asyncio
from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest

from turnkeep_gateway.matches.crowd import Crowd
from turnkeep_gateway.matches.watch import Watch
from turnkeep_gateway.overload import low_priority
from turnkeep_gateway.overload.low_priority import LONGEST_PAUSE_S, SHORTEST_SLICE_S, LowPriority

PER_SLICE = 4
JOB_S = SHORTEST_SLICE_S / (PER_SLICE - 0.01)


class Loop:
    def __init__(self):
        self.now_s = self.cpu_s = 0
        self.planned, self.commands, self.done = [], [], []
        self.jobs = LowPriority(self.commands)

    def call_later(self, delay_s, callback, *args):
        self.planned.append((self.now_s + delay_s, partial(callback, *args)))

    def call_soon(self, callback, *args):
        self.call_later(0, callback, *args)

    def work(self, seconds):
        self.now_s += seconds
        self.cpu_s += seconds

    def job(self, name):
        self.done.append(name)
        self.work(JOB_S)

    def add(self, kind, count):
        self.jobs.add(kind, *[partial(self.job, kind)] * count)

    def turn(self):
        """Returns how many jobs it ran."""
        before, [(due_s, callback)], self.planned = len(self.done), self.planned, []
        self.now_s = max(self.now_s, due_s)
        callback()
        return len(self.done) - before

    def run_for(self, seconds):
        until_s, count = self.now_s + seconds, 0
        while self.now_s < until_s:
            count += self.turn()
        return count


@pytest.fixture
def loop(monkeypatch):
    loop = Loop()
    clocks = SimpleNamespace(monotonic=lambda: loop.now_s, thread_time=lambda: loop.cpu_s)
    monkeypatch.setattr(low_priority, "time", clocks)
    monkeypatch.setattr(low_priority, "asyncio", SimpleNamespace(get_running_loop=lambda: loop, Event=asyncio.Event))
    return loop


def test_all_kinds_share_one_slice_in_a_turn_and_none_waits_for_the_whole_of_another(loop):
    for kind in ("writes", "deliveries", "handshakes"):
        loop.add(kind, 1000)
    assert [loop.turn() for _ in range(6)] == [PER_SLICE] * 6
    assert Counter(loop.done) == dict.fromkeys(("writes", "deliveries", "handshakes"), 2 * PER_SLICE)


def test_no_job_runs_during_a_move_and_they_go_on_once_it_is_answered(loop):
    loop.add("writes", 10_000)
    for _ in range(5):
        loop.run_for(LONGEST_PAUSE_S)
        loop.commands.append("move")
        assert loop.run_for(LONGEST_PAUSE_S / 2) == 0
        loop.commands.clear()
        assert loop.turn() == PER_SLICE


def test_a_command_that_is_never_answered_leaves_the_jobs_half_of_the_time(loop):
    loop.add("writes", 100_000)
    loop.run_for(0.2)
    loop.commands.append("move")
    assert loop.run_for(LONGEST_PAUSE_S + 0.002) > 0
    assert loop.run_for(0.2) * JOB_S == pytest.approx(0.1, rel=0.05)


def test_a_lone_spectator_does_not_wait_for_moves(loop):
    loop.commands.append("move")
    for _ in range(100):
        loop.now_s += 1
        loop.add("writes", 1)
        assert loop.turn() == 1


@pytest.mark.parametrize("turn_s", [0.001, 0.02, 0.2])
def test_a_crowd_has_a_fifth_of_a_saturated_gateway_however_slowly_its_loop_turns(loop, turn_s):
    crowd = Crowd(loop.jobs)
    crowd.watches = {number: Watch(number, "", 0, None, is_in_sync=True) for number in range(20_000)}
    crowd.queue(loop.job)
    loop.commands.append("move")
    while loop.now_s < 1:
        loop.work(turn_s)
        loop.turn()
    assert 0.19 < len(loop.done) * JOB_S / loop.now_s < 0.25


async def test_a_task_gets_no_turn_during_a_move(loop):
    loop.add("writes", 10_000)
    loop.run_for(LONGEST_PAUSE_S)
    loop.commands.append("move")
    waiting = asyncio.create_task(loop.jobs.turn())
    for _ in range(5):
        await asyncio.sleep(0)
        loop.turn()
    assert not waiting.done()
    loop.commands.clear()
    loop.turn()
    loop.turn()
    await asyncio.sleep(0)
    assert waiting.done()


def test_a_job_that_fails_stops_no_other(loop):
    loop.jobs.add("writes", lambda: 1 / 0)
    loop.add("writes", 2)
    with pytest.raises(ZeroDivisionError):
        loop.turn()
    assert (loop.turn(), loop.planned) == (2, [])
