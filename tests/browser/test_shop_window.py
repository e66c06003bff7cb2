"""The home page and a product's, with pictures of every shape."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import DESKTOP, PHONE, Tabs, inspect
from tests.support.fonts import pin_fonts
from tests.support.shop_window import add_pictures, add_sample, change
from tests.support.signal import Signal
from tests.support.studio import studio

# Those that are drawn in another shape than their own.
MISSHAPEN = """() => [...document.querySelectorAll("main img")].filter((it) => {
  const { width, height } = it.getBoundingClientRect();
  const own = it.getAttribute("width") / it.getAttribute("height");
  const fit = getComputedStyle(it).objectFit;
  return width && fit !== "contain" && Math.abs(width / height / own - 1) > 0.03;
}).map((it) => it.outerHTML)"""


@pytest.fixture
def tabs(browser, world):
    world.load(studio())
    add_pictures(world, "numerical-pack", (700, 1000), (900, 600), (500, 500))
    add_pictures(world, "verbal-pack", (1500, 500))
    add_pictures(world, "wheel-taster", (700, 1000))
    add_sample(world, "numerical-pack", b"Paper 1")
    change(world, "wheel-taster", what_to_bring="An **old** towel")
    server = Signal(world.app)
    with Tabs(browser, server.url) as opened:
        yield opened
    server.close()


def test_pictures_keep_their_shape_and_the_home_page_is_short(tabs):
    page = tabs.open()
    for path in ("/products/numerical-pack", "/products/wheel-taster", "/pricing"):
        page.goto(path)
        inspect(page, f"window-{path.rpartition('/')[2]}")
        for size in (DESKTOP, PHONE):
            page.set_viewport_size(size)
            assert page.evaluate(MISSHAPEN) == []
    pin_fonts(page)
    assert page.evaluate("document.documentElement.scrollHeight") < 2300


def test_the_gallery_works_by_keyboard_without_scripts(tabs):
    page = tabs.open("/products/numerical-pack", java_script_enabled=False)
    shown = page.locator(".gallery a:visible img")
    expect(shown).to_have_attribute("alt", "Picture 1 of 3")
    page.get_by_role("radio", name="Picture 1 of 3").press("ArrowRight")
    expect(shown).to_have_attribute("alt", "Picture 2 of 3")
    page.locator(".gallery label").last.click()
    expect(shown).to_have_attribute("alt", "Picture 3 of 3")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Picture 3 of 3")).to_be_focused()
