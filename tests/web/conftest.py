import shutil

import pytest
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
    "--host-resolver-rules=MAP insecure.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]


@pytest.fixture(scope="module")
def browser():
    # The headless shell is the same engine with no windows, which makes a context far cheaper.
    program = needs(shutil.which("chromium-headless-shell") or shutil.which("chromium"), "chromium")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser
