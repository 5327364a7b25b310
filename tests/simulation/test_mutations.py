"""Takes one safeguard at a time out of the product, to show that the simulation would notice."""

import hashlib
from dataclasses import replace

import pytest

from tests.simulation import party_client
from tests.simulation.simulation import Scenario, simulate
from turnkeep.engine.live import LiveMatch
from turnkeep.engine.outages import OutageLog
from turnkeep.matches.projections import PROJECT
from turnkeep.matchmaking import grouping
from turnkeep.matchmaking.tickets import HOLD_TICKET
from turnkeep.parties.rules import PartyRules
from turnkeep.parties.store import POINT
from turnkeep.redis import scripts
from turnkeep.redis.durability import Barrier
from turnkeep.runtime.commit import COMMIT, PUBLISH
from turnkeep.runtime.heartbeats import REPORT_GATEWAY
from turnkeep_gateway.matches.feed import Feed
from turnkeep_gateway.matches.watch import Watch

_MOST_SEEDS = 30


@pytest.fixture
def edit_script(monkeypatch):
    def edit(script, old, new):
        name, source = scripts.NAME_BY_SHA[script._sha], scripts.SOURCE_BY_SHA[script._sha]
        assert source.count(old) == 1
        source = source.replace(old, new)
        monkeypatch.setattr(script, "_sha", hashlib.sha1(source, usedforsecurity=False).hexdigest().encode())
        monkeypatch.setitem(scripts.SOURCE_BY_SHA, script._sha, source)
        monkeypatch.setitem(scripts.NAME_BY_SHA, script._sha, name)

    return edit


def is_noticed(kind, durability, *faults, at=(), every_s=0.5):
    """Only the faults that the safeguard is there for are used, so that few seeds are needed."""
    focus = {"durability": durability, "faults": faults, "targets": at, "storm_s": 4, "fault_every_s": every_s}
    small = {"workers": 2, "gateways": 1, "partitions": 1, "matches": 3, "party_players": 0}
    scenarios = (replace(Scenario.drawn(seed), **focus, **small) for seed in range(_MOST_SEEDS))
    return any(kind in dict(simulate(scenario).violations) for scenario in scenarios)


def test_a_commit_that_checks_neither_lease_nor_tip_corrupts_a_log(edit_script):
    edit_script(COMMIT, b"return { 'fenced' }", b"")
    edit_script(COMMIT, b"return { 'stale' }", b"")

    assert is_noticed("doubled", "commit", "late_call", at=("commit",))


def test_without_deduplication_a_command_counts_twice(monkeypatch):
    monkeypatch.setattr(LiveMatch, "remember", lambda *_, **__: None)

    assert is_noticed("doubled", "commit", "reset")


def test_without_the_barrier_a_fail_over_loses_what_was_seen(monkeypatch):
    monkeypatch.setattr(Barrier, "calls", lambda _: [])

    assert is_noticed("lost", "replica", "fail_over")


def test_without_outage_credit_a_player_loses_on_time(monkeypatch):
    monkeypatch.setattr(OutageLog, "owed", lambda *_: ())

    assert is_noticed("flagged", "commit", "restart_redis", "pause")


def test_without_cursors_a_result_is_fed_twice(edit_script):
    edit_script(PROJECT, b"redis.call('HGET', KEYS[1], ARGV[1]) or '0-0'", b"'0-0'")

    assert is_noticed("miscounted", "commit", "reset", at=("project", "outbox_ack"))


def test_a_rollback_must_be_reported(monkeypatch):
    monkeypatch.setattr(Watch, "is_lost", lambda *_: False)

    assert is_noticed("unreported", "commit", "fail_over", at=("project",), every_s=1.5)


def test_a_gateway_that_trusts_its_subscription_leaves_a_gap(monkeypatch):
    def forward_anything(feed, update, watch):
        watch.seq, watch.tip = update.seq, update.tip
        watch.watcher.send_frame(feed.match_id, update.seq, update.private.get(watch.viewer, update.public))

    monkeypatch.setattr(Feed, "forward", forward_anything)
    monkeypatch.setattr(Feed, "resync", lambda *_: None)

    assert is_noticed("gap", "commit", "drop_subscriptions", at=("take", "commit"))


def is_noticed_in_parties(kind, players=7):
    storm = {"faults": ("reset", "crash"), "targets": ("point", "commit"), "storm_s": 3, "party_players": players}
    scenarios = (
        Scenario(seed, "replica", gateways=2, partitions=2, latency_s=0.008, **storm) for seed in range(_MOST_SEEDS)
    )
    return any(kind in dict(simulate(scenario).violations) for scenario in scenarios)


def test_if_overlapping_joins_ignore_each_other_a_player_is_in_two_parties(edit_script):
    edit_script(POINT, b"(redis.call('GET', KEYS[1]) or '') ~= ARGV[1]", b"false")

    assert is_noticed_in_parties("two parties")


def test_without_a_successor_a_party_has_no_leader(monkeypatch):
    monkeypatch.setattr(PartyRules, "_successor", lambda _: None)
    monkeypatch.setattr(party_client, "_ACTIONS", ["create", "join", "join", "leave"])
    monkeypatch.setattr(party_client, "_STEADY_PLAYERS", 0)

    assert is_noticed_in_parties("leader")


def test_a_party_that_forgets_requests_carries_them_out_twice(monkeypatch):
    monkeypatch.setattr("turnkeep_workers.actors.party.derived_id", lambda *_: None)

    assert is_noticed_in_parties("doubled")


def test_seats_that_are_dealt_in_order_split_a_party(monkeypatch):
    def deal(_table, entrants, _places, _chance):
        return [player for entrant in entrants for player in entrant.players]

    monkeypatch.setattr(grouping, "seat", deal)

    assert is_noticed_in_parties("split")


def test_a_member_who_may_wait_on_two_tickets_is_seated_twice(edit_script, monkeypatch):
    edit_script(HOLD_TICKET, b"if other then", b"if false then")
    monkeypatch.setattr(party_client, "_MEMBER_QUEUES_ALONE", 0.5)
    monkeypatch.setattr(party_client, "_STEADY_PLAYERS", 8)

    assert is_noticed_in_parties("seated twice", players=10)


_STALLING = {"matches": 4, "moves": 4, "stalled_share": 1, "storm_s": 4, "fault_every_s": 0.3}
WAITS = {
    "the replica": (
        {"durability": "replica", "faults": ("slow_replica",), "targets": ("commit",)},
        (PUBLISH, b"return { 'ok', partition.now }", b"return { 'ok', 1 }"),
    ),
    "one gateway of two": (
        {"durability": "commit", "faults": ("freeze",), "targets": ("submit",), "gateways": 2},
        (REPORT_GATEWAY, b"= served_by_all_ms(),", b"= partition.now,"),
    ),
}


def violations(settings):
    outcomes = (simulate(Scenario(seed, **_STALLING, **settings)) for seed in range(3))
    return {kind for outcome in outcomes for kind, _ in outcome.violations}


@pytest.mark.parametrize(("settings", "mutation"), WAITS.values(), ids=WAITS)
def test_no_player_pays_for_a_wait_for(settings, mutation, edit_script):
    assert violations(settings) == set()
    edit_script(*mutation)
    assert violations(settings) == {"flagged"}
