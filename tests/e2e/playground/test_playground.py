"""The playground, in a browser."""

import itertools
import json
import re
import shutil
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.e2e.playground.panels import panel, send, start_match
from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, open_flow
from tests.support.browser import open_page
from tests.support.processes import ROOT, TURNKEEP, Process, game_flags

KEY = "a-server-key-for-tests"
SOURCE = Path(__file__).with_name("studio_game.py")
_NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def studio_game(tmp_path_factory):
    """A copy, which a test may edit."""
    return Path(shutil.copy(SOURCE, tmp_path_factory.mktemp("game")))


@pytest.fixture(scope="module")
def url(shared_redis, studio_game, tmp_path_factory):
    flags = ["--redis", shared_redis.url, "--prefix", "playground", "--server-key", KEY, "--cors-origin", "*"]
    log_path = tmp_path_factory.mktemp("playground") / "up.log"
    flags += game_flags(studio_game, ROOT / "examples/tricks.py", ROOT / "tests/support/table_game.py")
    with Process([*TURNKEEP, "up", "--dev", "--port", "0", *flags], log_path) as server:
        yield server.url


@pytest.fixture
def page(browser):
    with open_page(browser) as page:
        yield page


def new_name(stem):
    """The game's file keeps a test's edits when it runs again at another size."""
    return f"{stem}{next(_NUMBERS)}"


def view(page, title):
    return panel(page, title).locator(".view")


def shows(page, title, text):
    return lambda: expect(view(page, title)).to_contain_text(text)


@at(PHONE)
def test_a_match_is_played_and_stepped_through(browser, url, size):
    with open_flow(browser, url, size, expected=["409", "422"]) as flow:
        page = flow.page
        page.goto(f"{url}/playground?game=tictactoe")
        flow.step(page.get_by_role("button", name="Start match"))
        flow.look("playground-start")
        start_match(page, url, "tictactoe")
        ann, bob, cells = panel(page, "Seat 0"), panel(page, "Seat 1"), view(page, "Public").locator(".cells > *")
        flow.step("Step 1 of 1")
        ann.get_by_role("button", name="mark(cell: 4)").press("Enter")
        expect(view(page, "Public").locator("mark")).to_have_text(["0", "1"])
        expect(ann.get_by_role("group", name="Legal moves")).to_be_focused()
        refusal = bob.get_by_role("alert").filter(has_text="cell_taken")
        flow.transient(
            lambda: send(bob, "mark", cell=4), refusal, "Cell 4 is already marked.", after_reload="Step 2 of 2"
        )
        for step, (seat, cell) in enumerate([(bob, 0), (ann, 3), (bob, 1)], 3):
            seat.get_by_role("button", name=f"mark(cell: {cell})").click()
            flow.step(f"Step {step} of {step}")

        panel(page, "Log").get_by_role("button", name="Ann mark(cell: 4)").click()
        flow.step("Step 2 of 5", lambda: expect(cells).to_have_text(["null"] * 4 + ["0"] + ["null"] * 4))
        expect(ann.get_by_role("button")).to_have_count(0)
        page.keyboard.press("ArrowRight")
        expect(view(page, "Seat 1").locator(".cells mark")).to_have_text(["1"])
        page.get_by_role("button", name="Back to live").click()
        ann.get_by_role("button", name="mark(cell: 5)").click()
        flow.step(lambda: expect(page.locator("h2 .badge")).to_have_text(["Place 1", "Place 2", ""]))
        flow.look("playground-ended")

        page.get_by_role("link", name="New match").click()
        page.get_by_role("button", name="Start match").click()
        ann.get_by_role("button", name="Play a random move").click()
        flow.step(lambda: expect(bob.locator(".moves button")).to_have_count(8))


@at(PHONE)
def test_each_seat_sees_its_own_secrets_as_text(browser, url, size):
    with open_flow(browser, url, size, expected=["422"]) as flow:
        page = flow.page
        markup = "<img src=x onerror=alert(1)>"
        start_match(page, url, "trial", seats=3)
        send(panel(page, "Seat 2"), "hide", text=markup)
        others = "Seat 0", "Seat 1", "Public"
        # Events come only to those who are watching, so a reload ends them.
        expect(panel(page, "Seat 2").locator(".events mark")).to_contain_text(["hidden", markup])
        for other in others:
            expect(panel(page, other).locator(".events mark")).to_have_text(["hidden(seat: 2)"])

        def only_seat_2_sees_it():
            expect(view(page, "Seat 2").locator("mark")).to_have_text(json.dumps(markup))
            for other in others:
                expect(panel(page, other)).not_to_contain_text("onerror")

        flow.step(only_seat_2_sees_it)
        send(panel(page, "Seat 0"), "wind", ms=1)
        log = panel(page, "Log").get_by_role("listitem")
        flow.step(lambda: expect(log).to_contain_text(["create", markup, "wind", "bell"]))
        expect(page.locator("img")).to_have_count(0)


@at(LANDSCAPE)
def test_a_studios_game_has_its_set_up_its_commands_and_its_privacy(browser, url, size):
    with open_flow(browser, url, size, expected=["404"]) as flow:
        page = flow.page
        start_match(page, url, "vault", word="sesame", private=True)
        flow.step(
            shows(page, "Seat 0", "sesame"), panel(page, "Public").get_by_text("Spectators cannot see this match.")
        )
        expect(panel(page, "Seat 0").get_by_label("Command").locator("option")).not_to_contain_text(["change_word"])
        send(panel(page, "Server"), "change_word", word="xyzzy")
        flow.step(lambda: expect(view(page, "Seat 0").locator("mark")).to_have_text('"xyzzy"'))


@at(PHONE)
def test_forms_follow_the_schema_and_can_switch_to_raw_json(browser, url, size):
    with open_flow(browser, url, size, expected=["422"]) as flow:
        page = flow.page
        start_match(page, url, "vault")
        seat = panel(page, "Seat 0")
        raw = seat.get_by_label("JSON", exact=True)

        def send_half_a_path():
            seat.get_by_label("kind").select_option("run")
            send(seat, "order", pace="", path="[1,")

        flow.transient(send_half_a_path, seat.get_by_text("path is not valid JSON"), after_reload="Step 1 of 1")
        send(seat, "order", path="[1, 2]")
        expect(seat).to_contain_text("to.x: Field required")
        seat.get_by_role("spinbutton", name="x").fill("3")
        seat.get_by_label("Raw JSON").check()
        order = {"kind": "run", "to": {"x": 3, "y": 7}, "loud": False, "pace": None, "path": [1, 2]}
        assert json.loads(raw.input_value()) == order
        raw.fill(json.dumps(order | {"label": "typed raw"}))
        send(seat, "order")
        expect(view(page, "Public")).to_contain_text("typed raw")
        seat.get_by_label("Raw JSON").uncheck()
        expect(seat.get_by_label("label")).to_have_value("typed raw")
        flow.step(shows(page, "Public", "typed raw"))


@at(DESKTOP)
def test_a_saved_command_and_a_saved_view_appear_in_mid_match(browser, url, studio_game, size):
    with open_flow(browser, url, size) as flow:
        page = flow.page
        start_match(page, url, "vault")
        command, lock = new_name("shout"), new_name("brass")
        door = f'{{"door": {{"word": vault.word, "lock": "{lock}"}}}}'
        source = SOURCE.read_text().replace('{"word": vault.word}', door)
        studio_game.write_text(
            f"{source}\n@game.command()\ndef {command}(vault, ctx):\n    vault.word = vault.word.upper()\n"
        )
        send(panel(page, "Seat 0"), command)
        flow.step(shows(page, "Seat 0", f'word"SWORDFISH"lock"{lock}"'))


@at(DESKTOP)
def test_the_trick_taking_example_is_played_from_its_lobby_to_its_result(browser, url, size):
    # Bob's panel may be asking for his legal moves as he is removed.
    with open_flow(browser, url, size, expected=["403"]) as flow:
        page = flow.page
        page.goto(f"{url}/playground?game=tricks")
        page.get_by_label("partners").check()
        page.get_by_label("cards").fill("1")
        page.get_by_label("Begin in the lobby").check()
        page.get_by_role("button", name="Start match").click()
        lobby, seats = panel(page, "Lobby"), [panel(page, f"Seat {seat}") for seat in range(4)]
        lobby.get_by_role("button", name="Add a player").click()
        lobby.get_by_role("button", name="Remove Bob").click()
        expect(lobby.get_by_role("button", name="Remove Bob")).to_have_count(0)
        flow.step(lambda: expect(seats[1]).to_contain_text("free"))
        for seat, (action, name) in enumerate([("a player", "Cat"), ("a player", "Dev"), ("bot", "Trixie")], 1):
            lobby.get_by_role("button", name=f"Add {action}").click()
            expect(seats[seat].get_by_role("heading", level=2)).to_contain_text(name)
        flow.step(seats[3].get_by_role("heading", name="Trixie"))
        flow.look("playground-lobby")
        lobby.get_by_role("button", name="Start").click()
        expect(lobby).to_be_hidden()
        flow.step(lambda: expect(page.locator(".facts")).to_contain_text(["Team 0", "Team 1", "Team 0", "Team 1"]))
        expect(seats[0].get_by_role("timer")).to_have_text(re.compile(r"[01]:\d\d"))
        for seat in seats[1:3]:
            send(seat, "quit")
            expect(seat).to_contain_text("A bot stands in")
        # The bots' bids would make an earlier list of legal moves stale.
        flow.step(lambda: expect(view(page, "Public")).to_contain_text(re.compile(r"to_move0(\(|$)")))
        send(seats[0], "bid", tricks=0)
        seats[0].get_by_role("button", name="play(card:").click()
        flow.step(panel(page, "Result").get_by_text("scores"))
        expect(page.locator("h2 .badge")).to_contain_text(["Place"] * 4)


@at(LANDSCAPE)
def test_seats_get_bots_and_personal_options_and_a_seat_is_taken_back(browser, url, size):
    with open_flow(browser, url, size) as flow:
        page = flow.page
        page.goto(f"{url}/playground?game=table")
        page.get_by_label("Number of seats").fill("3")
        page.get_by_label("Seat 1").select_option("You, with personal options")
        page.get_by_label("deck").last.fill("red")
        page.get_by_label("Seat 2").select_option("Bot: Passer")
        page.get_by_role("button", name="Start match").click()
        flow.step(shows(page, "Seat 0", 'deck"plain"'), shows(page, "Seat 1", 'deck"red"'))
        expect(panel(page, "Seat 2")).to_contain_text("Passer")
        bob = panel(page, "Seat 1")
        bob.get_by_label("Command", exact=True).select_option("quit")
        bob.get_by_label("may_return").check()
        send(bob, "quit")
        flow.step(bob.get_by_text("A bot stands in"))
        bob.get_by_role("button", name="Take the seat back").click()
        flow.step(shows(page, "Seat 1", 'deck"red"'), lambda: expect(bob).not_to_contain_text("A bot stands in"))


@at(PHONE)
def test_an_unknown_match_shows_an_error(browser, url, size):
    with open_flow(browser, url, size, expected=["404"]) as flow:
        page = flow.page
        page.goto(f"{url}/playground?match={'a' * 16}")
        flow.step(
            page.get_by_role("alert").filter(has_text="There is no match"), page.get_by_role("link", name="New match")
        )


def test_another_origin_can_use_the_api_but_cannot_read_the_key(page, url):
    page.goto(f"{url.replace('127.0.0.1', 'localhost')}/healthz")
    status = "([url, method]) => fetch(url, { method }).then((response) => response.status)"
    assert page.evaluate(status, [f"{url}/v1/games", "GET"]) == 200
    assert page.evaluate(status, [f"{url}/playground/key", "POST"]) == 403
    assert page.evaluate(status, [f"{url}/playground/key", "GET"]) == 404
    assert KEY not in httpx.get(f"{url}/playground", trust_env=False).text


def test_only_its_own_files_are_served_and_only_in_development(url, cluster):
    with httpx.Client(trust_env=False) as http:
        assert "default-src 'none'" in http.get(f"{url}/playground").headers["Content-Security-Policy"]
        for missing in (
            f"{url}/playground/..%2Fguard.py",
            f"{url}/playground/client/__init__.py",
            f"{cluster.urls[0]}/playground",
        ):
            assert http.get(missing).status_code == 404


@at(LANDSCAPE)
def test_a_save_that_does_not_load_stops_play_and_the_next_clears_every_error(browser, url, studio_game, size):
    source = studio_game.read_text()
    with open_flow(browser, url, size, expected=["422"]) as flow:
        page = flow.page
        start_match(page, url, "vault")
        seat, errors = panel(page, "Seat 0"), page.locator(".error:not(:empty)")
        flow.transient(lambda: send(seat, "order"), "to.x: Field required", after_reload="Step 1 of 1")
        send(panel(page, "Server"), "change_word", word="first")
        expect(errors).to_have_count(0)

        studio_game.write_text(f"def broken(:\n{source}")
        flow.step("studio_game.py:1: SyntaxError", seat.get_by_role("button", name="Send"))
        send(panel(page, "Server"), "change_word", word="second")
        flow.check("Not sent")
        flow.look("playground-unloaded")
        studio_game.write_text(source)
        flow.step(lambda: expect(errors).to_have_count(0), "Step 2 of 2")


@at(DESKTOP)
def test_a_new_field_of_the_state_is_explained_and_works_once_it_has_a_default(browser, url, studio_game, size):
    with open_flow(browser, url, size, expected=["status of"]) as flow:
        page = flow.page
        source, field = studio_game.read_text(), new_name("gold")
        start_match(page, url, "vault")
        studio_game.write_text(source.replace("word: str\n", f"word: str\n    {field}: int\n"))
        errors = page.locator(".error:not(:empty)")
        advice = errors.first.filter(has_text=f"`{field}`). Give a new field a default")
        flow.check(advice)
        # A page that loads now opens no socket, and a step would wait for the old one to come back.
        page.reload()
        flow.step(advice)
        expect(page.locator("main")).not_to_contain_text(".py")
        studio_game.write_text(source.replace("word: str\n", f"word: str\n    {field}: int = 0\n"))
        expect(errors).to_have_count(0)
        send(panel(page, "Server"), "change_word", word="found")
        flow.step(shows(page, "Seat 0", "found"))


@at(PHONE)
def test_the_arena_is_not_offered_but_linked(browser, url, size):
    with open_flow(browser, url, size) as flow:
        page = flow.page
        page.goto(f"{url}/playground?game=arena")
        flow.step(lambda: expect(page.get_by_role("link", name="its own pages")).to_have_attribute("href", "/arena"))
        games = page.get_by_label("Game", exact=True).locator("option").all_inner_texts()
        assert ("chess" in games, "arena" in games) == (True, False)
