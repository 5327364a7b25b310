"""The pages of tournaments, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, check_page, press, visitor
from tests.e2e.web.test_arena import expect_headline, pick_cards
from tests.e2e.web.test_lobby_flows import SET_HIDDEN
from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller

PHONES = ({"width": 390, "height": 664}, {"width": 667, "height": 375})
MATCH_PAGE = re.compile(r"/m/([a-z2-7]{16})")
REFUSALS = ["status of 4"]


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("tournaments"), PARTITIONS) as deployment:
        yield deployment.start().urls[0]


def create(organiser, entrants=(), **terms):
    """Returns the tournament's path in the API, and that of its page."""
    body = {"name": "Cup", "game": "chess", "break_s": 0, "no_show_s": 300, **terms}
    id = organiser.post("/v1/tournaments", json=body).raise_for_status().json()["id"]
    for entrant in entrants:
        entrant.post(f"/v1/tournaments/{id}/join").raise_for_status()
    return f"/v1/tournaments/{id}", f"/t/{id}"


def running(caller, api, round, count):
    def read():
        matches = caller.get(f"{api}/matches", params={"round": round, "status": "playing"}).json()["items"]
        return len(matches) == count and matches

    return wait_for(read, f"round {round}")


def resign(match, players, side):
    (loser,) = (player for player in players if player.id == match["entrants"][side]["player"])
    loser.send(match["id"], "resign")


def expect_on_phones(page, *locators):
    """Each is in view without scrolling."""
    for size in PHONES:
        page.set_viewport_size(size)
        page.evaluate("scrollTo(0, 0)")
        for locator in locators:
            expect(locator).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def says(page, css, text):
    return lambda: expect(page.locator(css)).to_contain_text(text)


def lists(page, css, *texts):
    return lambda: expect(page.locator(css)).to_have_text(list(texts))


@at(PHONE)
def test_the_form_keeps_what_was_typed_explains_a_refusal_and_creates_once(browser, url, size):
    ann = Caller(url, "Ann")
    with open_flow(browser, url, size, ann, expected=REFUSALS) as flow:
        page = flow.page
        typed = {"name": MARKUP, "starts_ms": "2020-01-01T12:00", "duration_s": "20"}

        def is_kept():
            expect(page.get_by_label("Format")).to_have_value("arena")
            for name, value in typed.items():
                expect(page.locator(f"input[name={name}]")).to_have_value(value)

        page.goto("/t")
        page.get_by_role("link", name="Create a tournament").click()
        expect(page.get_by_role("button", name="Create")).to_be_enabled()
        with flow.offline():
            page.get_by_label("Format").select_option("arena")
            page.get_by_label("Start").first.select_option("at")
            for name, value in typed.items():
                page.locator(f"input[name={name}]").fill(value)
        flow.step(is_kept)
        with flow.offline(), page.expect_event("requestfailed"):
            press(page, "Create")
        refusal = page.get_by_text("Starting time: it is in the past.", exact=True)
        flow.check(refusal)
        send = page.get_by_role("button", name="Create").click
        flow.transient(send, refusal, is_kept, lambda: on_screen(refusal), after_reload=is_kept)
        page.get_by_text("More settings").click()
        flow.look("tournament-form")

        page.get_by_label("Start").first.select_option("30")
        page.route("**/v1/tournaments", lambda route: (route.fetch(), route.abort()))
        with page.expect_event("requestfailed"):
            page.get_by_role("button", name="Create").dblclick()
        page.reload()
        page.unroute_all(behavior="ignoreErrors")
        flow.check(is_kept)
        press(page, "Create")
        flow.step(
            lists(page, "h1", MARKUP),
            lists(page, "#terms", "Chess · 3+2 · rated · Arena · 20 min · 0 players"),
            says(page, "#countdown", "Starts in 2"),
        )
        assert len(ann.listed(f"/v1/players/{ann.id}/tournaments")) == 1

        page.goto("/t")
        flow.step(lists(page, "#mine a", MARKUP), says(page, "#open", MARKUP))
        flow.look("tournament-list")


@at(LANDSCAPE)
def test_a_newcomer_joins_a_swiss_is_taken_to_each_game_and_sees_the_final_places(browser, url, size):
    others = [Caller(url, name) for name in (MARKUP, "Cat", "Dan")]
    options = {"clock": {"initial_s": 600, "increment_s": 0}}
    api, path = create(others[0], others, name="Friday night Swiss", format="swiss", rounds=2, options=options)
    with open_flow(browser, url, size) as flow:
        page = flow.page

        def offers(*labels):
            return lists(page, "#actions :is(a, button)", *labels)

        page.goto(path)
        flow.step(lambda: on_screen(page.get_by_role("button", name="Join")))
        press(page, "Join")
        page.get_by_role("textbox", name="Name").fill("Ann")
        press(page, "Play as a guest")
        flow.step(says(page, "#own", "You are in."))
        press(page, "Withdraw")
        flow.step(lists(page, "#controls button", "Join"), says(page, "#terms", "3 players"))
        # The second click must not land on the Withdraw that takes its place.
        page.get_by_role("button", name="Join").dblclick(delay=100)
        expect(page.get_by_role("button", name="Withdraw")).to_be_enabled()
        assert others[0].get(api).json()["entrants"] == 4

        page.get_by_role("link", name="Ladders").click()
        expect(page.get_by_text("Notices")).to_be_visible()
        with flow.offline():
            others[0].post(f"{api}/start").raise_for_status()
        expect(page).to_have_url(MATCH_PAGE)
        first = page.url
        flow.step(
            says(page, "#event", re.compile(r"Round 1 · Friday night Swiss.*\d:\d\d")),
            offers("Offer draw", "Resign"),
            lambda: on_screen(*map(page.locator, ("#event", "#board", "#white", "#black"))),
        )
        flow.look("tournament-chess")

        page.locator("#event a").click()
        flow.step("Go to my game", lambda: expect(page.locator(".live img")).to_have_count(64))
        flow.look("tournament-swiss")
        press(page, "Go to my game")
        for round in (1, 2):
            flow.step(says(page, "#event", f"Round {round}"), offers("Offer draw", "Resign"))
            (other,) = (match for match in running(others[0], api, round, 2) if match["id"] not in page.url)
            press(page, "Resign")
            press(page, "Yes, resign")
            flow.step(offers("Back to the tournament"))
            with flow.offline():
                resign(other, others, 1)
        assert page.url != first

        page.get_by_role("link", name="Back to the tournament").click()
        podium = page.locator("#podium li")
        flow.step(says(page, "#own", "You finished 4th."), lambda: expect(podium).to_have_count(3))
        for name, text in (("PGN", '[Event "Friday night Swiss"]'), ("TRF", "012 Friday night Swiss")):
            with page.expect_download() as saved:
                press(page, f"Download {name}")
            assert text in saved.value.path().read_text()
        flow.look("tournament-ended")


@at(DESKTOP)
def test_an_organiser_runs_a_knockout_and_a_dialog_acts_only_on_what_it_showed(browser, url, size):
    ann, *players = (Caller(url, name) for name in ("Ann", "Bob", "Cat", "Dan", "Eve", MARKUP, "Gus"))
    api, path = create(ann, format="knockout", invited=[player.id for player in players[:-1]])
    with open_flow(browser, url, size, ann, expected=["409"]) as flow:
        page = flow.page
        dialog, editing = page.get_by_role("dialog"), page.get_by_label("Remove players or correct results")
        page.goto(path)
        flow.check("Only you and those whom you invite may enter.")
        links = dialog.get_by_role("textbox")

        def invite_by_name():
            press(page, "Invite players")
            links.fill("Gus")
            press(page, "Invite")

        flow.transient(invite_by_name, "“Gus” is not a link to a player's page.", after_reload=editing)
        expect(links).to_have_value("Gus")
        flow.look("tournament-invite")
        links.fill(f" {url}/p/{players[-1].id}?page=2,\n")
        with flow.offline(), page.expect_event("requestfailed"):
            press(page, "Invite")
        expect(dialog).to_be_hidden()
        for player in players:
            player.post(f"{api}/join").raise_for_status()
        editing.check()
        press(page, "Remove Gus")
        press(page, "Remove")
        flow.step(says(page, f"#standings tr:has([href='/p/{players[-1].id}'])", "removed"))

        with flow.offline(), page.expect_event("requestfailed"):
            press(page, "Start")
        flow.step(lists(page, "#bracket h3", "Quarter-finals", "Semi-finals", "Final"))
        (match,) = running(ann, api, 1, 1)
        with flow.offline():
            resign(match, players, 1)
            semi_final, _ = running(ann, api, 2, 2)
        flow.step(lambda: expect(page.locator(".round").nth(1).locator("a")).to_have_count(2))

        row = f"[data-match='{semi_final['id']}']"

        def choose_void():
            page.locator(row).get_by_role("button").click()
            dialog.get_by_label("Void").check()

        flow.transient(choose_void, dialog, after_reload=expect(editing).to_be_checked)
        with flow.offline():
            resign(semi_final, players, 1)
        flow.check(says(page, row, "1–0"))
        press(page, "Save the result")
        flow.check("Its result has meanwhile become “1–0”. Nothing was saved.")
        on_screen(dialog.get_by_role("alert"), dialog.get_by_role("button", name="Go back"))
        flow.look("tournament-correction")
        flow.step(says(page, row, "1–0"), lambda: expect(page.locator(row)).not_to_contain_text("corrected"))
        expect(dialog).to_be_hidden()
        page.locator(row).get_by_role("button").click()
        dialog.get_by_role("radio").nth(1).check()
        press(page, "Save the result")
        flow.step(says(page, row, "corrected 0–1"))
        flow.look("tournament-knockout")

        press(page, "Cancel the tournament")
        press(page, "Cancel it for good")
        flow.step(lists(page, "#progress", "Cancelled"), expect(page.locator("#podium")).to_be_hidden)
        page.get_by_text("What the organiser has done").click()
        flow.check(*(says(page, "#log", line) for line in ("Removed Gus", "from 1–0 to 0–1", "Cancelled it")))
        flow.look("tournament-cancelled")


@at(PHONE)
def test_whoever_does_not_show_is_told_and_can_rejoin(browser, url, size):
    players = [Caller(url, name) for name in ("Ann", "Bob")]
    api, _ = create(players[0], players, format="arena", duration_s=600, no_show_s=1)
    players[0].post(f"{api}/start").raise_for_status()
    match = wait_for(lambda: players[0].get(f"{api}/matches").json()["items"], "a match")[0]
    white, black = sorted(players, key=lambda player: player.id != match["entrants"][0]["player"])
    wait_for(lambda: white.get(api).json()["you"]["status"] == "absent", "the forfeit")
    # With no opponent, rejoining starts no game that would be forfeited during the checks.
    black.post(f"{api}/leave").raise_for_status()
    with open_flow(browser, url, size, white) as flow:
        page = flow.page
        back, rejoin = page.get_by_role("link", name="Back to the tournament"), page.get_by_text("Rejoin", exact=True)
        page.goto(f"/m/{match['id']}")
        flow.step(says(page, "#event", "You are paused"), lambda: on_screen(back))
        back.click()
        flow.step(says(page, "#own", "You missed a game"), lambda: on_screen(rejoin))
        flow.look("tournament-no-show")
        rejoin.click()
        flow.step(says(page, "#own", "Waiting for an opponent."), lists(page, "#controls button", "Pause"))
        black.post(f"{api}/join").raise_for_status()
        wait_for(lambda: len(white.listed(f"{api}/matches")) > 1, "another match")
    players[0].post(f"{api}/cancel").raise_for_status()


@at(LANDSCAPE)
def test_the_own_row_is_on_every_page_of_the_standings_which_are_also_served_without_scripts(browser, url, size):
    *others, last = players = [Caller(url, f"Player {number}") for number in range(22)]
    _, path = create(others[0], players, format="swiss", rounds=3)
    with open_flow(browser, url, size, last) as flow:
        page = flow.page
        names, own = page.get_by_role("rowheader"), says(page, "tr[aria-current=true]", "Player 21")
        page.goto(path)
        flow.step(own, lambda: expect(names).to_have_count(21))
        with flow.offline():
            press(page, "Next")
        second_page = lists(page, "#standings tbody a", "Player 20", "Player 21")
        flow.step(own, second_page, expect(page.get_by_role("button", name="Next")).to_be_disabled)
        flow.look("tournament-second-page")
        press(page, "Previous")
        flow.check(lambda: expect(names).to_have_count(21))
    assert "Player 21" in last.get(path).text
    assert path in last.get("/t").text
    assert last.get("/t/nothing").status_code == 404


@at(LANDSCAPE)
def test_a_player_on_another_page_is_told_of_an_invitation_a_game_a_bye_and_an_early_end(browser, url, size):
    ann, bob, cat, dan = (Caller(url, name) for name in ("Ann", "Bob", "Cat", "Dan"))
    with open_flow(browser, url, size, ann) as flow:
        page = flow.page
        toasts, menu = page.locator(".toast"), page.locator("summary", has_text="Notices")

        def toast(text, href):
            shown = toasts.filter(has_text=text, has=page.locator(f"a[href^='{href}']"))
            return lambda: on_screen(shown)

        page.goto("/t/new")
        expect(menu).to_be_visible()
        page.get_by_label("Name").fill("Half typed")
        api, path = create(bob, [bob], format="knockout", invited=[ann.id])
        flow.check(toast("You are invited to a tournament.", path))
        flow.step(lists(page, "header .badge", "1"))

        ann.post(f"{api}/join").raise_for_status()
        with flow.offline():
            bob.post(f"{api}/start").raise_for_status()
            (match,) = running(bob, api, 1, 1)
        flow.step(
            toast("Your next match in the tournament is ready.", f"/m/{match['id']}"),
            lambda: expect(page).to_have_title(re.compile("^Your game is ready · A new tournament")),
            lambda: expect(page.get_by_label("Name")).to_have_value("Half typed"),
        )
        bob.post(f"{api}/cancel").raise_for_status()
        flow.check(toast("Your tournament has ended early.", path))
        bob.send(match["id"], "resign")
        flow.check(expect(toasts.filter(has_text="is ready")).to_be_hidden)

        # The first to enter is the top seed, who has the bye.
        other_api, other_path = create(bob, [ann, cat, dan], format="knockout")
        bob.post(f"{other_api}/start").raise_for_status()
        flow.check(toast("You have a bye in round 1.", other_path))
        menu.click()
        on_screen(page.locator("details[open] .menu li", has_text="is ready"))
        flow.look("tournament-notices")

        def are_listed():
            page.keyboard.press("Escape")
            menu.click()
            listed = page.locator("details[open] .menu a").filter(has_text=re.compile("tournament|bye"))
            expect(listed).to_contain_text(["a bye in round 1", "ended early", "is ready", "are invited"])

        flow.step(are_listed, expect(page.locator("header .badge")).to_be_hidden)
        page.get_by_role("link", name="You have a bye").click()
        flow.check(says(page, "#own", "You are still in."))


@pytest.mark.parametrize("place", ["the tournament's page", "a ladder"])
def test_the_title_of_a_hidden_tab_says_that_a_game_is_ready(browser, url, place):
    ann, _ = players = [Caller(url, name) for name in ("Ann", "Bob")]
    api, path = create(ann, players, format="knockout")
    with visitor(browser, url, ann) as page:
        if place == "a ladder":
            page.clock.install()
            page.goto("/ladders/chess")
            expect(page.locator("header .menu").first).to_contain_text("Nothing yet.")
            page.evaluate(SET_HIDDEN, True)
            reads = []
            page.on("request", lambda request: "/tournaments" in request.url and reads.append(request))
            wait_for(lambda: page.clock.fast_forward(10_000) or reads, "the tab to stop following notices")
        else:
            page.add_init_script(f"({SET_HIDDEN})(true)")
            page.goto(path)
        ann.post(f"{api}/start").raise_for_status()
        if place == "a ladder":
            wait_for(lambda: page.clock.fast_forward(5000) or "ready" in page.title(), "the tab to read its notices")
        expect(page).to_have_title(re.compile("^Your game is ready · "))
        assert bool(MATCH_PAGE.search(page.url)) == (place != "a ladder")
        page.evaluate(SET_HIDDEN, False)
        expect(page).to_have_url(MATCH_PAGE)


@at(PHONE)
def test_card_players_choose_their_cards_in_each_match(browser, url, size):
    players = [Caller(url, name) for name in ("Ann", "Bob")]
    _, path = create(players[0], game="arena", format="knockout")
    with open_flow(browser, url, size, players[0]) as flow, visitor(browser, url, players[1]) as bob:
        ann = flow.page
        for page in (ann, bob):
            page.goto(path)
            press(page, "Join")
            expect(page.locator("#own")).to_contain_text("You are in.")
        press(ann, "Start")

        expect(ann.locator("#event")).to_contain_text("or forfeit")
        expect_headline(bob, "Waiting for Ann to seal")
        for page in (ann, bob):
            pick_cards(page, "Strike", "Guard", "Strike")
        flow.step("The plan is full", lambda: on_screen(ann.get_by_role("button", name="Seal these cards")))
        flow.look("tournament-deck")
        press(ann, "Seal these cards")
        flow.step("Waiting for the second player's cards", says(ann, "#match", "Your plan: Strike, Guard, Strike."))
        expect(bob.locator("#event")).to_contain_text("or forfeit")
        for page in (ann, bob):
            expect(page.get_by_role("button", name=re.compile("Withdraw|Decline"))).to_have_count(0)
        expect_on_phones(bob, bob.get_by_role("button", name="Play with these cards"))
        check_page(bob, "tournament-accept", on_a_phone=True)
        press(bob, "Play with these cards")
        expect_headline(ann, "Your plan for round 2")

        players[1].send(MATCH_PAGE.search(bob.url)[1], "resign")
        flow.step(
            lambda: expect_headline(ann, "You won by resignation"),
            lambda: expect(ann.get_by_role("button", name="Rematch")).to_have_count(0),
        )
        ann.get_by_role("link", name="Back to the tournament").click()
        flow.step(lists(ann, "#own", "You finished 1st."))
