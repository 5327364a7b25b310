"""When timers fire, and how outage credit moves them."""

import pytest

from tests.support.bench import ANN, Bench
from tests.support.trial_game import game as trial
from turnkeep import limits
from turnkeep.engine.formats import Entry
from turnkeep.engine.live import TIMER_RETRY_MS
from turnkeep.engine.outages import Outage, OutageLog
from turnkeep.engine.views import PUBLIC
from turnkeep.game.record import Timer
from turnkeep.refusals import Refused
from turnkeep.runtime.mailbox import Envelope


@pytest.fixture
def bench():
    bench = Bench(trial)
    bench.send(ANN, "wind", {"ms": 1000})
    return bench


def test_a_timer_fires_once_and_only_after_its_deadline(bench):
    bench.wait(1000)
    assert bench.view["notes"] == []
    bench.wait(1)
    bench.wait(1)
    assert (bench.view["notes"], bench.record.seq, bench.match.wake_ms) == (["rang"], 3, None)


def test_lateness_is_judged_by_the_time_received(bench):
    due_ms = bench.view["bell_ms"]
    bench.now_ms += 5000
    bench.send(ANN, "note", {"text": "in time"}, received_ms=due_ms)
    bench.send(ANN, "note", {"text": "late"}, received_ms=due_ms + 1)
    assert bench.view["notes"] == ["in time", "rang", "late"]


def test_a_timer_runs_from_its_commit_also_on_another_worker():
    bench = Bench(trial)
    bench.commit_lag_ms = 400
    bench.send(ANN, "wind", {"ms": 1000})
    bench.change_worker()
    bench.wait(1000)
    assert bench.view["notes"] == []
    bench.wait(1)
    assert bench.view["notes"] == ["rang"]
    bench.assert_replays()


def test_commands_that_each_arrive_as_the_last_is_published_do_not_hold_a_timer_back():
    bench = Bench(trial)
    bench.commit_lag_ms = 40
    bench.send(ANN, "wind", {"ms": 1000})
    published_ms = bench.now_ms
    for text in "abc":
        bench.send(ANN, "note", {"text": text})
    assert bench.view["bell_ms"] == published_ms + 1000
    bench.assert_replays()


def test_an_outage_stops_a_timer_and_is_shown(bench):
    bench.wait(300)
    start_ms = bench.now_ms
    bench.outage(60_000)
    bench.wait(0)
    assert bench.view["bell_ms"] == bench.now_ms + 700
    assert bench.frames[-1][PUBLIC]["events"] == [
        {"type": "outage", "start_ms": start_ms, "end_ms": start_ms + 60_000, "reason": "no_worker"}
    ]
    bench.change_worker()
    bench.wait(701)
    assert bench.view["notes"] == ["rang"]
    bench.assert_replays()


def test_a_command_received_in_an_outage_splits_the_credit_and_loses_none(bench):
    start_ms = bench.now_ms
    bench.outage(10_000)
    bench.send(ANN, "note", {"text": "a"}, received_ms=start_ms + 4000)
    assert bench.view["bell_ms"] == start_ms + 5000
    bench.send(ANN, "note", {"text": "b"})
    assert bench.view["bell_ms"] == start_ms + 11_000


def test_credit_keeps_if_seq_valid_and_is_not_lost_to_a_refusal(bench):
    bench.outage(10_000)
    assert bench.refusal(ANN, "misbehave", {"text": "refuse"}) == "changed_my_mind"
    assert bench.send(ANN, "note", {"text": "a"}, if_seq=2) == 3
    assert bench.view["bell_ms"] == bench.now_ms + 1000


def test_an_outage_does_not_revive_a_timer_that_had_run_out(bench):
    bench.now_ms += 1001
    bench.outage(10_000)
    bench.wait(0)
    assert bench.view["notes"] == ["rang"]


def test_outages_that_overlap_count_once():
    outage_log = OutageLog([Outage(50, 300, "no_gateway"), Outage(10, 200, "no_worker"), Outage(400, 500, "no_worker")])
    assert outage_log.owed({"t": Timer(1000, 20)}, 450) == [
        Outage(20, 300, "cluster_down"),
        Outage(400, 450, "no_worker"),
    ]


def test_a_timer_that_fails_is_suspended_and_the_match_goes_on():
    bench = Bench(trial)
    bench.send(ANN, "wind", {"timer": "cracked", "ms": 10})
    bench.wait(11)
    bench.wait(11)
    bench.send(ANN, "note", {"text": "a"})
    assert (bench.view["notes"], len(bench.failures)) == (["a"], 1)
    bench.wait(TIMER_RETRY_MS)
    assert len(bench.failures) == 2


def test_time_parked_is_credited_after_the_outage_that_came_before_it(bench):
    bench.outage(5000)
    bench.now_ms += 9000
    bench.match.credit(Outage(bench.now_ms - 9000, bench.now_ms, "parked"), OutageLog(bench.outages))
    bench.wait(0)
    assert (bench.view["notes"], bench.view["bell_ms"]) == ([], bench.now_ms + 1000)


def test_timers_cannot_grow_a_log_for_ever(monkeypatch):
    monkeypatch.setattr(limits, "UNASKED_CHANGES_PER_MATCH", 2)
    bench = Bench(trial)
    for _ in range(3):
        bench.send(ANN, "wind", {"ms": 0})
        bench.wait(1)
        bench.change_worker()
    assert (bench.view["notes"], len(bench.failures)) == (["rang"] * 2, 1)


def test_credit_is_applied_once_on_request_and_keeps_if_seq_valid(bench):
    seq, due_ms = bench.record.seq, bench.view["bell_ms"]
    bench.outage(400)
    bench.wait(0)
    bench.wait(0)
    assert (bench.record.seq, bench.view["bell_ms"]) == (seq + 1, due_ms + 400)
    bench.change_worker()
    assert bench.refusal(ANN, "note", {"text": "older"}, if_seq=seq - 1) == "stale_seq"
    assert bench.refusal(ANN, "note", {"text": "newer"}, if_seq=seq + 2) == "stale_seq"
    assert bench.send(ANN, "note", {"text": "in turn"}, if_seq=seq) == seq + 2
    assert bench.refusal(ANN, "note", {"text": "again"}, if_seq=seq + 1) == "stale_seq"
    bench.assert_replays()


def test_a_delayed_input_is_backdated_but_not_past_the_one_before(bench):
    set_ms = bench.now_ms
    assert [bench.match.backdated(set_ms + 500, delay_ms) for delay_ms in (200, 900)] == [set_ms + 300, set_ms]


def test_no_command_fires_a_timer_that_a_move_in_a_slow_gateway_could_still_beat(bench):
    due_ms, envelope = bench.view["bell_ms"], Envelope("command", "note", ANN, "Ann")

    def note(text, received_ms, horizon_ms):
        entry = Entry("command", "note", received_ms, due_ms + 300, 0, ANN, None, b'{"text":"%s"}' % text)
        bench.match.command(entry, OutageLog(), envelope, horizon_ms)

    with pytest.raises(Refused, match="A timer is due"):
        note(b"late", due_ms + 100, due_ms - 400)
    note(b"in time", due_ms - 300, due_ms - 400)
    note(b"late", due_ms + 100, due_ms + 1)
    assert bench.view["notes"] == ["in time", "rang", "late"]
