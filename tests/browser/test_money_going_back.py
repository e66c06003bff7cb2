"""What staff and buyers see when money goes back by hand, at Stripe, or as credit."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, Tabs, inspect, press
from tests.support.clients import seats
from tests.support.live import OWNER, LiveShop, eventually
from tests.support.mailbox import link_in
from tests.support.world import PASSWORD


@pytest.fixture(scope="module")
def shop(tmp_path_factory, sandbox, mailbox):
    with LiveShop(tmp_path_factory.mktemp("returns"), None, sandbox, mailbox) as live:
        live.set_up().serve("--workers", "1")
        live.owner().close()
        yield live


@pytest.fixture
def tabs(browser, shop):
    with Tabs(browser, shop.url) as opened:
        yield opened


@pytest.fixture
def staff(tabs):
    page = tabs.open("/staff", viewport=PHONE)
    page.get_by_label("Email").fill(OWNER)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    page.wait_for_url("/staff")
    return page


def paid(shop, *items, **body):
    order = shop.buy(*items, **body)
    eventually(lambda: shop.status(order) == "paid")
    return order


def open_concern(staff, text):
    staff.goto("/staff")
    staff.locator("#attention li", has_text=text).get_by_role("link").click()


def test_cash_is_owed_until_it_is_handed_back(shop, staff):
    staff.goto("/staff/orders/new?item=date:wheel-april")
    staff.get_by_label("Email").fill("cash@example.com")
    staff.get_by_label("Payment").select_option("cash")
    press(staff, "Make the booking")
    press(staff, "I have taken £45")
    expect(staff.locator("h1")).to_contain_text("Order")
    shop.api("/dates/wheel-april/cancel", {}).raise_for_status()
    staff.goto("/staff")
    inspect(staff, "overview-cash-owed")
    open_concern(staff, "£45. They paid in cash")
    inspect(staff, "order-cash-owed")
    staff.get_by_role("button", name="I have handed it back").dblclick()
    expect(staff.locator(".receipt")).to_contain_text("Refunded")
    staff.goto("/staff")
    expect(staff.locator("#attention")).not_to_contain_text("in cash")
    expect(staff.locator("#takings .figure").first).to_have_text("£0")


def test_a_refund_at_stripe_is_matched_and_the_other_seat_becomes_a_credit(tabs, shop, staff):
    order = paid(shop, seats(2, names=["Ann", "Bob"]), email="ann@example.com")
    shop.stripe.refund_in_dashboard(order["checkout_url"], amount=4500)
    open_concern(staff, "£45 was refunded in Stripe")
    inspect(staff, "order-unmatched")
    for name, button in (("Ann", "Make it void"), ("Bob", "Give a credit instead")):
        staff.get_by_label(name).check()
        press(staff, "Refund what is ticked")
        inspect(staff, f"refund-{name}")
        press(staff, button)
    expect(staff.locator(".receipt")).to_contain_text("Exchanged for credit")
    inspect(staff, "order-exchanged")

    buyer = tabs.open(order["url"], viewport=PHONE)
    expect(buyer.locator(".notice")).to_contain_text("£45 has been exchanged for credit")
    inspect(buyer, "buyer-exchanged")
    buyer.goto("/account")
    buyer.get_by_label("Email").fill("ann@example.com")
    press(buyer, "Email me a link")
    [mail] = eventually(lambda: [m for m in shop.mail.messages if "your orders" in m["Subject"]])
    buyer.goto(link_in(mail))
    press(buyer, "Sign me in")
    expect(buyer.locator(".items")).to_contain_text("£45 refunded, £45 exchanged for credit.")
    inspect(buyer, "account-exchanged")
    assert buyer.locator(".items h2").bounding_box()["width"] > PHONE["width"] / 2
    staff.goto("/staff/orders")
    inspect(staff, "orders-endings")


def test_staff_decide_on_a_dispute_that_is_won_after_all(shop, staff):
    order = paid(shop, seats())
    shop.stripe.dispute(order["checkout_url"], "lost")
    eventually(lambda: shop.status(order) == "refunded")
    shop.stripe.dispute(order["checkout_url"], "won")
    open_concern(staff, "after all")
    inspect(staff, "order-won-after-all")
    press(staff, "Nothing is owed")
    expect(staff.locator(".notice.warn:visible")).to_have_count(0)
