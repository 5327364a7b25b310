"""The API's reference at /docs. The browser can reach no other host."""

import json
import re

import jsonschema_rs
import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, at, open_flow
from tests.support.processes import SERVER_KEY, TURNKEEP, Process, game_flags, wait_for
from tests.support.wire import Caller

FIRST_STEPS = [
    "Sign up",
    "Create a match",
    "Read the match",
    "Move a piece",
    "Say something",
    "Resign",
    "Export the game",
]
# In an order in which each has what it needs. Those left out need mail, a provider, player data or a second player.
RUN = """sign_up set_password sign_in make_or_find_player create_match say report create_party invite_to_party
    say_to_party choose_party_options create_ticket create_tournament enter_player remove_from_tournament
    join_tournament create_tournament_as_server put_series schedule_seasons end_season
    change_notification_settings mint_key link_external_id mint_token arrange_match mute ban"""
RUN_ARENA = "sign_up create_match arena.accept arena.query.preview arena.reveal arena.play arena.resign"


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api-docs")
    flags = ["--redis", shared_redis.url, "--prefix", "api-docs", "--server-key", SERVER_KEY, "--data-dir", folder]
    with Process([*TURNKEEP, "up", "--port", "0", *flags, *game_flags()], folder / "up.log") as server:
        yield server.url


@pytest.fixture(scope="module")
def document(url):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Caller(url).get("/docs").text)[1])


def with_bodies(document):
    return {
        operation["operationId"]: (method, path, operation, operation["requestBody"]["content"]["application/json"])
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if "requestBody" in operation
    }


def example_of(body, game):
    return json.dumps(body["examples"][game]["value"] if "examples" in body else body["example"])


def send(caller, document, name, values, game="arena"):
    """Sends an example as the page does."""
    method, path, operation, body = with_bodies(document)[name]
    path = path.format(**{each["name"]: each.get("example") for each in operation.get("parameters", ())})
    path, text = (re.sub(r"\$([a-z]+)", lambda at: values[at[1]], it) for it in (path, example_of(body, game)))
    return caller.http.request(method, path, json=json.loads(text))


@at(DESKTOP)
def test_the_first_steps_work_in_order_as_they_stand(browser, url, size, document):
    listed = [operation for methods in document["paths"].values() for operation in methods.values()]
    assert [each["summary"] for each in listed if each["tags"] == ["Start here"]] == FIRST_STEPS
    with open_flow(browser, url, size) as flow:
        page = flow.page
        page.goto("/docs")
        for name in FIRST_STEPS:
            step = page.locator(".opblock", has=page.get_by_text(name, exact=True))
            execute = step.get_by_role("button", name="Execute")
            # The request then shows that the reload has kept the token and the match.
            flow.transient(step.locator(".opblock-summary-control").click, execute, after_reload=step)
            execute.click()
            answer = step.locator(".live-responses-table tbody")
            expect(answer.locator(".response-col_status")).to_have_text(re.compile("^20[01]"))
            if name == "Create a match":
                match = re.search(r'"id": "(\w+)"', answer.inner_text())[1]
                wait_for(lambda match=match: Caller(url).match(match)["status"] == "running", "the bot")
                flow.look("api-docs")
            elif name == "Export the game":
                expect(answer).to_contain_text("1. e4")


def test_every_example_fits_its_schema_and_every_games_commands_are_there(url, document):
    bodies = with_bodies(document)
    for name, (_, _, _, body) in bodies.items():
        example = json.loads(re.sub(r'"\$[a-z]+"', f'"{"a" * 16}"', example_of(body, "arena")))
        assert jsonschema_rs.is_valid(body["schema"] | {"components": document["components"]}, example), name
    games = Caller(url).get("/v1/games").json()["items"]
    assert {f"{game['name']}.{command}" for game in games for command in game["commands"]} < bodies.keys()


@pytest.mark.parametrize(("game", "names"), [("chess", RUN), ("arena", RUN_ARENA)], ids=["chess", "arena"])
def test_the_other_examples_are_accepted(url, document, game, names):
    bodies, values = with_bodies(document), {"name": f"Reader of {game}", "password": "a long password"}
    player, studio = Caller(url), Caller(url, token=SERVER_KEY)
    created = {"sign_up": "me", "make_or_find_player": "other"}
    for name in names.split():
        response = send(studio if "/server/" in bodies[name][1] else player, document, name, values, game)
        assert response.is_success, (name, response.text)
        if name == "sign_up":
            player.use_token(response.json()["token"])
        if name in created or name.startswith("create_"):
            values[created.get(name) or name.split("_")[1]] = response.json()["id"]


def test_the_arenas_examples_seal_a_tournaments_match_and_claim_it_after_the_deadline(deployment, document):
    deployment.add_worker("--set", "arena.move_window_s=0.05")
    url = deployment.start(workers=0).urls[0]
    ann, bob = Caller(url, "Ann"), Caller(url, "Bob")
    cup = ann.post("/v1/tournaments", json={"name": "Duels", "game": "arena", "format": "knockout"}).json()["id"]
    for player, verb in ((ann, "join"), (bob, "join"), (ann, "start")):
        player.post(f"/v1/tournaments/{cup}/{verb}").raise_for_status()
    (match,) = wait_for(lambda: ann.listed(f"/v1/players/{ann.id}/matches"), "the pairing")
    challenger, acceptor = (ann, bob) if ann.match(match)["seats"][0]["id"] == ann.id else (bob, ann)
    values = {"match": match}
    for player, name, phase in ((challenger, "arena.seal_opening", "open"), (acceptor, "arena.accept", "reveal")):
        response = send(player, document, name, values)
        assert response.is_success, response.text
        assert ann.match(match)["view"]["phase"] == phase
    wait_for(lambda: send(acceptor, document, "arena.claim_forfeit", values).is_success, "the deadline")
    ended = ann.match(match)
    assert (ended["view"]["reason"], ended["places"]) == ("forfeit", [2, 1])
