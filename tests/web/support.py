"""A person at a browser, and the checks that every page must pass."""

import contextlib
import json
import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

WIDE, NARROW = {"width": 1280, "height": 860}, {"width": 375, "height": 740}
# A name that does harm wherever it is taken for markup.
MARKUP = "<script>alert(1)</script><b>&"


@contextlib.contextmanager
def visitor(browser, url, player=None, *, expected=(), **settings):
    """A page of its own browser context, signed in as a `Caller` if one is given.

    The test fails on any error in the console, but for those that contain one of the `expected` texts.
    """
    faults = []
    if player:
        name = player.get("/v1/sessions/current").json()["name"]
        session = json.dumps({"token": player.token, "player": {"id": player.id, "name": name, "isGuest": True}})
        stored = [{"name": "turnkeep.session", "value": session}]
        settings["storage_state"] = {"cookies": [], "origins": [{"origin": url, "localStorage": stored}]}
    with browser.new_context(**{"viewport": WIDE, "base_url": url, **settings}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield page
    assert [fault for fault in faults if not any(part in fault for part in expected)] == []


def look(page, name):
    """Holds the page against axe, wide in light and narrow in dark. SCREENSHOTS=FOLDER keeps the pictures."""
    before = page.viewport_size
    for size, scheme, label in ((WIDE, "light", "wide"), (NARROW, "dark", "narrow")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{label}.png"), full_page=True)
        found = Axe().run(page).response["violations"]
        serious = [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ]
        assert serious == [], label
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{label}: it scrolls sideways"
    page.set_viewport_size(before)
    page.emulate_media(color_scheme="light", reduced_motion="no-preference")
