"""Helpers for tests in a real browser."""

import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.clients import BROWSER, CONSENT
from tests.support.fonts import pin_fonts

CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",
    "--font-render-hinting=none",  # the machine's hinting would change the width of text
]
PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1280, "height": 800}
# A browser logs these answers as errors, though they are the shop saying no on purpose.
_REFUSALS = ("status of 409", "status of 422", "status of 401")

expect.set_options(timeout=15_000)


class Tabs:
    """Opens pages, each in a browser profile of its own, and fails if any writes to the console."""

    def __init__(self, browser, url):
        self._browser, self._url, self._contexts, self.console = browser, url, [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for context in self._contexts:
            context.close()
        assert [line for line in self.console if not any(each in line for each in _REFUSALS)] == []

    def open(self, path="/", **options):
        options = {"base_url": self._url, "user_agent": BROWSER, "viewport": DESKTOP} | options
        self._contexts.append(self._browser.new_context(**options))
        page = self._contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: self.console.append(message.text))
        page.on("pageerror", lambda error: self.console.append(str(error)))
        page.goto(path)
        return page


def sign_in(tabs, demo, path, login="Staff login", **options):
    page = tabs.open(path, **options)
    page.get_by_label("Email").fill(demo.printed[login])
    page.get_by_label("Password").fill(demo.printed["Password"])
    press(page, "Sign in")
    page.wait_for_url(path)
    return page


def press(page, name, *, accept=True, **more):
    """Before paying, it ticks the boxes of consent."""
    button = page.get_by_role("button", name=name, **more)
    is_to_pay = str(name).startswith(("Pay ", "Confirm order"))
    if accept and is_to_pay and button.get_attribute("name") == "method":
        for box in page.locator(CONSENT).all():
            box.check()
    button.click()


def go_back(page):
    """It lets the page load first: a loading page replaces its own entry in the history, and
    Playwright would take that for the end of the way back.
    """
    page.wait_for_load_state()
    page.go_back()


def view_as(page, country):
    page.get_by_label("View as").select_option(label=country)
    press(page, "Go", exact=True)


def inspect(page, name):
    """The page fits a phone and a desktop, and axe finds nothing serious in light or in dark.

    With SCREENSHOTS set to a folder, each view is also saved there.
    """
    page.wait_for_load_state()
    pin_fonts(page)
    was = page.viewport_size
    for size, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{size['width']}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
        # Axe would fetch the style sheets again, which the content policy reports.
        found = (
            Axe()
            .run(page, options={"resultTypes": ["violations"], "preload": False})
            .response["violations"]
        )
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], name
    page.set_viewport_size(was)


def pay_with(page, card):
    expect(page.get_by_text("This is not Stripe")).to_be_visible()
    page.get_by_label("Card number").fill(card)
    press(page, "Pay", exact=True)
