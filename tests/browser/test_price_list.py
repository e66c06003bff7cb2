"""Price types, gift cards and licences, in the demo."""

import re

from playwright.sync_api import expect

from tests.support.browsing import PHONE, inspect, pay_with, press, sign_in
from tests.support.stripe_side import UK

HAND = "Which hand do you lead with?"


def pay(page):
    page.get_by_role("button", name=re.compile("^Pay")).click()
    pay_with(page, UK)
    expect(page.locator("[data-stage=paid]")).to_be_visible()


def test_a_gift_card_is_bought_printed_and_spent_on_a_family_at_the_door(tabs, demo):
    page = tabs.open("/products/gift", viewport=PHONE)
    inspect(page, "gift-product")
    press(page, "Buy")
    page.get_by_text("It is for someone else").click()
    page.get_by_label("Their name").fill("Bo Example")
    page.get_by_label("Your message").fill("Happy birthday!\nGo and make a mess.")
    page.get_by_label("Value").select_option("hundred")
    expect(page.locator(".total")).to_contain_text("£100")
    page.get_by_label("Value").select_option("default")
    expect(page.locator(".total")).to_contain_text("£50")
    expect(page.get_by_label("Your message")).to_have_value("Happy birthday!\nGo and make a mess.")
    page.get_by_label("Email for your").fill("giver@example.com")
    inspect(page, "gift-cart")
    pay(page)
    page.get_by_role("link", name="print it").click()
    inspect(page, "gift-card")

    page.get_by_role("link", name="Spend it").click()
    inspect(page, "price-list")
    page.get_by_role("link", name="Family clay morning", exact=True).first.click()
    page.locator("#family-april select").select_option("3")
    page.locator("#family-april button").click()
    page.get_by_label("Name for seat 2").fill("Kit Example")
    page.get_by_label("Price for seat 2").select_option("child")
    page.get_by_label("Add Glaze firing").nth(1).check()
    expect(page.get_by_role("button", name="Pay £28")).to_be_visible()
    for question in page.get_by_label(HAND).all():
        question.select_option("Left")
    page.get_by_label("Email for your").fill("bo@example.com")
    page.reload()
    expect(page.get_by_label("Price for seat 2")).to_have_value("child")
    inspect(page, "family-cart")
    pay(page)
    inspect(page, "family-order")
    code = page.locator(".pass", has_text="Kit Example").locator("code").inner_text()

    door = sign_in(tabs, demo, "/door/family-april", viewport=PHONE)
    door.locator("#code").fill(code)
    door.keyboard.press("Enter")
    expect(door.locator(".answer")).to_contain_text("Kit Example · Child · Clay · Glaze firing")
    inspect(door, "family-door")
    door.goto("/door/family-april/walk-in")
    inspect(door, "family-walk-in")
    for name, path in {
        "family-roster": "/staff/dates/family-april/roster",
        "family-product": "/staff/catalogue/products/family-clay/edit",
        "family-variant": "/staff/catalogue/products/family-clay/variants/early/edit",
        "launch-codes": "/staff/codes?view=available",
        "new-code": "/staff/codes/new",
        "gift-cards": "/staff/gift-cards?view=all",
    }.items():
        door.goto(path)
        inspect(door, name)
    door.get_by_role("link", name="Ending in").first.click()
    inspect(door, "gift-history")
    door.locator(".timeline a").click()
    inspect(door, "family-staff-order")


def test_the_booking_form_follows_what_is_chosen(tabs, demo):
    page = sign_in(tabs, demo, "/staff/orders/new")
    page.get_by_label("Buyer’s name").fill("Noor Example")
    page.get_by_label("How many").fill("2")
    page.get_by_label("For", exact=True).select_option("date:family-march")
    page.get_by_label("Child").fill("6")
    with page.expect_response(re.compile("family-party")):
        page.get_by_label("For", exact=True).select_option("date:family-party")
    page.get_by_label("Own price").fill("90")
    page.get_by_label("Payment").select_option("cash")
    press(page, "Make the booking")
    inspect(page, "family-booking")
    press(page, "I have taken £90")
    expect(page.locator(".total")).to_contain_text("£90")
    assert demo.api("/dates/family-party")["sold"] == 8


def test_a_choice_made_with_no_signal_is_priced_when_the_signal_returns(tabs):
    page = tabs.open("/buy/family-march")
    page.context.set_offline(True)
    page.get_by_label("Price for seat 1").select_option("child")
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator(".total")).to_contain_text("£16")
    tabs.console[:] = [line for line in tabs.console if "DISCONNECTED" not in line]


def test_a_buyer_frees_a_device(tabs, demo):
    page = tabs.open("/products/glaze-app", viewport=PHONE)
    page.get_by_label("Team").check()
    inspect(page, "app-product")
    press(page, "Buy")
    page.get_by_label("Email for your").fill("team@example.com")
    pay(page)
    key = {"key": page.locator(".licence-key").inner_text(), "product": "glaze-app"}
    demo.api("/licences/activate", key | {"device": "Studio laptop"})
    page.reload()
    inspect(page, "app-order")
    press(page, "Free Studio laptop")
    expect(page.get_by_text("In use on 0 of 10 devices")).to_be_visible()
