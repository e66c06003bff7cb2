"""The owner's pages for pictures, order and translations, with scripts and by keyboard."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browsing import Tabs, inspect, press
from tests.support.languages import offer
from tests.support.pictures import from_a_phone, plain
from tests.support.signal import Signal
from tests.support.world import sample

PRODUCT = "/staff/catalogue/products/wheel-taster"


@pytest.fixture
def owner(browser, world):
    """A world, and its owner's page."""
    with (
        closing(Signal(world.app)) as server,
        Tabs(browser, server.url) as tabs,
    ):
        page, cookie = tabs.open("/staff/login"), world.staff().cookie("holdfirst")
        page.context.add_cookies([{"name": "holdfirst", "value": cookie.value, "url": server.url}])
        yield world, page


def chosen(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_pictures_are_added_described_and_moved_without_losing_typing_or_focus(owner):
    _, page = owner
    page.goto(f"{PRODUCT}/gallery")
    page.get_by_label("File").set_input_files(chosen("first-steps.pdf", b"%PDF"))
    press(page, "Upload the sample")
    expect(page.get_by_role("link", name="first-steps.pdf")).to_be_visible()
    contents = from_a_phone(), plain(1800, 500), plain(400, 600), b"GIF89a"
    files = [chosen(f"photo-{n}.jpg", each) for n, each in enumerate(contents)]
    page.get_by_label("Add pictures").set_input_files(files)
    press(page, "Upload the pictures")
    expect(page.get_by_role("alert")).to_contain_text("“photo-3.jpg” is not added")
    descriptions = page.get_by_label("What it shows")
    descriptions.nth(2).fill("Not saved yet")
    descriptions.nth(0).fill("A Wheel")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("A Wheel", exact=True)).to_be_visible()
    page.get_by_label("Later: picture 1").press("Enter")
    expect(descriptions.nth(1)).to_have_value("A Wheel")
    expect(page.get_by_label("Later: picture 2")).to_be_focused()
    page.keyboard.press("Enter")
    expect(descriptions.nth(2)).to_have_value("A Wheel")
    expect(page.get_by_label("Later: picture 3")).to_be_focused()
    expect(descriptions.nth(1)).to_have_value("Not saved yet")
    inspect(page, "staff-gallery")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Remove picture 1")
    expect(descriptions).to_have_count(2)


def test_a_button_that_is_pressed_the_moment_it_has_moved_does_what_it_now_says(owner):
    _, page = owner
    page.goto(f"{PRODUCT}/gallery")
    files = [chosen(f"photo-{n}.jpg", plain(400 + n, 600)) for n in range(3)]
    page.get_by_label("Add pictures").set_input_files(files)
    press(page, "Upload the pictures")
    later = page.get_by_label("Later: picture 1")
    first = later.get_attribute("id")
    later.evaluate(
        """button => addEventListener(
            "htmx:afterSwap", () => setTimeout(() => button.click()), { once: true })"""
    )
    later.press("Enter")
    expect(page.get_by_label("Later: picture 3")).to_have_id(first)


def test_a_product_is_described_grouped_moved_and_translated(owner):
    world, page = owner
    offer(world, "de", "hi")
    name = sample()["products"]["wheel-taster"]["name"]
    world.load({"translations": {"de": {"products.wheel-taster.description": "Zwei Stunden."}}})
    page.goto(f"{PRODUCT}/edit")
    page.get_by_label("Group").fill("Pottery")
    page.get_by_label("What to bring").fill("An apron")
    page.get_by_label("Description").fill("Throw a **bowl**.\n\n# You get\n- Clay\n- Firing")
    expect(page.locator("#preview .prose strong")).to_have_text("bowl")
    inspect(page, "staff-product-markdown")
    press(page, "Save", exact=True)
    page.get_by_role("link", name=f"{name}, in German").click()
    page.get_by_label("Name (in German)").fill("Drehen zum Kennenlernen")
    inspect(page, "staff-translate")
    press(page, "Save")
    expect(page.get_by_text("1 to check")).to_be_visible()
    inspect(page, "staff-translations")
    page.get_by_role("link", name="All languages").click()
    inspect(page, "staff-languages")

    page.goto("/staff/catalogue/order")
    up = page.get_by_label("Up: the group Pottery")
    up.press("Enter")
    expect(page.locator("main h2")).to_have_text(["Pottery", "In no group"])
    expect(up).to_be_focused()
    inspect(page, "staff-order")
