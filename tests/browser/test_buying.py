import re
from io import BytesIO

import zxingcpp
from PIL import Image
from playwright.sync_api import expect

from tests.support.browsing import PHONE, inspect, pay_with, press, view_as
from tests.support.stripe_side import INDIA, UK, US


def test_a_pack_is_refused_then_bought_and_two_seats_get_a_pass_each(tabs):
    page = tabs.open()
    price = page.locator("#numerical-pack .price")
    view_as(page, "India")
    expect(price).to_have_text("₹630")
    inspect(page, "pricing")
    press(page, "Buy Numerical")
    page.get_by_label("Email for").fill("story@example.com")
    press(page, "Pay ₹630 by card")
    inspect(page, "sandbox")
    pay_with(page, US)

    expect(page.get_by_role("dialog")).to_contain_text("we released the authorisation")
    expect(price).to_have_text("£15")
    expect(page).to_have_url("/pricing")
    inspect(page, "refusal")
    press(page, "Try another card")
    expect(price).to_have_text("₹630")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("link", name="Go to checkout").click()
    press(page, "Pay ₹630 by card")
    pay_with(page, INDIA)
    expect(page.locator("#order")).to_contain_text("You paid ₹630")
    page.get_by_role("link", name="Mail sent").click()
    expect(page.locator("#mail li", has_text="story@example.com")).to_have_text(
        [re.compile("is confirmed")]
    )

    page.goto("/products/wheel-taster")
    press(page, "Book Wheel throwing taster, Sat 9 March")
    page.get_by_label("Name for seat 1").fill("आशा राव")
    press(page, "Add something else")
    page.get_by_role("link", name=re.compile("See dates.*Wheel throwing taster")).click()
    press(page, "Book Wheel throwing taster, Sat 6 April")
    expect(page.get_by_label("Name for seat 1").first).to_have_value("आशा राव")
    page.get_by_label("Email for").fill("seats@example.com")
    inspect(page, "cart")
    press(page, "Pay £90")
    pay_with(page, UK)
    passes = page.locator(".pass")
    expect(passes).to_contain_text(["9 March", "6 April"])
    inspect(page, "order")
    for each in passes.all():
        scanned = zxingcpp.read_barcode(Image.open(BytesIO(each.locator("img").screenshot())))
        assert scanned.text == each.locator("code").inner_text()
    assert page.evaluate("sessionStorage.cart") is None
    page.get_by_role("link", name="Mail sent").click()
    page.locator("#mail li", has_text="seats@example.com").get_by_role("link").click()
    expect(page.get_by_role("img")).to_have_count(2)


def test_a_refusal_and_a_purchase_work_with_scripts_off(tabs):
    page = tabs.open(java_script_enabled=False, viewport=PHONE)
    view_as(page, "India")
    page.locator("#interview-workshop").click()
    press(page, "Book Online interview")
    page.get_by_label("Email for").fill("plain@example.com")
    press(page, "One seat more")
    press(page, "Pay ₹1,680 by card")
    pay_with(page, US)
    press(page, "Try another card")
    page.get_by_role("link", name="Go to checkout").click()
    press(page, "Pay ₹1,680 by card")
    pay_with(page, INDIA)
    expect(page.locator(".pass")).to_have_count(2)


def test_the_cart_keeps_typing_and_focus_and_enter_pays(tabs):
    page = tabs.open("/products/interview-workshop")
    page.get_by_role("button", name="Book Online interview").press("Enter")
    page.get_by_label("Email for").fill("keys@example.com")
    more = page.get_by_role("button", name="One seat more")
    more.press("Enter")
    expect(page.locator(".total")).to_contain_text("£40")
    expect(more).to_be_focused()
    expect(page.locator("#cart-link")).to_contain_text("2")
    page.get_by_label("credit code").fill("nope")
    page.keyboard.press("Enter")
    expect(page.locator("#code-problem")).to_contain_text("We do not know that code")
    page.get_by_label("credit code").fill("")
    page.get_by_label("Email for").press("Enter")
    expect(page.get_by_role("heading", name="£40.00")).to_be_visible()


def test_an_open_order_page_shows_a_payment_made_in_another_tab(tabs):
    page = tabs.open()
    press(page, "Buy Verbal")
    page.get_by_label("Email for").fill("tabs@example.com")
    press(page, "Pay £10")
    watching = page.context.new_page()
    watching.goto("/account")
    inspect(watching, "account")
    watching.get_by_role("link", name=re.compile("^Order ")).click()
    expect(watching.locator("#order")).to_contain_text("No money has been taken")
    inspect(watching, "order-unpaid")
    pay_with(page, UK)
    expect(watching.locator("#order")).to_contain_text("You paid £10")
