"""A report's way from a player's page to an operator's, and what the reported player then sees."""

from playwright.sync_api import expect

from tests.e2e.web.flows import PHONE, at, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press
from tests.support.processes import LocalDeployment
from tests.support.wire import play, start_chess

TOKEN = "an operator token for tests"


@at(PHONE)
def test_a_line_is_reported_and_deleted_and_its_author_is_banned_and_comes_back(browser, shared_redis, tmp_path, size):
    with LocalDeployment(shared_redis, tmp_path, PARTITIONS) as cluster:
        cluster.add_gateway("--operator-token", TOKEN)
        url = cluster.start(gateways=0).urls[0]
        white, black, match = start_chess(url, url, private=True)
        play(white, black, match, "e4 e5")
        for player, text in ((white, "Good luck"), (black, MARKUP)):
            player.post(f"/v1/matches/{match}/chat", json={"text": text})
        with (
            open_flow(browser, url, size, white) as victims,
            open_flow(browser, url, size, black, expected=["403"]) as trolls,
            open_flow(browser, url, size) as operators,
        ):
            victim, troll, ops = victims.page, trolls.page, operators.page
            for page in (victim, troll):
                page.goto(f"/m/{match}?game=chess")
                expect(page.locator("#chat")).to_contain_text(MARKUP)
            comment = victim.get_by_label("Anything that a moderator should know")

            def write_the_report():
                press(victim, "Report this line from Black")
                comment.fill("He is <i>rude</i>")

            victims.transient(write_the_report, comment, after_reload="Good luck")
            victims.look("report")
            press(victim, "Send the report")

            ops.goto("/ops")
            enter(ops, "Operator token", TOKEN)
            operators.step(ops.locator(".reported", has_text=MARKUP), "He is <i>rude</i>")
            press(ops, "Delete line 2")
            victims.step("Good luck", lambda: expect(victim.locator("#chat")).not_to_contain_text(MARKUP))

            def list_matches():
                press(ops, "Mute or ban…")
                press(ops, "List matches")

            operators.transient(list_matches, ops.locator("#player-matches", has_text=match), after_reload="1 open")
            ops.locator("#duration").select_option(label="a day")
            ops.get_by_label("Reason, which").fill(MARKUP)
            ops.once("dialog", lambda dialog: dialog.accept())
            press(ops, "Ban")
            operators.step(ops.locator("#bans", has_text=MARKUP))
            operators.look("ops-reports")
            press(ops, "Uphold")
            operators.step(lambda: expect(ops.locator("#reports-size")).to_have_text("0 open"))

            expect(troll.locator("#ban")).to_contain_text(f"Reason: {MARKUP}")
            troll.goto("/")
            trolls.step(troll.locator("#ban h2", has_text="You are banned until"))
            trolls.look("banned-lobby")
            press(ops, "Lift")
            operators.step("Nobody is banned.")
            # The page asks every 5 s and then reloads, so a jump of its clock could hit the page that is loading.
            expect(troll.locator("#ban")).to_have_count(0, timeout=30_000)
            trolls.step(troll.locator("#account", has_text="Black"))

            troll.goto(f"/p/{white.id}")
            report = troll.get_by_role("button", name="Report this player")
            trolls.transient(report.click, "Send the report", after_reload=report)
            press(troll, "Send the report")
            operators.step(ops.locator("#reports", has_text="White, reported by Black"))
