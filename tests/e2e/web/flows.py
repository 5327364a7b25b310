"""Flows: a player's steps at one size of window, each of which must survive a reload and a cut network."""

import contextlib
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import Locator, expect

from tests.e2e.web.network import Network
from tests.e2e.web.support import layout_problems, serious_violations, visitor
from tests.support.processes import wait_for

DESKTOP, PHONE, LANDSCAPE = "1280x800", "390x664", "667x375"
ALL_SIZES = bool(os.environ.get("ALL_SIZES"))
_NETWORK_ERRORS = ("net::ERR_", "WebSocket connection to")
_IS_UNCOVERED = """(element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


def at(size):
    """Gives a test its `size`: this one, or each of the three if ALL_SIZES is set."""
    return pytest.mark.parametrize("size", [DESKTOP, PHONE, LANDSCAPE] if ALL_SIZES else [size])


@contextlib.contextmanager
def open_flow(browser, url, size, player=None, *, expected=(), **settings):
    """Like `visitor`, on a network of its own."""
    width, height = map(int, size.split("x"))
    with Network() as network:
        settings = {"viewport": {"width": width, "height": height}, "proxy": {"server": network.url}, **settings}
        with visitor(browser, url, player, expected=(*expected, *_NETWORK_ERRORS), **settings) as page:
            yield Flow(page, size, network)


def on_screen(*locators):
    """Each is whole in the window as it is scrolled now, with nothing over its centre."""
    for locator in locators:
        expect(locator).to_be_in_viewport(ratio=0.98)
        assert locator.evaluate(_IS_UNCOVERED), f"{locator} is covered"


def has_one_ticket(page, player):
    """A check that the page waits for a ticket, and that the player has no other."""
    polled = []
    page.on("framenavigated", lambda _: polled.clear())
    page.on("request", lambda sent: polled.extend(re.findall(r"/v1/tickets/([^/?]+)\?wait_ms", sent.url)))

    def is_so():
        page.wait_for_timeout(1)
        return polled and player.listed("/v1/tickets") == polled[-1:]

    return lambda: wait_for(is_so, "the page's ticket")


class Flow:
    def __init__(self, page, size, network):
        self.page, self.size, self._network = page, size, network
        # The page's WebSockets on which the gateway has answered.
        self._sockets = set()
        page.on("websocket", self._track)
        page.on("request", self._forget_sockets)

    def step(self, *checks):
        """The checks must hold now, after a reload, and after the network is cut and restored."""
        self.check(*checks)
        self._reload()
        self._check_through_a_cut(checks)

    def transient(self, show, shown, *checks, after_reload):
        """A step for what a reload rightly ends, such as a dialog or a refusal.

        `show()` brings up `shown`, a text or a locator. After a reload, the check `after_reload` must hold and `shown`
        must be gone. Then `show()` brings it back, and it must survive a cut.
        """
        show()
        self.check(shown, *checks)
        self._reload()
        self.check(after_reload)
        expect(self._visible(shown)).to_have_count(0)
        show()
        self._check_through_a_cut([shown, *checks])

    def check(self, *checks):
        """Each is a text or a locator that must be visible, or a function that asserts."""
        for check in checks:
            if isinstance(check, str):
                expect(self._visible(check).first).to_be_visible()
            elif isinstance(check, Locator):
                expect(check).to_be_visible()
            else:
                check()

    @contextlib.contextmanager
    def offline(self):
        """No request or socket works in the block. It ends when the page has a socket again, if it had one."""
        with self._reconnecting(), self._network.cut():
            yield

    def look(self, name):
        """The page must fit and pass axe, which is slow and so checks dark too only if ALL_SIZES is set."""
        assert layout_problems(self.page) == []
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("SCREENSHOTS"):
                self.page.screenshot(path=Path(folder, f"{name}-{self.size}-{scheme}.png"), full_page=True)
            if ALL_SIZES or scheme == "light":
                violations = serious_violations(self.page)
                assert violations == [], f"{scheme}: {violations}"

    def _visible(self, target):
        return (self.page.get_by_text(target) if isinstance(target, str) else target).filter(visible=True)

    def _reload(self):
        with self._reconnecting():
            self.page.reload()

    def _check_through_a_cut(self, checks):
        self.check(*checks)
        with self.offline():
            pass
        self.check(*checks)

    @contextlib.contextmanager
    def _reconnecting(self):
        old = self._sockets.copy()
        yield

        def has_new_socket():
            self.page.wait_for_timeout(1)  # Playwright delivers events only during its own calls.
            return self._sockets - old

        if old:
            wait_for(has_new_socket, "the page to reconnect")

    def _forget_sockets(self, request):
        if request.is_navigation_request():
            self._sockets = set()

    def _track(self, socket):
        # A late frame for a page that is being left must not count for the next.
        sockets = self._sockets
        # A socket that is refused, as a banned player's is, closes and does not come back.
        socket.on("framereceived", lambda frame: '"op":"refused"' in frame or sockets.add(socket))
        socket.once("close", lambda _: sockets.discard(socket))
