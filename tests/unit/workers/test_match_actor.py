"""How a match actor parks itself and resumes."""

from types import SimpleNamespace

import pytest

from examples.tictactoe import game as tictactoe
from tests.support.bench import ANN, Bench
from tests.support.trial_game import game as trial
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.live import LiveMatch
from turnkeep.engine.outages import OutageLog
from turnkeep.matches.reading import WholeMatch
from turnkeep.redis import Keys
from turnkeep.runtime.commit import Batch, Mailbox, Taken
from turnkeep.runtime.heartbeats import KnownOutageLog
from turnkeep.runtime.leases import Lease
from turnkeep.runtime.mailbox import Envelope, decode_envelope
from turnkeep_workers.actors.match import MatchActor


def test_the_command_that_parks_a_match_is_answered(monkeypatch):
    bench = Bench(tictactoe)
    actor = MatchActor(bench.match.id, Catalog([tictactoe]), bench)
    actor.match, actor.tip = bench.match, "tip"
    monkeypatch.setattr(type(bench.match), "command", lambda *_: 1 / 0)
    envelope = Envelope(
        "command", "abort", ANN, "Ann", reply_to="gateway", reply_number=7, params=b"{}", stream_id=b"1-0"
    )
    mailbox = Mailbox(actor.id, "tip", [envelope])
    batch = Batch(Lease.for_worker(Keys("any").partitions(1)[0], "worker"), False)
    actor.handle(mailbox, Taken(bench.now_ms, KnownOutageLog(), OutageLog(), False, [mailbox]), batch, 0)
    assert [(ticket, refusal.code) for ticket, refusal in batch.answers["gateway"]] == [(7, "unavailable")]


def loaded(bench, catalog, tick_ms, parked_ms=None):
    """An actor that has been given the bench's match and one tick, in a partition that has been owned for an hour."""
    actor = MatchActor(bench.match.id, catalog, bench)
    actor.fetched = WholeMatch("tip", bench.record.changed_ms, parked_ms, *bench._stored(), bench.log)
    mailbox = Mailbox(actor.id, "tip", [decode_envelope(actor.id, b"%d-0" % tick_ms, b"tick 0", b"")])
    taken = Taken(bench.now_ms, KnownOutageLog(), OutageLog(), False, [mailbox])
    actor.load(mailbox, taken, bench.now_ms - 3_600_000)
    return actor, mailbox, taken


@pytest.mark.parametrize("failing", ["remember", "tick"])
def test_a_temporary_error_credits_only_the_time_since_it_happened(monkeypatch, failing):
    bench = Bench(trial)
    bench.send(ANN, "wind", {"ms": 60_000})
    due_ms, writes = bench.view["bell_ms"], []
    bench.now_ms += 40_000
    with monkeypatch.context() as patch:
        patch.setattr(LiveMatch, failing, lambda *_: 1 / 0)
        actor, mailbox, taken = loaded(bench, Catalog([trial]), bench.now_ms)
        actor.handle(mailbox, taken, SimpleNamespace(add=lambda *added: writes.append(added[-1])), 0)
    assert writes[0].wake_ms == bench.now_ms + 1000

    bench.now_ms += 1000
    actor, _, _ = loaded(bench, Catalog([trial]), bench.now_ms, parked_ms=writes[0].parked_ms)
    assert actor.match.record.timers["bell"].due_ms == due_ms + 1000


@pytest.mark.parametrize("has_timer", [True, False])
def test_a_held_match_is_cached_only_if_the_end_of_the_hold_would_change_its_tip(has_timer):
    bench = Bench(trial)
    if has_timer:
        bench.send(ANN, "wind", {"ms": 60_000})
    start_ms, tips = bench.now_ms, []
    actor, _, taken = loaded(bench, Catalog([trial]), start_ms)
    for at_ms, signal in ((1000, b"hold %d" % start_ms), (2000, b"hold %d %d" % (start_ms, start_ms + 2000))):
        is_cached, now_ms = actor.is_cacheable, start_ms + at_ms
        mailbox = Mailbox(actor.id, actor.tip, [decode_envelope(actor.id, b"%d-0" % now_ms, signal, b"")])
        actor.handle(mailbox, taken._replace(now_ms=now_ms), SimpleNamespace(add=lambda *_: None), 0)
        actor.committed(now_ms)
        tips.append(actor.tip)

    assert is_cached == (tips[0] != tips[1]) == has_timer
    assert actor.is_cacheable
