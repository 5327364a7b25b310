"""Real Chromium for a test."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.support.processes import PATIENCE_S, needs

FLAGS = [
    # Chromium would load its address bar's own pages for every context, at more than the cost of ours.
    # This replaces Playwright's list of features, so those of its own that bear on a test are named again.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding,"
    "HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying",
    "--disable-gpu",
    "--disable-software-rasterizer",
    # Chromium trusts loopback by its name, so a page that must not be secure needs another. No other name resolves.
    "--host-resolver-rules=MAP insecure.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
]


@contextlib.contextmanager
def chromium():
    """Playwright holds the thread's event loop while this is open, so do not keep it open across async tests."""
    # The headless shell is the same engine with no windows, which makes a context far cheaper.
    program = needs(shutil.which("chromium-headless-shell") or shutil.which("chromium"), "chromium")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


@contextlib.contextmanager
def open_page(browser, **settings):
    """Fails the test if a script throws, or the Content-Security-Policy has to block anything."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 900}, **settings) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
    assert faults == []
