"""An owner writes the terms, and a buyer reads and accepts them."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, Tabs, inspect, press
from tests.support.signal import Signal
from tests.support.world import PASSWORD

TERMS = "# Bookings\n\nA seat is **yours** once it is paid for.\n\n- Wear an apron\n- Clay shrinks"
FROM_GERMANY = {"viewport": PHONE, "extra_http_headers": {"CF-IPCountry": "DE"}}


@pytest.fixture
def shop(browser, world):
    server = Signal(world.app)
    with Tabs(browser, server.url) as tabs:
        yield world, tabs
    server.close()


def test_terms_are_written_read_ticked_and_kept(shop):
    world, tabs = shop
    world.staff(email="owner@example.com")
    owner = tabs.open("/staff/pages")
    owner.get_by_label("Email").fill("owner@example.com")
    owner.get_by_label("Password").fill(PASSWORD)
    press(owner, "Sign in")
    owner.get_by_role("link", name="Add Terms").click()
    owner.wait_for_url("**/new?*")  # and for its scripts, which make the preview
    owner.get_by_label("Text").fill(TERMS)
    expect(owner.locator("#preview strong")).to_have_text("yours")
    inspect(owner, "page-edit")
    press(owner, "Save")
    expect(owner.locator("#pages")).to_contain_text("accepted at checkout")
    inspect(owner, "pages")

    buyer = tabs.open("/buy/numerical-pack", **FROM_GERMANY)
    terms = buyer.get_by_label("I have read and accept")
    buyer.get_by_label("Email").fill("ann@example.com")
    with buyer.context.expect_page() as opened:
        buyer.locator(".consent a").click()
    expect(opened.value.get_by_text("Wear an apron")).to_be_visible()
    inspect(opened.value, "page")
    expect(terms).not_to_be_checked()
    with buyer.expect_response("**/cart/typed"):
        terms.press("Space")
    buyer.reload()
    expect(terms).to_be_checked()

    # The cart is redrawn in place, and must not carry the tick over to the new text.
    owner.locator("#pages").get_by_role("link", name="Terms", exact=True).click()
    owner.wait_for_url("**/edit")
    owner.get_by_label("Text").fill("मिट्टी सिकुड़ती है। " * 4000)
    expect(owner.locator("#preview")).to_contain_text("मिट्टी")
    press(owner, "Save")
    expect(owner.get_by_text("Terms is saved")).to_be_visible()
    press(buyer, "Apply the code")
    expect(buyer.get_by_text("has changed since you ticked it")).to_be_visible()
    expect(terms).not_to_be_checked()
    inspect(buyer, "cart-consent")
    press(buyer, "Pay €")
    expect(buyer.get_by_text("This is not Stripe")).to_be_visible()

    order = world.order_at(buyer.url)
    assert (order["accepted_pages"], order["download_consent"]) == (["terms"], True)
    buyer.goto(order["url"].removeprefix("http://localhost"))
    inspect(buyer, "order-consent")
    owner.goto(f"/staff/orders/{order['id']}")
    inspect(owner, "staff-order-consent")
