"""The account page, and the sign-in dialog of a site that takes no new players."""

from playwright.sync_api import expect

from tests.e2e.web.flows import PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press
from tests.support.processes import LocalDeployment
from tests.support.wire import Caller


@at(PHONE)
def test_a_guest_sets_a_password_changes_it_and_signs_out_everywhere(browser, shared_redis, tmp_path, size):
    def sign_in(password):
        body = {"name": "Dora B", "password": password}
        return Caller(url, token=guest.post("/v1/sessions", json=body, headers={"User-Agent": MARKUP}).json()["token"])

    with LocalDeployment(shared_redis, tmp_path, PARTITIONS) as deployment:
        closed = deployment.add_gateway("--guests", "off", "--sign-up", "off")
        url = deployment.start().urls[1]
        guest, _ = Caller(url, "Dora"), Caller(url, "Dora", password="someone else")
        with open_flow(browser, url, size, guest, expected=["409", "401"]) as flow:
            page = flow.page
            page.goto("/account")

            def set_password():
                page.get_by_label("Password", exact=True).fill("correct horse")
                press(page, "Set the password")

            flow.transient(set_password, "That name is taken", after_reload="Set the password")
            flow.look("account-guest")
            page.get_by_label("Name", exact=True).fill("Dora B")
            press(page, "Set the password")
            flow.step(page.locator("#account summary", has_text="Dora B"), "Change your password")

            phone, laptop = sign_in("correct horse"), sign_in("correct horse")
            bound, _ = (Caller(url, token=each.post("/v1/session-keys").json()["token"]) for each in (phone, laptop))
            match = bound.create()
            page.reload()
            sessions = page.get_by_role("region", name="Where you are signed in").get_by_role("listitem")
            keys = page.get_by_role("region", name="Session keys")
            expect(sessions.first).to_contain_text(MARKUP)
            flow.step(keys.get_by_role("link", name=match), "Not used in a game yet")
            flow.look("account")
            keys.get_by_role("listitem").filter(has_text=match).get_by_role("button", name="Revoke").click()
            flow.step(
                lambda: expect(keys.get_by_role("listitem")).to_contain_text(["Not used"]),
                lambda: expect(keys).not_to_contain_text(match),
            )
            assert bound.get("/v1/sessions/current").status_code == 401
            sessions.first.get_by_role("button").click()
            flow.step(lambda: expect(sessions).to_have_count(2), expect(keys).to_be_hidden)
            assert [each.get("/v1/account").status_code for each in (phone, laptop)] == [200, 401]

            page.get_by_label("Current password").fill("correct horse")
            enter(page, "New password", "battery staple")
            flow.step(lambda: expect(sessions).to_have_count(1))
            phone = sign_in("battery staple")
            press(page, "Sign out everywhere")
            flow.step("You are not signed in.")
            assert phone.get("/v1/account").status_code == 401

        with open_flow(browser, closed.url, size) as flow:
            page = flow.page
            page.goto("/account")
            opener, dialog = page.locator("#sections").get_by_role("button"), page.get_by_role("dialog")
            buttons = dialog.get_by_role("button")
            flow.transient(opener.click, dialog, lambda: on_screen(buttons.first), after_reload=opener)
            expect(buttons).to_have_text(["Sign in", "Cancel"])
            flow.look("sign-in-only")
            page.get_by_label("Name").fill("Dora B")
            enter(page, "Password", "battery staple")
            flow.step("This device")
