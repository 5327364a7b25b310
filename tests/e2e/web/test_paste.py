"""Starting a game of chess from a pasted position or game."""

from functools import partial

from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, PHONE, at, open_flow
from tests.support.wire import Caller, play, start_chess


@at(PHONE)
def test_a_pasted_game_is_played_on_and_a_bad_paste_is_explained(browser, cluster, size):
    url = cluster.urls[0]
    ann = Caller(url, "Ann")
    with open_flow(browser, url, size, ann, expected=["422"]) as flow:
        page = flow.page
        page.goto("/")
        invite = page.get_by_role("button", name="Invite a friend")
        box, start = page.get_by_label("FEN or PGN"), page.get_by_role("button", name="Start", exact=True)
        rated = page.locator("#setup-rated input")

        def set_up(text=""):
            page.keyboard.press("Escape")
            invite.click()
            box.fill("")
            rated.check()
            box.fill(text)

        def start_from(text):
            set_up(text)
            start.click()

        def has_no_game():
            flow.check("Choose a time control")
            assert ann.listed(f"/v1/players/{ann.id}/matches") == []

        flow.transient(set_up, "This game is rated", box, after_reload=has_no_game)
        for text, cause in [("“8/8/8/8/8/8/8/4K2R_W_K_–”", "missing king"), ("1. e4 e5 2. Sf3", "'Sf3' is not a move")]:
            refusal = page.locator("#setup-error", has_text=cause)
            flow.transient(partial(start_from, text), refusal, after_reload=has_no_game)
            expect(box).to_have_value(text)
        expect(rated).not_to_be_checked()
        flow.look("paste-box")
        paste = partial(set_up, '[White "Ann"]\n\n1. e4 e5 2. ♘f3!? {best} 1-0')
        flow.transient(paste, "A game from a pasted position or game is not rated.", after_reload=has_no_game)
        start.click()
        page.wait_for_url("**/m/*")
        flow.step(
            lambda: expect(page.locator("#terms")).to_contain_text("casual · from a pasted game"),
            lambda: expect(page.locator("#moves")).to_contain_text("f3"),
        )


@at(DESKTOP)
def test_the_buttons_count_only_the_moves_made_since_the_paste(browser, cluster, size):
    url = cluster.urls[0]
    white, black, match = start_chess(url, url, pgn="1. e4 e5 2. Nf3 Nc6")
    with open_flow(browser, url, size, white) as flow:
        page = flow.page
        takeback, abort = (page.get_by_role("button", name=name) for name in ("Takeback", "Abort"))
        page.goto(f"/m/{match}")
        flow.step(abort, lambda: expect(takeback).to_be_disabled())
        play(white, black, match, "Bb5 a6")
        flow.step(lambda: expect(takeback).to_be_enabled(), lambda: expect(abort).to_be_hidden())
        takeback.click()
        flow.step("You have asked for a takeback.")
        black.send(match, "accept_takeback")
        flow.step(lambda: expect(page.locator("#moves li")).to_have_count(2), lambda: expect(takeback).to_be_disabled())
        abort.click()
        flow.step(page.locator("#standing", has_text="called off"))
