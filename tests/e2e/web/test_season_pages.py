"""Seasons on a running cluster: the studio's calls, the webhook, the client, the pages, erasure, export and import."""

import json

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import PHONE, at, open_flow
from tests.integration.cluster.ratings_support import TABLE_GAME, finish, newcomers, ratings_of
from tests.integration.upgrades import webhooks
from tests.support.keys import undocumented
from tests.support.processes import LocalDeployment, Service, wait_for
from tests.support.wire import Caller, studio_at
from turnkeep.client import SyncClient

SERVER = "/v1/server/ladders/table"


@pytest.fixture(scope="module")
def site(shared_redis, tmp_path_factory):
    """The tests share it, and run in their order."""
    folder = tmp_path_factory.mktemp("seasons")
    with LocalDeployment(shared_redis, folder, 2, TABLE_GAME) as site, webhooks.receiver() as (hook, events):
        url = site.start().urls[0]
        with Service(["jobs", *site.place, *webhooks.flags(hook)], folder / "jobs.log"):
            site.studio, site.events, site.players = studio_at(url), events, newcomers(url, ("Ann", "Bob", "Cat"))
            wait_for(lambda: site.redis.exists(site.keys.jobs.key("receivers")), "the receiver")
            yield site


def ends_of(site):
    ends = [event["data"] for event in list(site.events.values()) if event["type"] == "season.ended"]
    return sorted(ends, key=lambda end: end["season"])


def test_a_call_ends_a_season_with_the_match_that_has_just_finished(site):
    (ann, bob, _), studio = site.players, site.studio
    studio.http.put(f"/v1/server/players/{ann.id}/external-id", json={"external_id": "ann-1"}).raise_for_status()
    finish([ann, bob], partners=False)
    for _ in range(2):
        answer = studio.post(f"{SERVER}/seasons", json={"carry_percent": 50}, headers={"Idempotency-Key": "spring"})
        assert (answer.status_code, answer.json()["season"]) == (201, 2)
    with SyncClient(ann.url, token=ann.token) as client:
        assert [(row["name"], row["rating"]) for row in client.ladder("table", season=1)] == [
            ("Ann", 1016),
            ("Bob", 984),
        ]
        assert client.ladder("table") == client.ratings(ann.id) == []
        standings = [client.standing("table", ann.id, season=season) for season in (1, None)]
        assert [(own["rank"], own["rating"]) for own in standings] == [(1, 1016), (0, 1008)]
        assert [(own["season"], own["rank"]) for own in client.past_ratings(bob.id)] == [(1, 2)]
        current, past = client.seasons("table")
        assert current["started_ms"] == past["ended_ms"] == answer.json()["started_ms"]
    assert [item["external_id"] for item in studio.get(f"{SERVER}?season=1").json()["items"]] == ["ann-1", None]
    (exported,) = ann.get("/v1/account/export").json()["ratings"]
    assert (exported["rating"], exported["past_seasons"][0]["rating"], len(exported["history"])) == (1008, 1016, 1)
    (end,) = wait_for(lambda: ends_of(site), "the webhook")
    assert (end["ladder"], end["season"], end["size"], end["at_ms"]) == ("table", 1, 2, past["ended_ms"])
    assert end["leaders"][0] == {"rank": 1, "player": ann.id, "rating": 1016, "external_id": "ann-1"}


@pytest.mark.parametrize(
    ("method", "path", "body", "code"),
    [
        ("post", "/v1/server/ladders/nothing/seasons", {}, "unknown_ladder"),
        ("post", f"{SERVER}/seasons", {"carry_percent": 0.5}, "invalid_request"),
        ("post", f"{SERVER}/seasons", {}, "invalid_request"),
        ("post", f"{SERVER}/seasons", {"season": 3}, "unknown_season"),
        ("put", f"{SERVER}/schedule", {"ends_ms": 1_830_297_600}, "invalid_request"),
        ("put", f"{SERVER}/schedule", {"ends_ms": 10**30}, "invalid_request"),
    ],
)
def test_impossible_terms_are_refused(site, method, path, body, code):
    assert getattr(site.studio.http, method)(path, json=body).json()["code"] == code


def test_a_schedule_ends_a_season_and_moves_on(site):
    (ann, _, cat), studio = site.players, site.studio
    finish([cat, ann], partners=False)

    def schedule():
        seconds, micros = site.redis.time()
        terms = {"ends_ms": seconds * 1000 + micros // 1000 + 500, "every_days": 30, "carry_percent": 100}
        return studio.http.put(f"{SERVER}/schedule", json=terms).json().get("ends_ms")

    ends_ms = wait_for(schedule, "a schedule that arrives in time")
    (end,) = wait_for(lambda: ends_of(site)[1:], "the webhook")
    assert (end["season"], end["carry_percent"], end["leaders"][0]["player"]) == (2, 100, cat.id)
    assert end["at_ms"] >= ends_ms
    assert studio.get(f"{SERVER}/schedule").json()["ends_ms"] == ends_ms + 30 * 86_400_000


def test_the_ladder_of_a_new_season_is_empty_until_a_match_ends(site):
    ann, bob, _ = site.players
    assert "Nobody has finished a rated match this season." in ann.get("/ladders/table").text
    finish([ann, bob], partners=False)
    wait_for(lambda: ratings_of(ann), "the ladder")
    wait_for(lambda: len(ann.listed(f"/v1/players/{ann.id}/matches")) == 3, "the list")


@at(PHONE)
def test_a_reader_goes_between_seasons_and_profiles(site, browser, size):
    ann = site.players[0]
    with open_flow(browser, ann.url, size, ann) as flow:
        page = flow.page

        def lists(css, *texts):
            return lambda: expect(page.locator(css)).to_have_text(list(texts))

        page.goto("/ladders/table")
        flow.step(lists("tbody a", "Ann", "Bob"), page.locator("#season-dates", has_text="Ends"))
        page.get_by_label("Seasons").get_by_role("link", name="Season 2").click()
        flow.step(lists("main h2", "Final standings"), lists("tbody a", "Cat", "Ann"), lists("tr.own a", "Ann"))
        flow.look("past-season")
        page.get_by_role("table").get_by_role("link", name="Ann").click()
        flow.step(
            lists("#past-seasons tbody th", "Table, season 2", "Table, season 1"),
            "From 992 to 1008 in 1 rated match",
            lists("#matches .mark", "Season 2", "Season 1"),
            lists("#matches li:has(.mark) .button", "Lost", "Won"),
        )
        flow.look("past-seasons-of-a-player")


def test_seasons_outlast_an_erasure_and_an_export(site, shared_redis, tmp_path):
    ann, _, cat = site.players
    assert cat.delete("/v1/account").status_code == 204
    paths = [f"/v1/ladders/table?season={season}" for season in (1, 2, 3)] + ["/v1/ladders/table/seasons"]
    before = [ann.get(path).json() for path in paths]
    assert (before[1]["items"][0]["player"], "Cat" in json.dumps(before)) == (cat.id, False)
    assert undocumented(site) == []
    shared_redis.client.config_set("repl-diskless-sync-delay", 0)
    assert site.operate("export", tmp_path / "all.jsonl", *TABLE_GAME).returncode == 0
    with LocalDeployment(shared_redis, tmp_path, 2, TABLE_GAME) as new:
        assert new.operate("import", tmp_path / "all.jsonl", "--partitions", 2).returncode == 0
        report = json.loads(new.operate("verify", "--json", *TABLE_GAME).stdout)
        assert (report["faults"], report["results"]) == ([], 3)
        url = new.add_gateway().url
        reader, studio = Caller(url, token=ann.token), studio_at(url)
        assert [reader.get(path).json() for path in paths] == before
        again = studio.post(f"{SERVER}/seasons", json={"carry_percent": 50}, headers={"Idempotency-Key": "spring"})
        third = studio.post(f"{SERVER}/seasons", json={"season": 3})
        assert (again.json()["season"], third.json()["season"]) == (2, 4)
        assert studio.delete(f"{SERVER}/schedule").status_code == 204
        assert reader.get("/v1/ladders/table/seasons").json()["items"][0]["ends_ms"] is None
