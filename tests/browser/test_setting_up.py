"""From an empty data folder to a paid order and a live shop, with only the printed link."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, Tabs, inspect, pay_with, press
from tests.support.live import LiveShop, eventually
from tests.support.new_shop import LIVE_KEY, NO_ACCOUNTS, OWNER, TEST_KEY
from tests.support.stripe_side import UK, StripeSide
from tests.support.world import PASSWORD


@pytest.fixture
def shop(tmp_path, new_database, sandbox, mailbox):
    with LiveShop(tmp_path, new_database(), sandbox, mailbox) as empty:
        sandbox.reset()  # an account with no webhook endpoint
        empty.stripe = StripeSide(sandbox)
        empty.settings |= NO_ACCOUNTS
        empty.serve()
        yield empty


def step(page, heading, name):
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    inspect(page, f"set-up-{name}")


def test_an_owner_goes_from_the_link_to_a_paid_order_and_then_live(browser, shop):
    [link] = re.findall(r"http\S+/setup/\S+", shop.log)
    with Tabs(browser, shop.url) as tabs:
        page = tabs.open(link, timezone_id="Europe/Berlin")
        step(page, "Set up your shop", "owner")
        page.get_by_label("Your email").fill(OWNER)
        page.get_by_label("Choose a password").fill(PASSWORD)
        press(page, "Become its owner")

        step(page, "Your shop", "shop")
        expect(page.get_by_label("Time zone")).to_have_value("Europe/Berlin")
        page.get_by_label("name").fill("Ton & Töne")
        page.get_by_label("Country").select_option(label="Germany")
        press(page, "Save, and go on")

        step(page, "Stripe", "stripe")
        page.get_by_label("The key").fill(TEST_KEY)
        page.get_by_label("Your password").fill("a slip")
        press(page, "Check the key, and connect")
        expect(page.get_by_text("That password does not match.")).to_be_visible()
        page.get_by_label("Your password").fill(PASSWORD)
        page.keyboard.press("Enter")
        step(page, "Mail", "mail")

        # The owner leaves, and comes back on a phone after a restart.
        shop.kill()
        shop.serve()
        page = tabs.open("/staff/setup", viewport=PHONE)
        page.get_by_label("Email").fill(OWNER)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        step(page, "Set-up", "steps")
        page.get_by_role("link", name="Take the next step").click()
        page.get_by_label("SMTP server").fill("127.0.0.1")
        page.get_by_label("Port").fill(str(shop.mail.port))
        page.get_by_label("Your password").fill(PASSWORD)
        page.keyboard.press("Enter")

        step(page, "A first product", "product")
        assert shop.mail.subjects == ["A test message from your shop"]
        press(page, "Add the samples")
        step(page, "Trial sale", "before-trial")
        press(page, "Run the trial sale")
        expect(page.get_by_text("The trial sale has passed.")).to_be_visible(timeout=60_000)
        step(page, "Trial sale", "trial")
        page.get_by_role("link", name="Go on to your first order").click()
        step(page, "Your first order", "sale")

        buyer = tabs.open("/products/sample-download")
        press(buyer, "Buy")
        buyer.get_by_label("Email").fill("buyer@example.com")
        press(buyer, "Pay €10")
        pay_with(buyer, UK)
        expect(buyer.get_by_text("You paid €10")).to_be_visible()
        with buyer.expect_download() as download:
            buyer.get_by_role("link", name="sample.txt").click()
        assert b"sample download" in download.value.path().read_bytes()
        eventually(
            lambda: any(each.startswith("Your order is confirmed") for each in shop.mail.news)
        )

        page.goto("/staff/doctor")
        step(page, "Doctor", "doctor")
        expect(page.get_by_text("nothing needs mending")).to_be_visible()

        shop.stripe.switches.takes_live_keys = True
        page.goto("/staff/setup/live")
        step(page, "Go live", "live")
        page.get_by_label("The key").fill(LIVE_KEY)
        page.get_by_label("Your password").fill(PASSWORD)
        press(page, "End the test orders, and go live")
        expect(page.get_by_role("heading", name="The shop is live")).to_be_visible()
        buyer.reload()
        expect(buyer.get_by_role("link", name="sample.txt")).to_have_count(0)

    assert shop.run("setup-link").stdout == ""
    shop.run("audit")
    assert len(re.findall("/setup/[^<]{20}", shop.log.replace("/staff/setup/", ""))) == 1
    stored = b"".join(it.read_bytes() for it in (shop.folder / "data").rglob("*") if it.is_file())
    assert [it for it in (TEST_KEY, LIVE_KEY) if it.encode() in stored + shop.log.encode()] == []
