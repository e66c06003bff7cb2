import re

from playwright.sync_api import expect

from tests.support.browsing import PHONE, Tabs, inspect, press, sign_in
from tests.support.clients import PACK
from tests.support.live import OWNER, LiveShop, eventually
from tests.support.people import NEWS
from tests.support.world import PASSWORD


def give(staff, product, name, email):
    staff.goto(f"/staff/orders/new?item=product:{product}")
    staff.get_by_label("Buyer’s name").fill(name)
    staff.locator("#email").fill(email)
    staff.locator("#seats").fill("1")
    staff.get_by_label("Payment").select_option("complimentary")
    press(staff, "Make the booking")
    staff.get_by_role("link", name="About this customer").click()


def test_staff_find_someone_adjust_their_credits_and_merge_their_records(tabs, demo):
    staff = sign_in(tabs, demo, "/staff/customers", viewport=PHONE)
    inspect(staff, "customers")
    give(staff, "three-pack", "Zoë Køppel", "zoe.old@example.com")
    give(staff, "glaze-app", "Zoë Køppel", "zoe.new@example.com")
    staff.get_by_role("link", name="Merge with another").click()
    staff.get_by_label("The other record’s email").fill("zoe.old@example.com")
    press(staff, "See what merging would do")
    inspect(staff, "customer-merge")
    press(staff, "Merge them for good")
    staff.get_by_label("A new note").fill("Left-handed.\nLikes the wheel by the window.")
    press(staff, "Save the note")
    press(staff, "Menu")
    staff.get_by_role("link", name="Customers", exact=True).click()
    staff.wait_for_url("/staff/customers")
    staff.get_by_role("searchbox").fill("KOPPEL")
    expect(staff.locator("tbody tr")).to_have_count(1)
    staff.get_by_role("link", name="Zoë Køppel").click()
    inspect(staff, "customer")

    staff.get_by_role("link", name="3 credits").click()
    staff.get_by_label("Add credits").check()
    staff.get_by_label("How many").fill("2")
    staff.get_by_label("Why", exact=True).fill("The kiln broke")
    press(staff, "Change the number")
    expect(staff.locator("#balance")).to_have_text("5 credits")
    inspect(staff, "credits")
    staff.get_by_role("link", name="Zoë Køppel").click()
    staff.on("dialog", lambda dialog: dialog.accept())
    press(staff, "Remove")
    expect(staff.locator("#notes li")).to_have_count(0)
    expect(staff.locator("#credits")).to_have_text("5")


def test_staff_try_a_message_and_then_send_it_to_a_products_owners(tabs, demo):
    staff = sign_in(tabs, demo, "/staff/news", viewport=PHONE)
    give(staff, "glaze-app", "Ola", "ola@example.com")
    staff.goto("/staff/news")
    staff.get_by_role("link", name="Glaze calculator").click()
    staff.get_by_label("Subject").fill("Version 2 is out")
    staff.get_by_label("Message").fill("It now knows cone 10.")
    press(staff, "Send me a test")
    expect(staff.get_by_role("status")).to_contain_text("A test is on its way")
    press(staff, "Send it to the owners")
    inspect(staff, "news-form")
    press(staff, re.compile(r"Send it to \d+ owner"))
    expect(staff.locator("tbody")).to_contain_text("Version 2 is out")
    inspect(staff, "news")


def test_news_that_is_still_waiting_can_be_stopped(browser, tmp_path, sandbox, mailbox):
    with LiveShop(tmp_path, None, sandbox, mailbox) as shop, Tabs(browser, shop.url) as tabs:
        del shop.settings["smtp_url"]
        shop.set_up().serve("--workers", "1")
        shop.owner().close()
        order = shop.buy(PACK)
        eventually(lambda: shop.status(order) == "paid")
        staff = tabs.open(NEWS, viewport=PHONE)
        staff.get_by_label("Email").fill(OWNER)
        staff.get_by_label("Password").fill(PASSWORD)
        press(staff, "Sign in")
        staff.get_by_label("Subject").fill("Version 2 is out")
        staff.get_by_label("Message").fill("It has more papers.")
        press(staff, "Send it to the owners")
        press(staff, "Send it to 1 owner")
        inspect(staff, "news-going")
        staff.once("dialog", lambda dialog: dialog.accept())
        press(staff, "Stop sending")
        expect(staff.locator("tbody")).to_contain_text("Stopped after 0 owners")
