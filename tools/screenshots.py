"""Remake every picture in docs/images, by using the demo shop in Chromium."""

import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, ViewportSize, expect, sync_playwright

ROOT = Path(__file__).parent.parent
IMAGES = ROOT / "docs" / "images"

# On a Saturday morning late in a month, so that there is a class today and the books have figures.
_LAUNCHER = (
    "import launcher, time_machine;"
    "time_machine.travel('2030-02-23T09:20:00+00:00').start();"
    "launcher.main()"
)
_DESKTOP: ViewportSize = {"width": 1100, "height": 760}
_PHONE: ViewportSize = {"width": 390, "height": 760}
_ROSTER = "/staff/dates/glazing-today/roster"


def storefront(page: Page) -> None:
    page.goto("/pricing")


def overview(page: Page) -> None:
    page.goto("/staff")


def new_download(page: Page) -> None:
    page.goto("/staff/catalogue")
    page.get_by_role("link", name="Add a digital product").click()
    page.get_by_label("Name", exact=True).fill("The small book of glazes")
    page.get_by_label("Description").fill("Forty recipes, each with a photograph of its test tile.")
    page.get_by_label("As files").check()
    page.get_by_label("Standard price").fill("19")
    expect(page.get_by_role("cell", name="£19")).to_be_visible()


def fair_prices(page: Page) -> None:
    page.goto("/staff/catalogue/parity")


def refund(page: Page) -> None:
    page.goto(_ROSTER)
    page.get_by_role("link", name="Noor Instance").first.click()
    page.get_by_role("checkbox").last.check()


def books(page: Page) -> None:
    page.goto("/staff/books")


def add_dates(page: Page) -> None:
    page.goto("/staff/dates/new")
    page.get_by_label("Class or course").select_option(label="Evening drop-in")
    page.get_by_label("First day", exact=True).fill("2030-05-07")
    page.get_by_label(re.compile("^Time")).fill("18:30")
    page.get_by_label("Seats").fill("8")
    page.get_by_label("Repeat weekly until").fill("2030-06-11")
    expect(page.get_by_role("heading", name="6 dates")).to_be_visible()


def roster(page: Page) -> None:
    page.goto(_ROSTER)


def cancel_date(page: Page) -> None:
    page.goto(_ROSTER)
    page.get_by_role("link", name="Change or cancel").click()
    page.get_by_role("link", name="Cancel this date").click()


def door(page: Page) -> None:
    page.goto(_ROSTER)
    code = page.locator("tbody code").last.inner_text()
    page.set_viewport_size(_PHONE)
    page.goto("/door/glazing-today")
    expect(page.get_by_text("ready to work with no signal")).to_be_visible()
    page.get_by_label("Pass code").fill(code)
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_text("Admitted").first).to_be_visible()


def refusal(page: Page) -> None:
    page.goto("/pricing")
    page.get_by_label("View as").select_option(label="India")
    page.get_by_role("button", name="Go", exact=True).click()
    page.get_by_role("button", name="Buy Numerical").click()
    page.get_by_label("Email for").fill("buyer@example.com")
    for box in page.locator("input[type=checkbox][required]").all():
        box.check()
    page.get_by_role("button", name="by card").click()
    page.get_by_label("Card number").fill("4242 4242 4242 4242")
    page.get_by_role("button", name="Pay", exact=True).click()
    expect(page.get_by_role("dialog")).to_be_visible()


# Each leaves the page as its picture shows it. The last two change the shop, so they come last.
SCENES: dict[str, Callable[[Page], None]] = {
    "storefront.png": storefront,
    "overview.png": overview,
    "new-download.png": new_download,
    "fair-prices.png": fair_prices,
    "refund.png": refund,
    "books.png": books,
    "add-dates.png": add_dates,
    "roster.png": roster,
    "cancel-date.png": cancel_date,
    "door.png": door,
    "refusal.png": refusal,
}


@contextmanager
def running_demo() -> Iterator[dict[str, str]]:
    """Gives what the demo prints, such as its "Password"."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-c", _LAUNCHER, "demo", "--port", str(port)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as demo:
        try:
            printed = {}
            for line in demo.stdout or ():
                name, _, value = line.strip().partition(": ")
                printed[name] = value
                if name == "Password":
                    break
            else:
                sys.exit("The demo did not start.")
            yield printed
        finally:
            demo.terminate()


def sign_in(page: Page, printed: dict[str, str]) -> None:
    page.goto("/staff")
    page.get_by_label("Email").fill(printed["Staff login"])
    page.get_by_label("Password").fill(printed["Password"])
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("/staff")


def save(page: Page, path: Path) -> None:
    """Without the demo's own bar, and with a palette, which keeps the file small."""
    page.wait_for_load_state()
    page.locator(".demo-bar").evaluate("bar => bar.remove()")
    page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
    with Image.open(BytesIO(page.screenshot(animations="disabled"))) as picture:
        picture.convert("RGB").quantize().save(path, optimize=True)


def main() -> None:
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if chromium is None:
        sys.exit("Install Chromium first.")
    expect.set_options(timeout=30_000)
    with running_demo() as printed, sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium).new_context(
            base_url=printed["Dashboard"], viewport=_DESKTOP, locale="en-GB"
        )
        with context.new_page() as page:
            sign_in(page, printed)
        for name, scene in SCENES.items():
            with context.new_page() as page:
                scene(page)
                save(page, IMAGES / name)


if __name__ == "__main__":
    main()
