"""The account page's notifications, and the service worker. Only the browser's link to its push service is replaced."""

import json

from playwright.sync_api import expect

from tests.e2e.web.flows import LANDSCAPE, at, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, press
from tests.integration.jobs.helpers import start_jobs
from tests.support.processes import LocalDeployment, wait_for
from tests.support.push_service import push_service
from tests.support.wire import Caller

_PUSH_MANAGER = """
    const subscription = SUBSCRIPTION;
    const unsubscribe = async () => delete localStorage.subscribed;
    const own = { ...subscription, toJSON: () => subscription, unsubscribe };
    PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? own : null);
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        localStorage.subscribed = applicationServerKey;
        return own;
    };
    // The headless shell has no notifications, and denies them.
    Notification.requestPermission = async () => "granted";
"""
_SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""
_SHOW_PUSH = """(message) => new Promise((resolve) => {
    registration.showNotification = async (title, options) => resolve({ title, ...options });
    dispatchEvent(new PushEvent("push", { data: JSON.stringify(message) }));
})"""


@at(LANDSCAPE)
def test_a_player_turns_push_on_hides_the_tab_and_is_called_back(browser, shared_redis, tmp_path, size):
    with (
        push_service() as service,
        LocalDeployment(shared_redis, tmp_path, PARTITIONS) as deployment,
        start_jobs(deployment, *service.flags, "--engine", "none"),
    ):
        url, device = deployment.start().urls[0], service.new_device()
        ann, bob = Caller(url, MARKUP), Caller(url, "Bob")
        offer = wait_for(lambda: bob.get("/v1/notifications").json()["channels"].get("push"), "the runner")
        match = ann.create(color="white", clock={"days": 2})
        bob.send(match, "join")
        bob.send(match, "ready")
        ann.send(match, "ready")
        with open_flow(browser, url, size, bob, timezone_id="Asia/Tokyo") as flow:
            page = flow.page
            page.add_init_script(_PUSH_MANAGER.replace("SUBSCRIPTION", json.dumps(device.subscription)))
            page.clock.install()
            page.goto("/account")
            with page.context.expect_event("serviceworker") as started:
                press(page, "Turn on")
            flow.step("Push is on for this device.")
            assert page.evaluate("localStorage.subscribed") == offer["public_key"]
            with page.expect_response("**/v1/notifications/settings"):
                page.get_by_label("Push: A match has ended").uncheck()
            flow.look("notifications")

            page.evaluate(_SET_HIDDEN, True)
            page.clock.fast_forward(11_000)
            inbox = deployment.keys.player(bob.id).key("notices")
            wait_for(lambda: not deployment.redis.spublish(inbox, ""), "Bob to be away")
            ann.send(match, "move", {"move": "e4"})
            (message,) = wait_for(lambda: device.messages, "a push")
            shown = started.value.evaluate(_SHOW_PUSH, message)
            assert (shown["title"], shown["tag"]) == (f"It is your turn against {MARKUP}.", message["topic"])
            assert shown["body"].startswith("chess · Move by ")

            page.evaluate(_SET_HIDDEN, False)
            expect(page.locator("#account li").first).to_contain_text(f"against {MARKUP}. chess, move by ")
            flow.step(expect(page.get_by_label("Push: A match has ended")).not_to_be_checked)
            press(page, "Turn off")
            flow.step("Push is off for this device.")
            assert bob.listed("/v1/notifications/push") == []
            menu = page.locator("summary", has_text="Notices")
            flow.transient(menu.click, page.locator("#account li").first, after_reload=menu)
            flow.look("notices")
