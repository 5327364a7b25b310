"""The lobby and the header do what they say, whatever the network and the player's timing."""

import re

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, has_one_ticket, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press, visitor
from tests.e2e.web.test_arena_flows import cards, challenge
from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller, start_chess

MATCH_PAGE = re.compile(r"/m/([a-z2-7]{16})")
SET_HIDDEN = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("lobby"), PARTITIONS) as deployment:
        yield deployment.start().urls[0]


def button(page, name):
    return page.get_by_role("button", name=name)


def terms(page, text):
    return page.locator("#terms", has_text=text)


def tickets(player):
    return [ticket["id"] for ticket in player.get("/v1/tickets").json()["items"]]


def seek(player, minutes, increment_s=0, *, rated):
    options = {"clock": {"initial_s": minutes * 60, "increment_s": increment_s}, "rated": rated, "lobby": False}
    assert player.post("/v1/tickets", json={"game": "chess", "options": options}).status_code == 201


def opened_match(page, player):
    page.wait_for_url(MATCH_PAGE)
    return player.match(MATCH_PAGE.search(page.url)[1])


def matches_of(player):
    return player.listed(f"/v1/players/{player.id}/matches")


@at(PHONE)
def test_a_search_follows_its_terms_survives_a_reload_and_ends_on_leaving(browser, url, size):
    ann = Caller(url, "Ann")
    with open_flow(browser, url, size, ann) as flow:
        page, has_ticket = flow.page, has_one_ticket(flow.page, ann)
        page.goto("/")
        flow.step("for a rated game")
        button(page, "5+0").dblclick()
        flow.step("Looking for an opponent for a rated 5+0 game", has_ticket)
        (ticket,) = tickets(ann)
        page.get_by_role("link", name="Ladders").click()
        assert ann.get(f"/v1/tickets/{ticket}", params={"wait_ms": 5000}).json()["status"] == "cancelled"
        page.go_back()
        flow.check("Choose a time control")
        button(page, "5+0").click()
        flow.check(has_ticket)
        first = tickets(ann)
        page.get_by_label("Rated").first.uncheck()
        wait_for(lambda: tickets(ann) not in ([], first), "another ticket")
        flow.step("Looking for an opponent for a casual 5+0 game", has_ticket)
        on_screen(page.locator("#seeking"), button(page, "1+0").first, button(page, "Post an open game"))
        flow.look("lobby-searching")
        seek(Caller(url, "Bob"), 5, rated=False)
        assert opened_match(page, ann)["view"]["rated"] is False
        flow.step(terms(page, "5+0 · casual"))
        page.goto("/")
        flow.step("for a casual game")


def test_a_pairing_during_a_reload_opens_its_game_and_starts_no_second_search(browser, url):
    ann = Caller(url, "Ann")
    with open_flow(browser, url, DESKTOP, ann) as flow:
        page, has_ticket = flow.page, has_one_ticket(flow.page, ann)
        # With no poll answered, the page does not hear of the pairing.
        page.route("**/v1/tickets/*wait_ms*", lambda route: route.abort())
        page.goto("/")
        button(page, "15+10").click()
        flow.check(has_ticket)
        seek(Caller(url, "Bob"), 15, 10, rated=True)
        wait_for(lambda: not tickets(ann), "the pairing")
        page.reload(wait_until="commit")
        match = opened_match(page, ann)
        assert (tickets(ann), wait_for(lambda: matches_of(ann), "the list")) == ([], [match["id"]])


@at(DESKTOP)
def test_a_change_that_comes_too_late_is_not_shown_as_made(browser, url, size):
    ann = Caller(url, "Ann")
    with open_flow(browser, url, size, ann) as flow:
        page, has_ticket = flow.page, has_one_ticket(flow.page, ann)
        page.goto("/")
        button(page, "30+0").click()
        flow.step("Looking for an opponent for a rated 30+0 game", has_ticket)
        with flow.offline():
            page.get_by_label("Rated").first.uncheck()
            flow.check("Stopping the search for a rated 30+0 game")
            seek(Caller(url, "Bob"), 30, rated=True)
            wait_for(lambda: not tickets(ann), "the pairing")
        assert opened_match(page, ann)["view"]["rated"] is True
        flow.check("paired before the search could be stopped, so this is a rated 30+0 game")
        flow.step(terms(page, "30+0 · rated"))


@at(LANDSCAPE)
def test_setting_up_says_whether_it_is_rated_and_makes_one_game(browser, url, size):
    ann = Caller(url, "Ann")
    with open_flow(browser, url, size, ann) as flow:
        page, created = flow.page, set()
        page.on(
            "request", lambda sent: sent.url.endswith("/v1/matches") and created.add(sent.headers["idempotency-key"])
        )
        has_ticket = has_one_ticket(page, ann)

        def is_idle():
            flow.check("Choose a time control")
            wait_for(lambda: not tickets(ann), "the search to stop")
            assert not created

        def invite_with_no_clock():
            button(page, "Invite a friend").dblclick()
            flow.check("This game is casual", is_idle)
            page.get_by_role("dialog").get_by_label("Rated").check()
            page.get_by_label("Time").select_option("No clock")

        page.goto("/")
        button(page, "10+0").click()
        flow.step("Looking for an opponent for a rated 10+0 game", has_ticket)
        stakes = "This game is rated, so it needs a clock: 7 days a move."
        flow.transient(invite_with_no_clock, stakes, after_reload=is_idle)
        on_screen(button(page, "Start"))
        flow.look("lobby-setup")
        press(page, "Cancel")
        flow.step("Choose a time control", lambda: expect(page.get_by_role("dialog")).to_have_count(0))
        flow.transient(button(page, "Play a bot").dblclick, "A game against a bot is not rated.", after_reload=is_idle)
        with flow.offline():
            button(page, "Start").dblclick()
            expect(button(page, "Starting…")).to_be_disabled()
        match = opened_match(page, ann)
        flow.step(terms(page, "casual"))
        assert (len(created), wait_for(lambda: matches_of(ann), "the list")) == (1, [match["id"]])


@at(PHONE)
def test_signing_out_with_no_network_says_that_it_failed(browser, url, size):
    ann = Caller(url, "Ann")
    with open_flow(browser, url, size, ann, expected=["401"]) as flow:
        page = flow.page
        page.on("dialog", lambda question: question.accept())
        page.goto("/")
        name = page.locator("#account summary").get_by_text("Ann")
        flow.transient(name.click, button(page, "Sign out"), after_reload=name)
        with flow.offline():
            press(page, "Sign out")
            flow.check("You are still signed in")
        flow.step(name)
        assert ann.get("/v1/sessions/current").status_code == 200
        name.click()
        press(page, "Sign out")
        flow.step(button(page, "Sign in"))
        assert ann.get("/v1/sessions/current").status_code == 401


@at(LANDSCAPE)
def test_a_newcomer_is_told_what_to_do_in_plain_words(browser, url, size):
    with open_flow(browser, url, size, expected=["401", "422"]) as flow:
        page = flow.page
        page.goto("/")
        sign_in = page.locator("#account").get_by_role("button", name="Sign in")

        def enter_a_short_password():
            page.keyboard.press("Escape")
            expect(page.locator("dialog input[name=password]")).to_have_count(0)
            sign_in.dblclick()
            flow.check("What should we call you?")
            page.get_by_label("Name").fill(f"Newcomer {size}")
            page.get_by_text("Use a password").click()
            enter(page, "Password", "short")

        def create_an_account():
            enter_a_short_password()
            press(page, "Create an account")

        flow.transient(enter_a_short_password, "If you are new here, press “Create an account”.", after_reload=sign_in)
        flow.transient(create_an_account, "The password needs at least 8 characters.", after_reload=sign_in)
        on_screen(page.get_by_role("dialog").get_by_role("alert"))
        flow.look("sign-in-refused")
        press(page, "Play as a guest")
        flow.step(page.locator("#account").get_by_text("Newcomer"))
        same = Caller(url, token=page.evaluate("JSON.parse(localStorage['turnkeep.session']).token"))
        has_ticket = has_one_ticket(page, same)
        button(page, "3+0").click()
        flow.step("Looking for an opponent for a rated 3+0 game", has_ticket)
        seek(same, 7, rated=True)
        flow.check("The search has stopped: it ran out of time, or you started another elsewhere.")
        flow.step("Choose a time control")


@at(PHONE)
def test_a_join_is_announced_wherever_the_player_waits(browser, url, size):
    ann, bob = Caller(url, "Ann"), Caller(url, MARKUP)
    first, second = ann.create(), ann.create()
    with open_flow(browser, url, size, ann) as flow:
        page = flow.page
        for path, match in (("/", first), (f"/m/{second}", second)):
            page.goto(path)
            flow.step(page.locator("#mine" if path == "/" else "#actions input"))
            with flow.offline():
                bob.send(match, "join")
            expect(page.locator("#toasts .toast")).to_have_text([f"{MARKUP} has joined your game.×"])
            expect(page).to_have_title(re.compile("^Opponent found · "))
            flow.step(page.locator("main").get_by_text(MARKUP).first)


def test_a_join_reaches_a_tab_that_has_long_been_hidden(browser, url):
    ann = Caller(url, "Ann")
    match = ann.create()
    with visitor(browser, url, ann) as page:
        page.clock.install()
        page.goto("/")
        expect(page.locator("#mine")).to_be_visible()
        page.evaluate(SET_HIDDEN, True)
        with page.expect_response("**/v1/notices?limit=20"):
            page.clock.fast_forward(11_000)
        Caller(url, "Bob").send(match, "join")
        wait_for(
            lambda: page.clock.fast_forward(5000) or page.title() == "Opponent found · Play · Turnkeep", "the title"
        )
        page.clock.fast_forward(60_000)
        page.evaluate(SET_HIDDEN, False)
        expect(page.locator("#toasts a")).to_have_text(["Bob has joined your game."])
        page.clock.fast_forward(9000)
        expect(page).to_have_title("Play · Turnkeep")


@at(PHONE)
@pytest.mark.parametrize(("post", "join"), [(Caller.create, ["join"]), (challenge, ["accept", cards()])])
def test_withdraw_never_touches_a_game_that_has_been_joined(browser, url, size, post, join):
    ann, bob, _ = start_chess(url, url, clock={"days": 3})
    posted = post(ann)
    with open_flow(browser, url, size, ann, expected=["404"]) as flow:
        page = flow.page
        page.goto("/")
        flow.step(button(page, "Withdraw"))
        if size == PHONE:
            on_screen(page.get_by_role("link", name="My games Needs you"))
        flow.look(f"lobby-mine-{join[0]}")
        with flow.offline():
            press(page, "Withdraw")
            bob.send(posted, *join)
        flow.check("Somebody joined first, so it was not withdrawn.")
        games, withdraw = page.locator("#mine li"), button(page, "Withdraw")
        flow.step(lambda: expect(games).to_have_count(2), lambda: expect(withdraw).to_have_count(0))
        assert ann.match(posted)["status"] == "running"
        posted = post(ann)
        flow.step(withdraw)
        press(page, "Withdraw")
        flow.check("The game is withdrawn.")
        flow.step(games.first, lambda: expect(withdraw).to_have_count(0))
        assert bob.attempt(posted, *join).status_code in (404, 409)


@at(LANDSCAPE)
def test_an_unknown_address_says_so_and_leads_to_the_lobby(browser, url, size):
    with open_flow(browser, url, size, Caller(url, "Ann"), expected=["404"]) as flow:
        page = flow.page
        assert page.goto("/no/such/page").status == 404
        back, name = page.get_by_role("link", name="Back to the lobby"), page.locator("#account").get_by_text("Ann")
        flow.step("There is no page at this address.", name, lambda: on_screen(back))
        flow.look("unknown-address")
        back.click()
        flow.step("Choose a time control")


def test_an_action_that_takes_anothers_place_waits_and_one_that_stays_is_renewed(browser, url):
    with visitor(browser, url) as page:
        page.goto("/")
        pressed = page.evaluate("""async () => {
            const { action, drawControls } = await import("/static/site/presses.js");
            const { div } = await import("/static/site/dom.js");
            const [panel, pressed] = [document.querySelector("footer"), []];
            const drawAndPress = async (offer, seq) => {
                drawControls(panel, div("", div("", offer), action("Accept", () => pressed.push(`${offer} ${seq}`))));
                panel.querySelector("button").click();
                await new Promise((resolve) => setTimeout(resolve));
            };
            await drawAndPress("takeback", 1);
            await drawAndPress("takeback", 2);
            await drawAndPress("draw", 3);
            window.pressed = pressed;
            return pressed;
        }""")
        assert pressed == ["takeback 1", "takeback 2"]
        press(page, "Accept")
        assert page.evaluate("pressed")[2:] == ["draw 3"]


def test_the_servers_refusals_become_plain_words(browser, url):
    ann = Caller(url, "Ann")

    def create(**options):
        return ann.post("/v1/matches", json={"game": "chess", "options": options})

    cases = [
        (ann.post("/v1/players", json={"name": "Bo", "password": "x"}), "The password needs at least 8 characters."),
        (ann.post("/v1/players", json={}), "The name is missing."),
        (create(color="red"), "The side must be 'white', 'black' or 'random'."),
        (create(clock={"days": 61}), "The days must be at most 60."),
        (
            create(rated=True, fen="4k3/8/8/8/8/8/8/4K2R w K - 0 1"),
            "A game from a position of your choice cannot be rated.",
        ),
        (ann.get(f"/v1/matches/{'a' * 16}"), "This game is private, was called off, or does not exist."),
        (ann.attempt(ann.create(), "abort", if_seq=9), "The game changed before that arrived, so it did not count."),
    ]
    with visitor(browser, url) as page:
        page.goto("/")
        said = page.evaluate(
            "(all) => import('/static/site/errors.js').then((words) => all.map((each) => words.errorMessage(each)))",
            [answer.json() for answer, _ in cases],
        )
    assert said == [words for _, words in cases]
