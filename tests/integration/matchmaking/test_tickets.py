"""Matchmaking tickets through real gateways and workers."""

import asyncio
import itertools
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.processes import ROOT, eventually, wait_for
from tests.support.wire import Caller, problem
from turnkeep.client import Client
from turnkeep.client.arena import Arena, new_box_key

MINUTES = itertools.count(100)


@pytest.fixture
def options():
    """A pool of the test's own."""
    return {"clock": {"initial_s": 60 * next(MINUTES)}}


def enter(player, options, game="chess", key=None, **more):
    headers = {"Idempotency-Key": key} if key else {}
    return player.post("/v1/tickets", json={"game": game, "options": options, **more}, headers=headers)


def outcome(player, ticket):
    def settled():
        answer = player.get(f"/v1/tickets/{ticket.json()['id']}", params={"wait_ms": 1000}).json()
        return answer["status"] not in ("waiting", 503) and answer

    return wait_for(settled, "the ticket's outcome")


def test_tickets_with_equivalent_options_are_paired_once_and_notified(cluster, options):
    ann, bob, eve = (Caller(url, "Player") for url in [*cluster.urls, cluster.urls[0]])
    other = enter(eve, options | {"rated": True})
    first = enter(ann, options, key="1")
    equivalent = {"variant": "standard", "clock": {"initial_s": float(options["clock"]["initial_s"])}}
    match = outcome(bob, enter(bob, equivalent))["match"]
    assert outcome(ann, first)["match"] == enter(ann, options, key="1").json()["match"] == match
    assert {seat["id"] for seat in ann.match(match)["seats"]} == {ann.id, bob.id}
    assert wait_for(lambda: ann.get("/v1/notices").json()["items"], "a notice")[0]["kind"] == "started"
    assert ann.listed(f"/v1/players/{ann.id}/matches") == [match]
    assert problem(enter(ann, {}, key="1")) == (409, "id_reused")
    assert problem(bob.get(f"/v1/tickets/{first.json()['id']}")) == (404, "unknown_ticket")
    assert ann.delete(f"/v1/tickets/{first.json()['id']}").json()["status"] == "paired"
    assert eve.delete(f"/v1/tickets/{other.json()['id']}").json()["status"] == "cancelled"


def test_a_new_ticket_replaces_the_last_so_nobody_meets_themselves_or_is_paired_in_two_pools(cluster, options):
    ann, bob = (Caller(url, "Player") for url in cluster.urls)
    tickets = [enter(ann, wanted) for wanted in (options, options, options | {"rated": True})]
    assert [outcome(ann, ticket)["status"] for ticket in tickets[:2]] == ["cancelled"] * 2
    unpaired = enter(bob, options).json()["id"]
    assert bob.get(f"/v1/tickets/{unpaired}", params={"wait_ms": 200}).json()["status"] == "waiting"
    assert outcome(bob, enter(bob, options | {"rated": True}))["match"] == outcome(ann, tickets[2])["match"]


def test_far_ratings_are_paired_as_the_window_widens_with_no_new_ticket(cluster, options):
    ann, bob = (Caller(url, "Player") for url in cluster.urls)
    with cluster.planted_ratings("chess", {bob.id: 1065}):
        first, second = enter(ann, options), enter(bob, options)
    match = outcome(ann, first)["match"]
    assert outcome(bob, second)["match"] == match
    created_ms = int(cluster.redis.hget(cluster.key("match", match), "committed_ms"))
    assert created_ms - first.json()["issued_ms"] >= 1500


def test_a_ticket_whose_owner_has_gone_expires_and_is_not_paired(cluster, options):
    ann, bob = (Caller(url, "Player") for url in cluster.urls)
    ticket = enter(ann, options).json()["id"]
    record = cluster.keys.player(ann.id).key(f"ticket:{ticket}")
    pool = cluster.redis.hget(record, "pool")
    assert cluster.redis.zadd(cluster.partition_of(pool).key("presence"), {f"{pool} {ann.id}": 1}, xx=True, ch=True)
    wait_for(lambda: cluster.redis.hget(record, "status") == "expired", "the expiry")
    unpaired = enter(bob, options).json()["id"]
    assert bob.delete(f"/v1/tickets/{unpaired}").json()["status"] == "cancelled"


@pytest.mark.parametrize(
    ("request_", "refusal"),
    [
        ({"game": "go", "options": {}}, (404, "unknown_game")),
        ({"options": {"clock": "fast"}}, (422, "invalid_options")),
        ({"options": {"opponent": "a" * 16}}, (422, "invalid_options")),
        ({"options": {"fen": "8/8/8/8/8/8/8/8 w - - 0 1"}}, (422, "invalid_options")),
        ({"options": {"fen": "x" * 5000}}, (413, "too_large")),
        ({"options": {}, "min_rating": 2, "max_rating": 1}, (422, "invalid_request")),
        ({"game": "trial", "options": {"seats": 99}}, (409, "rules_failed")),
    ],
)
def test_what_could_not_become_a_match_is_refused_at_once(cluster, request_, refusal):
    assert problem(enter(Caller(cluster.urls[0], "Ann"), **request_)) == refusal


async def test_the_client_finds_groups_of_three_and_cancels_its_ticket_when_it_times_out(cluster):
    clients = [Client(cluster.urls) for _ in range(7)]
    for client in clients:
        await client.sign_up("Player")
    with pytest.raises(TimeoutError):
        await clients[0].find_match("trial", {"seats": 3}, timeout_s=0.1)
    matches = await asyncio.gather(*(client.find_match("trial", {"seats": 3}) for client in clients[1:]))
    assert list(Counter(match.id for match in matches).values()) == [3, 3]
    for client in clients:
        await client.close()


async def test_the_arena_pairs_players_whose_cards_differ(cluster):
    async with Client(cluster.urls) as ann, Client(cluster.urls) as bob:
        rules, finding = await ann.rules("arena"), []
        for client, clan in zip((ann, bob), rules["clans"], strict=False):
            await client.sign_up("Player")
            finding.append(
                Arena(client, new_box_key()).find_match(clan["name"], clan["starter"], rules["basics"][:1] * 3)
            )
        first, second = await asyncio.gather(*finding)
        view = (await ann.get_match(first.id)).view
    assert (first.id, view["phase"]) == (second.id, "reveal")
    assert set(view["clans"]) == {clan["name"] for clan in rules["clans"][:2]}


async def test_a_ticket_survives_every_process_and_a_rewritten_journal(deployment, options):
    (url,) = deployment.start().urls
    ann, eve = Caller(url, "Ann"), Caller(url, "Eve")
    ticket = enter(ann, options, min_rating=0, max_rating=999)
    pool = deployment.redis.hget(deployment.keys.player(ann.id).key(f"ticket:{ticket.json()['id']}"), "pool")
    for _ in range(45):
        last = enter(eve, options)
    eve.delete(f"/v1/tickets/{last.json()['id']}")
    assert deployment.redis.llen(deployment.key("log", pool)) < 45
    for process in deployment.gateways + deployment.workers:
        process.kill()
    (url,) = deployment.start().urls
    bob, token = Caller(url, "Bob"), ann.token
    ann = Caller(url, token=token)
    with deployment.planted_ratings("chess", {bob.id: 999}):
        second = enter(bob, options)
    assert outcome(ann, ticket)["match"] == outcome(bob, second)["match"] is not None
    await eventually(lambda: ann.get("/v1/notices").json()["items"], "the notice")
    assert "Replayed 1 matches" in deployment.operate("verify").stdout


@pytest.mark.parametrize("envelope", ['{"format":2,"kind":"enter"}', "{}", "no JSON"])
def test_an_envelope_that_a_pool_cannot_read_crashes_no_worker_and_loses_no_ticket(deployment, options, envelope):
    (url,) = deployment.start().urls
    ann, bob = Caller(url, "Ann"), Caller(url, "Bob")
    ticket = enter(ann, options)
    pool = deployment.redis.hget(deployment.keys.player(ann.id).key(f"ticket:{ticket.json()['id']}"), "pool")
    deployment.redis.xadd(deployment.key("mailbox", pool), {"mail": envelope, "params": "{}"})
    assert outcome(bob, enter(bob, options))["match"] == outcome(ann, ticket)["match"] is not None
    assert "envelope cannot be read" in deployment.workers[0].log


def test_tickets_are_paired_once_while_workers_are_killed(shared_redis, tmp_path):
    command = [sys.executable, "-m", "benchmarks", "pairing", "--scale", "0.03", "--out", tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, "tickets doubled" in result.stdout) == (0, True), result.stdout + result.stderr
