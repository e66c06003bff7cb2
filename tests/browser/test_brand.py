"""An owner gives the shop a look, and buyers' browsers get it."""

import pytest
from playwright.sync_api import expect

from rules.colours import palette
from rules.storefront import TypeStyle
from tests.support.brands import drawn
from tests.support.browsing import PHONE, inspect, press, sign_in

# What came over the wire, headers and all.
LOADED = """async () => {
    await document.fonts.ready;
    const entries = ["navigation", "resource"].flatMap((it) => performance.getEntriesByType(it));
    return entries.map((each) => [new URL(each.name).pathname, each.transferSize]);
}"""
FONTS = {"warm": "fraunces", "classic": "lora", "modern": "plus-jakarta-sans", "rounded": "nunito"}


def rgb(colour):
    return "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:]))


def choose_logo(owner, content):
    owner.set_input_files("#logo", {"name": "logo.png", "mimeType": "image/png", "buffer": content})


def save(owner):
    with owner.expect_navigation():
        owner.locator("#entry .primary").press("Enter")
    expect(owner.get_by_text("The brand is saved.")).to_be_visible()


@pytest.fixture
def owner(tabs, demo):
    """The demo is shared, so its look is put back."""
    page = sign_in(tabs, demo, "/staff/brand")
    texts = {name: page.input_value(name) for name in ("#colour", "#headline")}
    style = page.input_value("[name=type_style]:checked")
    logo = page.get_by_alt_text("The logo that is saved")
    content = logo.count() and page.request.get(logo.get_attribute("src")).body()
    yield page
    page.goto("/staff/brand")
    for name, text in texts.items():
        page.fill(name, text)
    page.check(f"[value={style}]")
    if content:
        choose_logo(page, content)
    elif logo.count():
        page.get_by_label("Remove the logo").check()
    save(page)


def test_the_preview_follows_the_typing_and_saving_shows_it_to_buyers(tabs, owner):
    light, dark = (owner.locator(f".specimen.{it}") for it in ("light", "dark"))
    owner.get_by_label("Pick a colour").fill("#ffd400")
    owner.get_by_label("Headline").fill("Mud, fire and patience")
    owner.get_by_label("Rounded").check()
    expect(owner.locator("#colour")).to_have_value("#ffd400")
    expect(dark.locator(".display")).to_have_text("Mud, fire and patience")
    expect(light.locator(".primary")).to_have_css("background-color", rgb("#ffd400"))
    expect(dark).to_have_css("background-color", rgb(palette("#ffd400", dark=True).paper))
    buyer = tabs.open("/pricing")
    expect(buyer.get_by_text("Mud, fire")).to_have_count(0)

    press(owner, "Clear")
    expect(light).to_have_css("background-color", rgb(palette("").paper))
    owner.locator("#colour").fill("fd0")
    expect(owner.get_by_label("Pick a colour")).to_have_value("#ffdd00")
    choose_logo(owner, drawn())
    save(owner)
    inspect(owner, "staff-brand")

    buyer.reload()
    inspect(buyer, "pricing-in-yellow")
    expect(buyer.locator("body")).to_have_css("background-color", rgb(palette("#ffdd00").paper))
    buyer.emulate_media(color_scheme="dark")
    expect(buyer.locator(".logo")).to_have_css("background-color", rgb("#ffffff"))
    buyer.emulate_media(media="print")
    expect(buyer.locator("body")).to_have_css("background-color", rgb("#ffffff"))
    expect(buyer.locator("body")).to_have_css("color", rgb("#000000"))


def test_the_pricing_page_is_light_in_every_type_style(tabs, owner):
    owner.get_by_label("Headline").fill("Łódź")  # which needs each font's second file
    for style in TypeStyle:
        owner.check(f"[value={style}]")
        save(owner)
        buyer = tabs.open("/pricing", viewport=PHONE)
        loaded = {path: size for path, size in buyer.evaluate(LOADED) if "/pictures/" not in path}
        fonts = {path.rpartition("/")[2] for path in loaded if path.endswith(".woff2")}
        font = FONTS.get(style)
        assert fonts == ({f"{font}.woff2", f"{font}-ext.woff2"} if font else set())
        assert 20_000 < sum(loaded.values()) < 150_000, style
