"""The pages of e-mail, which also use every call of the JavaScript client's `email`."""

from playwright.sync_api import expect

from tests.e2e.web.flows import PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press
from tests.support.processes import LocalDeployment, wait_for
from tests.support.smtp import SmtpServer, links_in, start_mail_jobs
from tests.support.wire import Caller

ADDRESS = "dora.with.a.rather.long.address.indeed@mail.example.com"


@at(PHONE)
def test_a_player_confirms_an_address_unsubscribes_and_resets_their_password(browser, shared_redis, tmp_path, size):
    with SmtpServer(tmp_path) as smtp, LocalDeployment(shared_redis, tmp_path, PARTITIONS) as deployment:
        url = deployment.start().urls[0]
        dora = Caller(url, MARKUP, password="correct horse")
        with (
            start_mail_jobs(deployment, smtp, url, "--mail-after-s", "0"),
            open_flow(browser, url, size, dora, expected=["410"]) as flow,
        ):
            page = flow.page
            wait_for(lambda: dora.get("/v1/account/email").json()["available"], "e-mail to be on")
            page.goto("/account")
            page.get_by_label("Address", exact=True).fill(f"Dora <{ADDRESS}>")
            page.get_by_label("Your password", exact=True).fill("correct horse")
            press(page, "Send a confirmation link")
            flow.step("Not confirmed")
            flow.look("email-account")

            confirmation = links_in(smtp.take(ADDRESS))[0]
            page.goto(confirmation[:-1])
            flow.step("This link no longer works.", page.get_by_role("link", name="ask for a new link"))
            page.goto(confirmation)
            flow.step(f"Make {ADDRESS} the address of", lambda: on_screen(page.get_by_role("button", name="Confirm")))
            assert dora.get("/v1/account/email").json()["address"] is None
            press(page, "Confirm")
            flow.step(f"{ADDRESS} is now the address of {MARKUP}.")
            flow.look("email-confirmed")
            page.goto(confirmation)
            flow.step(f"{ADDRESS} is already the address", lambda: expect(page.locator("#step form")).to_have_count(0))

            page.goto("about:blank")
            Caller(url, "Eve").create(opponent=dora.id)
            unsubscribe = links_in(smtp.take(ADDRESS))[-1]
            page.goto(unsubscribe)
            flow.step(lambda: on_screen(page.get_by_role("button", name="Unsubscribe")))
            flow.look("email-unsubscribe")
            press(page, "Unsubscribe")
            flow.step(f"{MARKUP} gets no more e-mail")
            page.goto("about:blank")
            page.goto(unsubscribe)
            flow.check(f"{MARKUP} gets no more e-mail")

            page.evaluate("localStorage.clear()")
            page.goto("/account")
            page.locator("#sections").get_by_role("button").click()
            page.get_by_text("Use a password").click()
            page.get_by_role("link", name="Forgot your password?").click()
            flow.step(page.get_by_label("E-mail address"))
            enter(page, "E-mail address", ADDRESS)
            flow.step("a link is on its way")
            reset = links_in(smtp.take(ADDRESS))[0]
            page.goto(reset)
            flow.step(page.get_by_label("New password"))
            flow.look("email-reset")
            enter(page, "New password", "battery staple")
            flow.step(f"The password of {MARKUP} has changed.")
            assert dora.get("/v1/account").status_code == 401
            page.goto(reset)
            flow.step("This link no longer works.", page.get_by_label("E-mail address"))
            flow.look("email-spent")

            page.goto("/account")
            press(page, "Remove the address")
            flow.step(page.get_by_label("Address", exact=True))
            page.goto(unsubscribe)
            flow.check("This link has expired", page.get_by_role("link", name="Choose which mail you get"))
