"""Late presses, double clicks and slow answers on tables, profiles and the account page."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, open_flow
from tests.e2e.web.support import PARTITIONS, enter, press, visitor
from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller, problem
from turnkeep import limits


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    flags = "--game", Path(__file__).with_name("own_leave.py")
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("presses"), PARTITIONS, flags) as deployment:
        yield deployment.start().urls[0]


def click_again(page, control):
    """The second click of a double click, which finds this control under the pointer."""
    control.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_leave_gives_a_seat_back_but_never_concedes(browser, url):
    ann, bob, eve = (Caller(url, name) for name in ("Ann", "Bob", "Eve"))
    with open_flow(browser, url, DESKTOP, bob, expected=["409"]) as flow:
        page = flow.page

        def leave_late(sender, command):
            match = ann.create("walkout")
            bob.send(match, "join")
            page.goto(f"/m/{match}")
            expect(page.get_by_role("button", name="Leave")).to_be_enabled()
            with flow.offline():
                press(page, "Leave")
                sender.send(match, command)
            return match

        leave_late(eve, "join")
        flow.check(page.get_by_role("button", name="Join"), "Eve")
        match = leave_late(ann, "start")
        flow.check("The table changed before that arrived.")
        assert ann.match(match)["status"] == "running"


def test_a_late_withdrawal_does_not_give_up_a_knockout(browser, url):
    ann, bob = Caller(url, "Ann"), Caller(url, "Bob")
    terms = {"name": "Cup", "game": "chess", "format": "knockout"}
    id = ann.post("/v1/tournaments", json=terms).raise_for_status().json()["id"]
    for entrant in (ann, bob):
        entrant.post(f"/v1/tournaments/{id}/join").raise_for_status()
    with visitor(browser, url, bob, expected=["409"]) as page:

        def start_first(route):
            ann.post(f"/v1/tournaments/{id}/start").raise_for_status()
            answers.append(bob.post(f"/v1/tournaments/{id}/leave", json=route.request.post_data_json))
            route.fulfill(status=answers[0].status_code, json=answers[0].json())

        answers = []
        page.route("**/leave", start_first)
        page.goto(f"/t/{id}")
        press(page, "Withdraw")
        page.wait_for_url("**/m/*")
    assert problem(answers[0]) == (409, "already_started")
    assert bob.get(f"/v1/tournaments/{id}").json()["you"]["status"] == "active"


def test_a_double_click_does_not_answer_the_dialog_that_it_opens(browser, url):
    ann, bob = Caller(url, "Ann"), Caller(url, "Bob")
    with visitor(browser, url, ann) as page:
        page.goto(f"/p/{bob.id}")
        for opener, answer in (("Challenge at chess", "Challenge"), ("Report", "Send the report")):
            press(page, opener, exact=False)
            dialog = page.get_by_role("dialog")
            click_again(page, dialog.get_by_role("button", name=answer))
            assert dialog.is_visible(), opener
            press(page, "Cancel")
            expect(dialog).to_have_count(0)


def test_the_account_page_unlinks_one_identity_and_saves_choices_in_order(browser, url):
    linked = [{"id": name, "provider": name, "linked_ms": 0} for name in ("Acme", "Bolt")]
    offered = {"channels": {"email": {}}, "settings": {"email": {"turn": True}}}
    unlinked, choices = [], []
    with visitor(browser, url, Caller(url, "Ann")) as page:
        page.route("**/v1/account/identities*", lambda route: route.fulfill(json={"items": linked[len(unlinked) :]}))
        page.route("**/v1/account/identities/*", lambda route: (unlinked.append(route), route.fulfill(status=204)))
        page.route("**/v1/notifications", lambda route: route.fulfill(json=offered))
        page.route("**/v1/notifications/settings", lambda route: choices.append(route))
        page.goto("/account")
        press(page, "Unlink Acme")
        expect(page.get_by_text("Acme")).to_have_count(0)
        click_again(page, page.get_by_role("button", name="Unlink Bolt"))

        box = page.get_by_label("E-mail: It is my turn")
        with page.expect_request("**/settings"):
            box.uncheck()
        box.check()
        for number, is_on in enumerate((False, True), 1):
            wait_for(lambda number=number: page.evaluate("0") or len(choices) >= number, "the choice")
            assert (len(choices), choices[-1].request.post_data_json) == (number, {"email": {"turn": is_on}})
            choices[-1].fulfill(json=offered)
        assert len(unlinked) == 1


def test_a_form_says_that_it_waits_for_the_server(browser, url):
    held = []
    with visitor(browser, url) as page:
        page.clock.install()
        page.route("**/v1/players", lambda route: held.append(route))
        page.goto("/")
        press(page, "Sign in")
        enter(page, "Name", "Ann")
        wait_for(lambda: page.clock.run_for(1000) or held, "the request")
        expect(page.get_by_role("dialog").get_by_role("status")).to_have_text("Waiting for the server…")
        held[0].continue_()
        expect(page.locator("#account")).to_contain_text("Ann")


def test_my_games_keeps_a_challenge_behind_a_page_of_newer_notices(browser, url):
    ann, bob, eve = (Caller(url, name) for name in ("Ann", "Bob", "Eve"))
    bob.create(opponent=ann.id)
    for _ in range(limits.PAGE_ITEMS // 2):
        eve.send(match := ann.create(), "join")
        eve.send(match, "abort")

    def newest():
        return ann.get("/v1/notices", params={"limit": limits.PAGE_ITEMS}).json()["items"]

    wait_for(lambda: len(notices := newest()) == limits.PAGE_ITEMS and notices[-1]["kind"] != "challenge", "notices")
    with visitor(browser, url, ann) as page:
        page.goto("/")
        expect(page.locator("#mine li", has_text="Bob")).to_contain_text("Challenge")
