"""The table of a game that has no pages of its own."""

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import LANDSCAPE, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press
from tests.support.processes import ROOT, LocalDeployment
from tests.support.wire import Caller


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    flags = "--game", ROOT / "tests/support/table_game.py"
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("table"), PARTITIONS, flags) as deployment:
        yield deployment.start().urls[0]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@at(LANDSCAPE)
def test_a_host_fills_a_table_and_starts_it_only_with_those_whom_they_saw(browser, url, size):
    ann, bob, eve = Caller(url, "Ann"), Caller(url, MARKUP), Caller(url, "Eve")
    with open_flow(browser, url, size, ann) as flow:
        page = flow.page
        page.goto("/board/table")
        open_one = page.get_by_role("link", name="Open a table")
        flow.step(open_one)
        open_one.click()
        partners, private = page.get_by_label("Partners"), page.get_by_label("Private")
        partners.check()
        private.check()
        flow.step(expect(partners).to_be_checked, expect(private).to_be_checked)
        private.uncheck()
        flow.look("table-new")
        button(page, "Open the table").dblclick()
        page.wait_for_url("/m/*")
        (match,) = ann.listed(f"/v1/players/{ann.id}/matches")
        flow.step("1 of 6 seats are taken. It can start with 2, 4, or 6 players. Rated.")
        expect(button(page, "Start")).to_have_count(0)

        bob.send(match, "join")
        flow.step(MARKUP, lambda: on_screen(button(page, "Start")))
        flow.look("table-host")
        with flow.offline():
            press(page, "Start")
            bob.send(match, "leave")
            eve.send(match, "join")
        flow.check("The table changed before that arrived.")
        flow.step(button(page, "Remove Eve"))
        press(page, "Remove Eve")
        flow.step("1 of 6 seats are taken.")
        press(page, "Add bot Passer (unrated)")
        flow.step("2 of 6 seats are taken.", "Team 2 · Bot")
        press(page, "Start")
        flow.step("The match has started.", "Team 2 · Bot")
        ann.send(match, "win")
        flow.step("The match is over. Unrated.", "Team 1 · Place 1")
        flow.look("table-over")


@at(PHONE)
def test_a_guest_takes_a_seat_by_a_private_link_changes_sides_and_leaves(browser, url, size):
    ann = Caller(url, "Ann")
    match = ann.create("table", partners=True, most=4, private=True)
    with open_flow(browser, url, size, expected=["404"]) as flow:
        page = flow.page
        page.goto(f"/m/{match}?game=table")
        flow.step("Ann", "Rated.", lambda: on_screen(button(page, "Join")))
        flow.look("table-invitation")
        page.get_by_label("Deck").fill("loud")
        flow.transient(
            button(page, "Join team 1").click,
            "What should we call you?",
            after_reload=lambda: expect(page.get_by_label("Deck")).to_have_value("loud"),
        )
        enter(page, "Name", "Bob")
        own_seat = page.locator("#seats li", has_text="Bob")
        team_chat = page.get_by_role("region", name="Team chat")
        flow.step(team_chat)
        ann.post(f"/v1/matches/{match}/chat", json={"text": "a secret", "room": "team"}).raise_for_status()
        flow.step(lambda: expect(own_seat).to_contain_text("Team 1"), team_chat.get_by_text("a secret"))

        press(page, "Sit here: seat 2")
        flow.step(lambda: expect(own_seat).to_contain_text("Team 2"), team_chat)
        ann.post(f"/v1/matches/{match}/chat", json={"text": "another", "room": "team"}).raise_for_status()
        team_chat.get_by_role("textbox").fill("alone here")
        page.keyboard.press("Enter")
        flow.step(team_chat.get_by_text("alone here"), lambda: expect(team_chat).not_to_contain_text("another"))
        flow.look("table-guest")

        press(page, "Leave")
        flow.step(button(page, "Join"))
        ann.send(match, "abort")
        flow.step(lambda: expect(page.locator("#seats li")).to_have_count(0))
        expect(button(page, "Join")).to_have_count(0)
        flow.look("table-dead-link")
