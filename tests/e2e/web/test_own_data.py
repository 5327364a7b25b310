"""The account page's section for a player's own data."""

import json

from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, at, open_flow
from tests.e2e.web.support import MARKUP, press
from tests.support.processes import ROOT
from tests.support.wire import Caller, problem, studio_at


@at(DESKTOP)
def test_a_player_sees_and_downloads_their_data_and_erases_it_only_after_confirming(browser, deployment, size):
    deployment.flags = "--game", ROOT / "tests/support/table_game.py"
    url = deployment.start().urls[0]
    player = Caller(url, "Dora")
    match = player.create()
    player.post(f"/v1/matches/{match}/chat", json={"text": MARKUP})
    player.http.put(f"/v1/blocks/{Caller(url, 'Eve').id}").raise_for_status()
    changes = [{"document": "wallet", "add": {"coins": 120}}, {"document": "decks", "add": {"own": ["red", MARKUP]}}]
    studio_at(url).post(f"/v1/server/players/{player.id}/data/collect", json={"changes": changes}).raise_for_status()
    with open_flow(browser, url, size, player, expected=["401"]) as flow:
        page = flow.page
        page.goto("/account")
        kept = page.get_by_role("region", name="What your games keep")
        flow.step(kept.get_by_text("120"), kept.get_by_text(f"red, {MARKUP}"), "Blocked players")
        flow.look("own-data")
        press(page, "Unblock Eve")
        flow.check("Unblocked")
        flow.step(kept, lambda: expect(page.get_by_role("button", name="Unblock")).to_have_count(0))
        with page.expect_download() as download:
            press(page, "Download your data")
        assert [line["text"] for line in json.loads(download.value.path().read_text())["chat"]] == [MARKUP]

        page.once("dialog", lambda dialog: dialog.dismiss())
        press(page, "Erase your account")
        assert player.get("/v1/account").status_code == 200
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Erase your account")
        flow.step("You are not signed in.")
    assert problem(player.get("/v1/account")) == (401, "invalid_token")
