"""The ladders of modes, and matches with teams, on the ladder and player pages."""

import re

from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, at, open_flow
from tests.e2e.web.support import PARTITIONS, visitor
from tests.integration.cluster.ratings_support import TABLE_GAME, finish, newcomers, ratings_of
from tests.support.processes import LocalDeployment, wait_for


def lists(locator, *texts):
    return lambda: expect(locator).to_have_text(list(texts))


@at(LANDSCAPE)
def test_a_reader_goes_from_a_game_to_its_modes_and_sees_who_won_with_whom(browser, shared_redis, tmp_path, size):
    with LocalDeployment(shared_redis, tmp_path, PARTITIONS, TABLE_GAME) as deployment:
        url = deployment.start().urls[0]
        ann, bob, cat, _ = players = newcomers(url)
        finish(players, winner=2)
        finish(players, winner=2, leavers=[0])
        wait_for(lambda: ratings_of(cat).get("table.partners") == (1031, 2, 0, 0), "the ladder")
        with open_flow(browser, url, size, ann) as flow:
            page = flow.page
            page.goto("/ladders/table")
            flow.step(
                lists(page.get_by_role("heading", level=1), "Table partners ladder"),
                lists(page.locator("tbody tr").first.locator("> *"), "1", "Cat", "1031", "2", "0", "0"),
            )

            finish([ann, bob], winner=1, partners=False)
            wait_for(lambda: "table" in ratings_of(ann), "the game's own ladder")
            wait_for(lambda: len(ann.listed(f"/v1/players/{ann.id}/matches")) == 3, "the list")
            page.reload()
            flow.look("mode-ladder")
            page.get_by_label("Modes").get_by_role("link", name="Table").click()
            flow.step(lists(page.get_by_role("rowheader").get_by_role("link"), "Bob", "Ann"))
            expect(page.get_by_role("rowheader").first).to_have_accessible_name(re.compile("Bob ?guest"))
            page.get_by_role("table").get_by_role("link", name="Ann").click()
            flow.step(
                lists(page.get_by_role("heading", level=2), "Table 984", "Table partners 999", "Matches"),
                lists(page.locator("#matches .button"), "Lost", "Left", "Won"),
                lambda: expect(page.locator("#matches li").last).to_contain_text("With Cat against Bob, Dan"),
            )
            flow.look("mode-player")

            matches = ann.get(f"/v1/players/{ann.id}/matches").json()["items"]
            in_the_lobby = """async ([matches, id]) => {
                const { statusFor } = await import("/static/lobby/summary.js");
                return matches.map((match) => statusFor(match, id).text);
            }"""
            assert page.evaluate(in_the_lobby, [matches, ann.id]) == ["Lost", "Left", "Won"]


@at(DESKTOP)
def test_a_player_is_told_of_a_match_that_did_not_count_and_of_a_voiding(browser, shared_redis, tmp_path, size):
    token = "an operator's token for tests"
    with LocalDeployment(shared_redis, tmp_path, PARTITIONS, TABLE_GAME) as deployment:
        url = deployment.add_gateway("--operator-token", token).url
        deployment.add_worker("--rated-per-day", "1")
        deployment.wait_until_ready()
        ann, bob = players = newcomers(url, ("Ann", "Bob"))
        finish(players, partners=False)
        wait_for(lambda: ratings_of(bob), "the ladder")
        with open_flow(browser, url, size, bob) as flow, visitor(browser, url, ann) as operator:
            page = flow.page
            # Newest first.
            marks = [page.locator("#matches li").nth(row).locator(".mark") for row in (0, 1)]
            page.goto(f"/p/{bob.id}")
            expect(page.locator("header .badge").last).to_have_text(re.compile(r"\d"))
            with flow.offline():
                finish(players, partners=False)
            expect(page.locator("#toasts")).to_contain_text("This match did not count for your rating")
            wait_for(lambda: len(bob.listed(f"/v1/players/{bob.id}/matches")) == 2, "the list")
            page.reload()
            flow.step(lists(marks[0], "Not counted"), lists(marks[1]), "0 won, 1 lost")
            page.get_by_text("Latest matches that did not count in full").click()
            expect(page.get_by_role("main")).to_contain_text("today's limit")

            operator.on("dialog", lambda dialog: dialog.accept())
            operator.goto("/ops")
            operator.get_by_label("Operator token").fill(token)
            operator.get_by_role("button", name="Unlock").click()
            operator.get_by_label("Player id or link").fill(ann.id)
            operator.get_by_role("button", name="Void results").click()
            expect(operator.locator("#toasts")).to_contain_text("Voided 1 rated result.")
            expect(page.locator("#toasts")).to_contain_text("Your rating changed by +16.")
            page.reload()
            flow.step(lists(marks[0], "Not counted"), lists(marks[1], "Voided"))
            flow.look("uncounted-and-voided")
