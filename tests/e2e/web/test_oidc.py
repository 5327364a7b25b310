"""The code flow in a browser, against a real provider. This is also the test of the JavaScript client's part."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, press
from tests.support.oidc_provider import OidcProvider
from tests.support.processes import LocalDeployment, free_port
from tests.support.wire import Caller


@pytest.fixture(scope="module")
def site(shared_redis, tmp_path_factory):
    port = free_port()
    with OidcProvider() as acme, LocalDeployment(shared_redis, tmp_path_factory.mktemp("oidc"), PARTITIONS) as cluster:
        acme.register(f"http://127.0.0.1:{port}/sign-in/Acme")
        cluster.add_gateway(*acme.flags, port=port)
        yield cluster.start(gateways=0).urls[0], acme


@contextlib.contextmanager
def visiting(browser, url, size, player=None):
    with open_flow(browser, url, size, player, expected=("409", "404")) as flow:
        # The provider's page would load its style from the internet.
        flow.page.route("https://**/*", lambda route: route.fulfill(body="", content_type="text/css"))
        yield flow


def approve(page, subject):
    page.get_by_placeholder("sub").fill(subject)
    press(page, "Authorize")


@at(LANDSCAPE)
def test_a_newcomer_signs_in_and_returns_to_their_page(browser, site, size):
    url, acme = site
    acme.http.put("/users/newcomer", json={"name": MARKUP})
    with visiting(browser, url, size) as flow:
        page = flow.page
        page.goto("/ladders/chess")
        sign_in = page.locator("#account").get_by_role("button", name="Sign in")
        flow.transient(sign_in.click, page.get_by_role("button", name="Continue with Acme"), after_reload=sign_in)
        flow.look("oidc-sign-in")
        press(page, "Continue with Acme")
        press(page, "Deny")
        flow.step("That sign-in was not completed.")
        page.get_by_role("link", name="Go back").click()
        press(page, "Sign in")
        press(page, "Continue with Acme")
        approve(page, "newcomer")
        page.wait_for_url("/ladders/chess")
        flow.step(page.locator("#account summary", has_text=MARKUP))


@at(DESKTOP)
def test_a_code_from_somebody_elses_flow_signs_nobody_in(browser, site, size):
    url, acme = site
    body = {"redirect_uri": f"{url}/sign-in/Acme"}
    started = Caller(url).post("/v1/identity-providers/Acme/authorizations", json=body).json()
    with visiting(browser, url, size) as flow:
        page = flow.page
        page.goto(acme.approve(started["url"], "somebody"))
        expect(page.locator("#outcome")).to_contain_text("That sign-in was not completed.")
        flow.step(lambda: expect(page.locator("#account")).to_have_text("Sign in"))
        assert page.url == body["redirect_uri"]


@pytest.mark.parametrize("reloads", [0, 2])
def test_a_guest_switches_to_the_player_who_has_the_identity(browser, site, reloads):
    url, acme = site
    token = Caller(url).post("/v1/sessions/oidc", json={"id_token": acme.sign("owner")}).json()["token"]
    name = Caller(url, token=token).get("/v1/sessions/current").json()["name"]
    with visiting(browser, url, DESKTOP, Caller(url, "Gus")) as flow:
        page = flow.page
        page.goto("/account")
        press(page, "Link Acme")
        approve(page, "owner")
        for _ in range(reloads):
            flow.check("you cannot come back to this guest")
            page.reload()
        press(page, "Switch to that player")
        if reloads:
            approve(page, "owner")
        page.wait_for_url("/account")
        flow.check(page.locator("#account summary", has_text=name))


@at(PHONE)
def test_a_guest_links_and_unlinks(browser, site, size):
    url, acme = site
    guest = Caller(url, f"Gwen {size}")
    Caller(url).post("/v1/sessions/oidc", json={"id_token": acme.sign("taken")}).raise_for_status()
    with visiting(browser, url, size, guest) as flow:
        page = flow.page
        page.goto("/account")
        press(page, "Link Acme")
        approve(page, "taken")
        flow.step("belongs to another player", "Switch to that player")
        flow.look("oidc-taken")
        page.get_by_role("link", name="Go back").click()
        press(page, "Link Acme")
        approve(page, size)
        flow.step("Acme, linked")
        press(page, "Unlink Acme")
        expect(page.locator("#toasts")).to_contain_text("only way to sign in")
        flow.step("Acme, linked")
        flow.look("oidc-account")
        guest.post("/v1/account/identities", json={"id_token": acme.sign(f"{size} 2")}).raise_for_status()
        with page.expect_response(lambda response: response.status == 204):
            press(page, "Unlink Acme")
        flow.step("Acme, linked")
    assert [each["subject"] for each in guest.get("/v1/account/identities").json()["items"]] == [f"{size} 2"]
