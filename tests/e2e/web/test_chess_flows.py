"""The chess page through reloads, a cut network, old links and small screens."""

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press
from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller, play, start_chess

SMALL_PHONE = {"width": 375, "height": 620}
CLOCK = {"initial_s": 1800, "increment_s": 2}
# Presses the Accept of a draw as soon as it appears, as a click that was already on its way would.
PRESS_A_NEW_ACCEPT = """() => {
    const pressed = (window.pressed = new Set());
    new MutationObserver(() => {
        for (const accept of document.querySelectorAll(".question .primary")) {
            if (accept.closest(".question").textContent.includes("draw") && !pressed.has(accept)) {
                pressed.add(accept);
                accept.click();
            }
        }
    }).observe(document.getElementById("actions"), { childList: true, subtree: true });
}"""
TOASTS = [
    "Bob has joined your game.",
    "You were paired before the search could be stopped, so this is a casual 15+10 game.",
    "The game changed before that arrived, so it did not count.",
]
SHOW_TOASTS = """async (texts) => {
    const { toast } = await import("/static/site/toasts.js");
    for (const text of texts) toast(text);
}"""


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("chess-flows"), PARTITIONS) as deployment:
        yield deployment.start().urls[0]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def in_view(page, *locators):
    """At the flow's size, and on a smaller phone if that is a phone's."""

    def check():
        on_screen(*locators)
        if (size := page.viewport_size)["width"] < size["height"]:
            page.set_viewport_size(SMALL_PHONE)
            on_screen(*locators)
            page.set_viewport_size(size)

    return check


def absent(locator):
    return lambda: expect(locator).to_have_count(0)


@at(PHONE)
def test_an_invitation_shows_its_terms_and_a_dead_link_says_why(browser, url, size):
    ann, bob = Caller(url, MARKUP), Caller(url, "Bob")
    good, used, cancelled = (ann.create(color="white", private=True, rated=True, clock=CLOCK) for _ in range(3))
    bob.send(used, "join")
    with open_flow(browser, url, size, expected=["404"]) as flow:
        page, join = flow.page, button(flow.page, "Join")
        page.goto(f"/m/{used}")
        flow.step("This invitation has been used", "If it is yours, sign in.", absent(join))
        flow.look("chess-used-link")
        page.goto(f"/m/{'a' * 16}?game=chess")
        flow.step("There is no game to join here", absent(join))
        page.goto(f"/m/{cancelled}?game=chess")
        flow.step(join)
        ann.send(cancelled, "abort")
        flow.step("This invitation was cancelled", absent(join))

        page.goto(f"/m/{good}?game=chess")
        terms = "Chess · 30+2 · rated · creator plays White"
        flow.step(f"{MARKUP} invites you to a rated game.", terms, in_view(page, join, page.locator("#terms")))
        flow.look("chess-invitation")
        flow.transient(join.click, "What should we call you?", after_reload=join)
        enter(page, "Name", "Newcomer")
        ready = button(page, "I am ready")
        flow.step(in_view(page, ready))
        # The opponent's own "ready" moves `seq` on, and must not undo this one.
        with flow.offline():
            ready.click()
            ann.send(good, "ready")
        flow.check("White to move", lambda: expect(page.locator("#toasts")).not_to_contain_text("did not count"))
        flow.step("White to move", absent(ready))


@at(DESKTOP)
def test_a_press_acts_only_on_the_game_that_it_was_drawn_for(browser, url, size):
    white, black = Caller(url, "White"), Caller(url, "Black")
    match = white.create(color="white", rated=True, lobby=False, clock=CLOCK)
    with open_flow(browser, url, size, white) as flow:
        page = flow.page
        page.goto(f"/m/{match}")
        flow.step(in_view(page, page.get_by_label("Send this link")), "rating 1000")
        flow.look("chess-waiting")
        with flow.offline():
            press(page, "Cancel the game")
            black.send(match, "join")
        flow.check("so it did not count", "Your turn")
        flow.step("Your turn")

        play(white, black, match, "e4 e5")
        black.send(match, "offer_takeback")
        accept = page.locator(".question", has_text="takeback").get_by_role("button", name="Accept")
        clocks = page.locator(".clock").all()
        flow.step(in_view(page, accept, page.locator("#board"), *clocks))
        place = accept.bounding_box()
        page.evaluate(PRESS_A_NEW_ACCEPT)
        black.send(match, "offer_draw")
        flow.check("Black offers a draw.")
        assert (accept.bounding_box(), page.evaluate("pressed.size")) == (place, 1)
        flow.look("chess-two-offers")
        flow.step("Black offers a draw.", accept)
        accept.click()
        flow.step(lambda: expect(page.locator("#moves button")).to_have_text(["e4"]))
        assert white.match(match)["status"] == "running"

        # Sent as an offer, it would arrive as an acceptance.
        with flow.offline():
            press(page, "Offer draw")
            black.send(match, "offer_draw")
        flow.check("so it did not count", "Black offers a draw.")
        flow.step("Black offers a draw.")
        assert white.match(match)["status"] == "running"


@at(LANDSCAPE)
def test_offers_notes_and_the_promotion_dialog_end_when_they_no_longer_apply(browser, url, size):
    white, black, match = start_chess(url, url, fen="7k/1P6/8/8/8/8/8/K7 w - - 0 1", clock=CLOCK)
    with open_flow(browser, url, size, white) as flow:
        page, offer = flow.page, button(flow.page, "Offer draw")
        page.goto(f"/m/{match}")
        flow.step(page.locator("#typed"), in_view(page, page.locator("#board"), offer))
        offer.click()
        flow.step("You have offered a draw.")
        black.send(match, "decline_draw")
        flow.check("The draw was declined.")
        flow.step(page.locator("#typed"), lambda: expect(offer).to_be_disabled())
        play(white, black, match, "Ka2 Kh7")
        flow.step(lambda: expect(offer).to_be_enabled())
        offer.click()
        flow.step("You have offered a draw.")

        def push_the_pawn():
            for square in ("b7", "b8"):
                page.locator(f'[data-square="{square}"]').click()

        flow.transient(push_the_pawn, button(page, "Queen"), after_reload="You have offered a draw.")
        black.send(match, "decline_draw")
        flow.check("The draw was declined.", button(page, "Queen"))
        flow.look("chess-promotion")
        black.send(match, "resign")
        expect(page.locator("#promotion")).to_be_hidden()
        expect(page.locator("#note")).to_be_empty()
        flow.step("White wins by resignation", in_view(page, page.locator("#standing"), button(page, "Rematch")))


@at(PHONE)
def test_news_is_on_screen_or_pointed_to(browser, url, size):
    white, black, match = start_chess(url, url, clock=CLOCK)
    play(white, black, match, "e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 O-O Be7")
    with open_flow(browser, url, size, white) as flow:
        page = flow.page

        def reach(sign, news):
            if size != DESKTOP:
                flow.check(in_view(page, button(page, sign)))
                flow.look(f"chess-{sign.split()[-1]}")
                press(page, sign)
            flow.check(lambda: on_screen(news), absent(button(page, sign)))

        page.goto(f"/m/{match}")
        flow.step(page.locator("#chat"))
        black.send(match, "offer_draw")
        flow.step(in_view(page, button(page, "Accept"), page.locator("#board"), *page.locator(".clock").all()))
        flow.check(page.locator("#chat"))
        with flow.offline():
            assert black.post(f"/v1/matches/{match}/chat", json={"text": "A draw, surely?"}).is_success
        reach("New message", page.get_by_role("log").filter(has_text="A draw, surely?"))
        flow.step(page.get_by_role("log").filter(has_text="A draw, surely?"))
        page.evaluate("document.body.style.paddingBottom = '100vh'; scrollTo(0, document.body.scrollHeight)")
        black.send(match, "resign")
        on_screen(button(page, "The game is over"))
        press(page, "The game is over")
        flow.step("White wins by resignation", lambda: on_screen(page.locator("#standing")))


@at(PHONE)
def test_toasts_keep_off_the_board_and_each_gets_its_time(browser, url, size):
    white, black, match = start_chess(url, url, clock=CLOCK)
    play(white, black, match, "e4 e5")
    black.send(match, "offer_draw")
    with open_flow(browser, url, size, white) as flow:
        page = flow.page
        toasts, board = page.locator(".toast:visible"), page.locator("#board")

        def clear_of_the_board():
            edge = board.bounding_box()
            for box in (toast.bounding_box() for toast in toasts.all()):
                assert box["y"] + box["height"] <= edge["y"] or box["x"] + box["width"] <= edge["x"]

        page.clock.install()
        page.goto(f"/m/{match}")
        flow.check(button(page, "Accept"), page.locator("#chat"))
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)
        page.evaluate(SHOW_TOASTS, [*TOASTS, TOASTS[-1]])
        for shown in [TOASTS] if size == DESKTOP else [[text] for text in reversed(TOASTS)]:
            expect(toasts.locator("span")).to_have_text(shown)
            flow.check(clear_of_the_board, in_view(page, *toasts.all(), *page.locator(".clock").all()))
            on_screen(button(page, "Accept"))
            wait_for(lambda gone=shown[0]: page.clock.run_for(4000) or not page.get_by_text(gone).count(), "its end")
        page.clock.resume()
        page.evaluate(SHOW_TOASTS, TOASTS[:2])
        flow.look("chess-toasts")


@at(DESKTOP)
def test_ratings_change_and_a_rematch_survives_a_reload(browser, url, size):
    white, black, match = start_chess(url, url, rated=True, clock=CLOCK)
    path = f"/v1/matches/{match}/rematch"

    def offered():
        return wait_for(lambda: black.get(path).json()["match"], "the offer")["id"]

    def ratings(*texts):
        return lambda: expect(page.locator(".seat-rating")).to_have_text([f"rating {text}" for text in texts])

    with open_flow(browser, url, size, white) as flow:
        page = flow.page
        page.goto(f"/m/{match}")
        flow.step(ratings("1000", "1000"), page.locator("#typed"))
        play(white, black, match, "f3 e5 g4 Qh4")
        flow.step(ratings("1000 +16", "1000 \N{MINUS SIGN}16"), button(page, "Rematch"))
        press(page, "Rematch")
        flow.step("You have offered a rematch.")
        with flow.offline():
            black.send(first := offered(), "join")
        page.wait_for_url(f"**/m/{first}?*")
        flow.step(ratings("984", "1016"))

        page.goto(f"/m/{match}")
        flow.step(page.get_by_role("link", name="Go to the rematch"))
        black.send(first, "resign")
        flow.step(button(page, "Rematch"))
        second = black.post(path, json={"options": {"lobby": False}}).json()["id"]
        flow.step("Your opponent offers a rematch.", in_view(page, button(page, "Accept")))
        flow.look("chess-rematch")
        press(page, "Accept")
        page.wait_for_url(f"**/m/{second}?*")
        flow.step("White to move")
