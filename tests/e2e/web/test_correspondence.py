"""The correspondence pages, in a browser."""

import httpx
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import press
from tests.support.browser import open_page
from turnkeep.client.http import tls_context


def begin(page, url, white="Ann", black="Bob"):
    page.goto(f"{url}/c/")
    page.get_by_label("White").fill(white)
    page.get_by_label("Black").fill(black)
    page.get_by_role("button", name="Begin").click()
    expect(page.locator("#standing")).to_contain_text("(white) to move")


def square(page, name):
    return page.locator(f'[data-square="{name}"]')


def drag(page, move):
    expect(square(page, move[:2]).locator(".movable")).to_be_visible()
    with page.expect_navigation():
        square(page, move[:2]).drag_to(square(page, move[2:]))


def play(board, moves):
    """As the other player's program. Returns the last board's link."""
    with httpx.Client(trust_env=False, follow_redirects=True, verify=tls_context()) as http:
        for move in moves.split():
            board = str(http.get(f"{board}?!{move}", headers={"Accept": "application/json"}).url)
            assert "?" not in board
            http.cookies.clear()
    return board


def leave(page):
    """Returns the board's link. An open board would follow the moves that the test makes next."""
    board = page.url
    page.goto("/c/")
    return board


@at(DESKTOP)
def test_two_browsers_play_to_mate_by_dragging(cluster, browser, size):
    url, clipboard = cluster.urls[0], ["clipboard-read", "clipboard-write"]
    with (
        open_flow(browser, url, size, expected=["status of 4"], permissions=clipboard) as whites,
        open_flow(browser, url, size) as blacks,
    ):
        white, black = whites.page, blacks.page
        begin(white, url, "<script>alert(1)</script>")
        drag(white, "f2f5")
        expect(white.get_by_role("alert")).to_contain_text("f2-f5 is not legal")
        drag(white, "f2f3")
        whites.step(lambda: expect(white.locator(".moved")).to_have_count(2))
        white.get_by_role("button", name="Copy link").click()
        expect(white.get_by_role("button", name="Copied")).to_be_visible()
        black.goto(white.evaluate("navigator.clipboard.readText()"))
        blacks.step("Bob (black) to move")
        drag(black, "e7e5")
        drag(white, "g2g4")
        # Otherwise her page could be drawn after his answer, and stay as an older board.
        expect(white.locator("#standing")).to_have_text("Bob (black) to move")
        with black.expect_navigation():
            black.get_by_role("button", name="Update").click()
        expect(square(black, "d8").locator(".movable")).to_be_visible()
        square(black, "d8").click()
        square(black, "h4").click()
        for page in (black, white):
            expect(page.locator("#standing")).to_have_text("Bob wins by checkmate, 0-1")
            expect(page.locator(".check img")).to_have_attribute("alt", "white king on e1")
        blacks.step("Bob wins by checkmate, 0-1")
        white.goto("/c/")
        whites.step(white.locator("#games", has_text="<script>alert(1)</script> v Bob"))


def test_the_page_works_without_javascript(cluster, browser):
    with open_page(browser, java_script_enabled=False) as page:
        begin(page, cluster.urls[0])
        for move in ["a4", "h5", "1d1e", "h4", "a6", "h3", "axb7", "hxg2", "2g1h"]:
            page.get_by_label("Move", exact=True).fill(move)
            page.get_by_label("Promote to").select_option("Knight")
            page.get_by_role("button", name="Move").click()
            page.get_by_role("button", name="Forget that").click()
        expect(square(page, "a8").locator("img")).to_have_attribute("alt", "white knight on a8")
        page.get_by_role("button", name="Resign").click()
        page.get_by_role("button", name="Yes, resign").click()
        expect(page.locator("#standing")).to_have_text("Ann wins by resignation, 1-0")


@at(LANDSCAPE)
def test_begin_keeps_the_names_through_a_refusal_and_a_cut_network(browser, cluster, size):
    with open_flow(browser, cluster.urls[0], size, expected=["422"]) as flow:
        page = flow.page
        page.goto("/c/")

        def begin_without_black():
            page.get_by_label("White").fill("Ann")
            page.get_by_label("Black").fill(" ")
            press(page, "Begin")

        refusal = page.get_by_role("alert").filter(has_text="Black: ")
        flow.transient(begin_without_black, refusal, after_reload=page.get_by_role("button", name="Begin"))
        page.get_by_label("Black").fill("Bob")
        with flow.offline():
            press(page, "Begin")
            flow.check("The server did not answer.")
        press(page, "Begin")
        flow.step(page.locator("#standing", has_text="Ann (white) to move"))


@at(PHONE)
def test_the_winner_sees_that_the_mate_was_replaced(browser, cluster, size):
    with open_flow(browser, cluster.urls[0], size) as flow:
        page = flow.page
        begin(page, cluster.urls[0])
        flow.step("Do you play black? Send this link to Ann", lambda: on_screen(page.locator("#board")))
        expect(page.locator(".row-label, .column-label")).to_have_text([*"87654321abcdefgh"])
        flow.look("correspondence-first")
        before_blunder = play(leave(page), "f3 e5")
        page.goto(play(before_blunder, "g4") + "?!Qh4")
        mate = page.url
        flow.step("Bob wins by checkmate", "Send this link to Ann", lambda: on_screen(page.locator("#send")))
        flow.look("correspondence-mate")

        play(before_blunder, "g3~N")
        notice = page.locator(".replaced")
        flow.step("Bob (black) to move", "Ann (white) replaced the latest board with g3", lambda: on_screen(notice))
        flow.look("correspondence-replaced")
        notice.get_by_role("link", name="after Qh4#: Bob wins by checkmate").click()
        expect(page).to_have_url(mate)
        flow.step("This board's line was abandoned", page.get_by_role("link", name="Go to the latest board"))
        page.goto("/c/")
        flow.step("Ann (white) replaced the latest board with g3")
        flow.look("correspondence-start")


@at(LANDSCAPE)
def test_a_move_on_an_abandoned_line_asks_first(browser, cluster, size):
    with open_flow(browser, cluster.urls[0], size, expected=["404"]) as flow:
        page = flow.page
        begin(page, cluster.urls[0])
        first = leave(page)
        abandoned = play(first, "e4 e5 Nf3")
        new_line = play(first, "d4~N")
        page.goto(abandoned)
        flow.step("This board's line was abandoned")
        drag(page, "b8c6")
        replace = page.get_by_role("button", name="Replace it")
        flow.step("line was abandoned", "Replace the latest board with Nc6?", lambda: on_screen(replace))
        flow.look("correspondence-question")
        expect(page.get_by_role("link", name="Go to the latest board")).to_have_attribute(
            "href", httpx.URL(new_line).path
        )
        replace.click()
        flow.step("Bob (black) replaced the latest board with Nc6", "Send this link to Ann")
        expect(page.locator("#replacements li")).to_have_count(2)
        flow.look("correspondence-history")
        page.goto(abandoned[:-1])
        flow.step("This link is damaged")
        flow.look("correspondence-damaged")


@at(DESKTOP)
def test_a_link_that_no_person_opened_asks_and_so_does_resign(browser, cluster, size):
    with open_flow(browser, cluster.urls[0], size) as flow:
        page = flow.page
        begin(page, cluster.urls[0])
        first = page.url
        office = httpx.get(f"{first}?!e4", headers={"User-Agent": "Microsoft Office/16.0"}, trust_env=False)
        page.goto(office.headers["location"])
        flow.step("Play e4 for Ann (white)?", "Move count 0")
        press(page, "Play it")
        flow.step("Send this link to Bob")
        page.goto(play(leave(page), "e5"))
        flow.step("Ann (white) to move")
        press(page, "Resign")
        flow.step("Resign for Ann (white)?", lambda: on_screen(page.get_by_role("button", name="Yes, resign")))
        flow.look("correspondence-resign")
        with flow.offline():
            press(page, "Yes, resign")
            flow.check("The server did not answer. Try again.", lambda: on_screen(page.locator("#fault")))
        page.get_by_role("button", name="Yes, resign").dblclick()
        flow.step("Bob wins by resignation", "Send this link to Bob")
