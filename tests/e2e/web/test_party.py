"""A party in the web app: its link, its members, its chat and its search."""

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press
from tests.support.processes import ROOT, LocalDeployment, wait_for
from tests.support.wire import Caller


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    flags = "--game", ROOT / "tests/support/table_game.py"
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("party"), PARTITIONS, flags) as deployment:
        yield deployment.start().urls[0]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def party_of(player):
    return next(iter(player.get("/v1/parties").json()["items"]), None)


def ask(sender, party, what, **body):
    sender.post(f"/v1/parties/{party}/{what}", json=body or None).raise_for_status()


@at(DESKTOP)
def test_a_leader_gathers_a_party_and_takes_it_to_a_game(browser, url, size):
    ann, bob = Caller(url, "Ann"), Caller(url, MARKUP)
    with open_flow(browser, url, size, ann, expected=["409", "422"]) as flow:
        page = flow.page
        page.goto("/party")
        flow.step("You are not in a party.", lambda: on_screen(button(page, "Start a party")))
        flow.look("party-outside")
        button(page, "Start a party").dblclick()
        flow.step("You lead the party.", "A party cannot queue for the card arena")
        party = page.get_by_label("Anyone with this link").input_value().rpartition("/party/")[2]
        ask(bob, party, "join")
        ask(bob, party, "chat", text=MARKUP)
        enter(page, "Message", "hello")
        lines = page.get_by_role("log").locator("p")
        flow.step(button(page, f"Remove {MARKUP}"), lambda: expect(lines).to_contain_text([MARKUP, "hello"]))
        flow.look("party")

        press(page, f"Remove {MARKUP}")
        flow.step(lambda: expect(page.locator("#members li")).to_have_count(1))
        enter(page, "Or invite a player", f" {url}/p/{bob.id} ")
        flow.check("The invitation is on its way.")
        ask(bob, party, "join")
        flow.step(button(page, f"Remove {MARKUP}"))

        page.get_by_role("combobox", name="Game").select_option("table")
        press(page, "Find a game")
        flow.check("Friends can be opponents only in an unrated game.")
        page.get_by_text("Options", exact=True).click()
        page.get_by_label("Partners").check()
        flow.step(lambda: expect(page.get_by_label("Partners")).to_be_checked())
        page.get_by_text("Options", exact=True).click()
        flow.look("party-options")
        press(page, "Find a game")
        flow.step("Looking for a game of table", lambda: on_screen(button(page, "Stop")))
        flow.look("party-searching")
        with flow.offline():
            press(page, "Stop")
            flow.check("Stopping the search")
        flow.step(button(page, "Find a game"))
        assert bob.listed("/v1/tickets") == []

        page.get_by_role("combobox", name="Game").select_option("chess")
        press(page, "Find a game")
        page.wait_for_url("/m/*")
        flow.step(page.locator("main").get_by_text(MARKUP).first)
        match = bob.match(page.url.partition("/m/")[2][:16])
        assert ({seat["id"] for seat in match["seats"]}, match["view"]["rated"]) == ({ann.id, bob.id}, False)

        page.goto("/party")
        press(page, f"Make leader: {MARKUP}")
        flow.step("The leader starts the search.")
        press(page, "Leave the party")
        flow.step("You are not in a party.")
        assert [member["id"] for member in party_of(bob)["members"]] == [bob.id]


@at(PHONE)
def test_a_newcomer_joins_by_the_link_until_it_is_no_longer_good(browser, url, size):
    ann = Caller(url, "Ann")
    party = ann.post("/v1/parties", json={"max_size": 2}).json()["id"]
    ticket = {"game": "table", "party": party, "options": {"rated": False, "most": 2}}
    with open_flow(browser, url, size, expected=["404"]) as flow:
        page = flow.page
        join = button(page, "Join the party")
        page.goto(f"/party/{party}")
        flow.step("Ann", "It has 1 member.", lambda: on_screen(join))
        flow.look("party-invitation")
        join.click()
        enter(page, "Name", "Bob")
        flow.step("The leader starts the search.")
        bob = party_of(ann)["members"][1]["id"]

        page.get_by_role("combobox", name="Game").select_option("table")
        page.get_by_text("Your own choices", exact=True).click()
        page.get_by_label("Deck").fill("loud")
        press(page, "Save")
        flow.check("Saved.")
        flow.step(lambda: expect(page.get_by_label("Deck")).to_have_value("loud"))
        flow.look("party-member")
        ann.post("/v1/tickets", json=ticket).raise_for_status()
        page.wait_for_url("/m/*")
        flow.step("The match has started.")
        page.get_by_text("The game's state").click()
        flow.check('"deck": "loud"')

        ann.post("/v1/tickets", json=ticket).raise_for_status()
        flow.check("Your party is looking for a game", page.locator("#toasts a[href^='/m/']"))

        ask(ann, party, "remove", player=bob)
        flow.check("Ann removed you from the party.")
        page.goto(f"/party/{party}")
        flow.step("The leader has removed you.", lambda: expect(join).to_have_count(0))
        ask(ann, party, "invite", player=bob)
        ask(Caller(url, "Eve"), party, "join")
        page.get_by_role("link", name="Ann invites you to a party.").first.click()
        flow.step("This party is full.", lambda: expect(join).to_have_count(0))

        ask(ann, party, "remove", player=party_of(ann)["members"][1]["id"])
        ask(ann, party, "leave")
        wait_for(lambda: page.reload().status == 404, "the party to end")
        flow.step("This party has ended")
        flow.look("party-ended")
