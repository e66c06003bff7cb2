"""A member's month, and staff's view of it, in the demo."""

from playwright.sync_api import expect

from tests.support.browsing import PHONE, go_back, inspect, pay_with, press, sign_in
from tests.support.stripe_side import INDIA, UK, US


def follow_the_link_to_sign_in(tabs, page):
    mail = tabs.open("/demo/mail")
    mail.locator("li", has_text="member@example.com").get_by_role("link", name="Your link").click()
    policy = mail.request.get(mail.url).headers["content-security-policy"]
    assert (policy.startswith("default-src 'none'"), "'self'" in policy) == (True, False)
    page.goto(mail.locator("a[href*='/account/sign-in/']").first.get_attribute("href"))
    press(page, "Sign me in")


def test_a_member_joins_books_with_credits_changes_card_and_plan_and_cancels(tabs):
    page = tabs.open("/pricing", viewport=PHONE)
    inspect(page, "member-pricing")
    press(page, "Join Clay club")
    page.get_by_label("Email for your").fill("member@example.com")
    page.get_by_label("Your name").fill("Mo Example")
    inspect(page, "member-cart")
    press(page, "Pay £32")
    pay_with(page, UK)
    expect(page.get_by_role("heading", name="You’re a member")).to_be_visible()
    inspect(page, "member-order")

    page.get_by_role("link", name="See, change or cancel it").click()
    press(page, "Change card")
    pay_with(page, INDIA)
    expect(page.locator("#card-problem")).to_contain_text("can pay only by a link")
    inspect(page, "member-page")
    press(page, "Change card")
    pay_with(page, US)
    expect(page.get_by_text("Your Visa ending in 4242 is saved.")).to_be_visible()
    page.get_by_role("link", name="Change plan").click()
    page.get_by_label("Regular").check()
    inspect(page, "member-plan")
    press(page, "Change my plan")
    expect(page.locator("#membership")).to_contain_text("your membership is Regular")

    page.goto("/buy/members-evening?seats=3")
    page.get_by_label("Email for your").fill("member@example.com")
    inspect(page, "member-cart-signed-out")
    press(page, "Sign in to use them")
    follow_the_link_to_sign_in(tabs, page)
    expect(page.locator("#credits")).to_contain_text("2 credits pay for 2 seats")
    inspect(page, "member-credits")
    press(page, "Pay instead")
    expect(page.get_by_role("button", name="Pay £60")).to_be_visible()
    page.wait_for_timeout(1100)  # a button that has just appeared rests for a second
    press(page, "Use my credits")
    page.get_by_role("button", name="One seat fewer").click()
    press(page, "Confirm order")
    expect(page.get_by_role("heading", name="You’re booked")).to_be_visible()

    page.goto("/account")
    inspect(page, "member-account")
    page.get_by_role("link", name="Cancel membership").click()
    inspect(page, "member-cancel")
    press(page, "Cancel my membership")
    expect(page.locator("#membership .tag")).to_have_text("ending")
    go_back(page)
    expect(page.get_by_role("button", name="Keep my membership")).to_be_visible()


def test_staff_find_who_is_past_due_take_cash_and_end_with_a_refund(tabs, demo):
    page = sign_in(tabs, demo, "/staff/members")
    inspect(page, "members")
    page.locator("tr", has_text="past due").get_by_role("link").click()
    inspect(page, "member")
    page.get_by_role("link", name="Take a payment").click()
    inspect(page, "member-cash")
    press(page, "I have taken £32")
    expect(page.locator(".tag.good")).to_have_text("active")
    page.get_by_role("link", name="End now").click()
    page.get_by_label("The days that are left").check()
    press(page, "See what happens")
    expect(page.locator("#consequences")).to_contain_text("which you hand back yourself")
    inspect(page, "member-end")
    page.goto("/staff/catalogue/products/club/edit")
    inspect(page, "membership-form")
