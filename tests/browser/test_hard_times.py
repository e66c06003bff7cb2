"""Pages that people meet when the shop is full, large, out of room or without its database."""

import pyotp
import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, Tabs, inspect, press
from tests.support.clients import seats
from tests.support.databases import Postgres
from tests.support.live import OWNER, LiveShop, eventually
from tests.support.mailbox import link_in
from tests.support.stripe_side import DECLINED
from tests.support.world import PASSWORD

MORE = """
[products.open-day]
kind = "class"
name = "Open day"
price = 0
dates = [{ ref = "open-day", starts = "2030-03-02 10:00", capacity = 50 }]

[products.dear]
kind = "digital"
name = "Dear"
price = 9999999999.99
regional = false
""" + "".join(
    f'[products.book-{n}]\nkind = "digital"\nname = "Book {n}"\nprice = 5\n' for n in range(50)
)


@pytest.fixture(scope="module")
def database(postgres):
    with Postgres() as own:
        yield own


@pytest.fixture(scope="module")
def shop(tmp_path_factory, database, sandbox, mailbox):
    with LiveShop(
        tmp_path_factory.mktemp("hard"), database.new_database(), sandbox, mailbox
    ) as live:
        live.settings["disk_reserve_mb"] = 10**9
        live.set_up(capacity=2, more=MORE).serve("--workers", "1")
        live.owner().close()
        yield live


@pytest.fixture
def tabs(browser, shop):
    with Tabs(browser, shop.url) as opened:
        yield opened


def mailed(shop, subject):
    found = eventually(lambda: [each for each in shop.mail.messages if subject in each["Subject"]])
    return link_in(found[-1])


def sign_in(tabs, path):
    page = tabs.open(path, viewport=PHONE)
    page.get_by_label("Email").fill(OWNER)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    return page


def test_joining_and_leaving_a_waitlist(tabs, shop):
    shop.buy(seats(2))
    page = tabs.open("/pricing", viewport=PHONE)
    inspect(page, "pricing-of-many")
    page.get_by_role("link", name="Join the waitlist").click()
    page.get_by_label("Email").fill("ann@example.com")
    press(page, "Join")
    expect(page.get_by_role("status")).to_contain_text("not on the list yet")
    page.goto(mailed(shop, "Confirm to join"))
    inspect(page, "waitlist-confirm")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.locator("main")).to_contain_text("You are number 1,")
    page.goto(mailed(shop, "You are on the waitlist"))
    page.get_by_text("Leave the waitlist").click()
    inspect(page, "waitlist-place")
    press(page, "Yes, leave")
    expect(page.locator("main")).to_contain_text("You have left")


def test_more_than_a_few_free_seats_wait_for_the_address_to_be_confirmed(tabs, shop):
    page = tabs.open("/buy/open-day", viewport=PHONE)
    page.get_by_label("Seats on").select_option("5")
    press(page, "Book")
    page.get_by_label("Email").fill("bo@example.com")
    page.get_by_label("Name for seat 1").fill("Bo")
    press(page, "Confirm order")
    expect(page.get_by_role("alert")).to_contain_text("Nothing is ordered yet")
    inspect(page, "free-seats-confirm")
    page.goto(mailed(shop, "Confirm your address"))
    press(page, "Confirm it")
    expect(page.get_by_label("Name for seat 1")).to_have_value("Bo")
    press(page, "Confirm order")
    expect(page.locator("h1")).to_have_text("You’re booked")


def test_a_checkout_during_an_outage_goes_on_by_itself_afterwards(tabs, shop, database):
    buyer = tabs.open("/buy/numerical-pack", viewport=PHONE)
    buyer.get_by_label("Email").first.fill("cy@example.com")
    editor = tabs.open("/buy/interview-march?seats=2")
    database.control("stop", "-m", "fast")
    try:
        press(editor, "One seat fewer")
        expect(editor.locator("h1")).to_have_text("One moment")
        press(buyer, "Pay £15")
        expect(buyer.locator("h1")).to_have_text("One moment")
        inspect(buyer, "unavailable")
        browsing = tabs.open("/pricing")
        expect(browsing.locator("h1")).to_have_text("One moment")
    finally:
        database.control("start")
    buyer.wait_for_url(lambda url: not url.startswith(shop.url))
    expect(editor.locator(".stepper span")).to_have_text("1 seat")
    expect(browsing.locator("h1")).to_have_text("Kiln & Quiz")
    assert [page["customer_email"] for page in shop.stripe.open_pages()] == ["cy@example.com"]
    tabs.console[:] = [line for line in tabs.console if "503" not in line and "404" not in line]


def test_a_page_closed_for_its_declines_is_explained_to_the_buyer_and_to_staff(tabs, shop):
    order = shop.checkout(seats(1, "wheel-april")).json()
    for _ in range(6):
        shop.stripe.pay(order["checkout_url"], DECLINED)
    eventually(lambda: shop.status(order) == "cancelled")
    buyer = tabs.open(order["url"])
    expect(buyer.locator("main")).to_contain_text("Too many payments were declined")
    inspect(buyer, "order-too-many-declines")
    owner = sign_in(tabs, "/staff")
    expect(owner.locator("#attention")).to_contain_text("the shop closed 1 payment page")
    inspect(owner, "overview-card-testing")


def test_a_quiet_door_gets_304s_and_still_hears_of_a_change(tabs, shop):
    [code] = shop.checkout({"date": "open-day", "names": ["Di"]}).json()["passes"]
    page = sign_in(tabs, "/door/open-day")
    with page.expect_response(lambda answer: answer.status == 304):
        pass
    expect(page.locator(".seat", has_text="Di")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    shop.api("/checkins", {"date": "open-day", "pass": code})
    expect(page.locator(".seat.in")).to_contain_text("Di")
    tabs.console[:] = [line for line in tabs.console if not line.startswith(("htmx:", "Failed"))]


def test_an_owner_with_many_products_and_no_room_and_then_no_phone(tabs, shop):
    page = sign_in(tabs, "/staff/catalogue")
    page.get_by_role("searchbox").fill("numerical")
    press(page, "Search")
    inspect(page, "catalogue-search")
    page.get_by_role("link", name="files and links").click()
    (file := shop.folder / "big.zip").write_bytes(bytes(30_000_000))
    page.locator("#file").set_input_files(file)
    page.locator("form:has(#file) .primary").click()
    expect(page.get_by_role("alert").first).to_contain_text("no room for this file")
    page.goto("/staff")
    inspect(page, "overview-low-disk")

    page.goto("/staff/profile")
    page.get_by_label("Your password", exact=True).fill(PASSWORD)
    press(page, "Set it up")
    page.get_by_label("The code that it shows").fill(pyotp.TOTP(page.inner_text("#totp-key")).now())
    press(page, "Turn it on")
    code = page.locator("#recovery-codes li").first.inner_text()
    inspect(page, "recovery-codes")
    phone = sign_in(tabs, "/staff/profile")
    phone.get_by_text("Without your authenticator?").click()
    phone.get_by_label("A recovery code").fill(code)
    inspect(phone, "recovery-sign-in")
    press(phone, "Use it")
    expect(phone.get_by_role("status")).to_contain_text("9 recovery codes left")
    phone.get_by_label("Your password", exact=True).last.fill(PASSWORD)
    press(phone, "Turn it off")
    expect(phone.get_by_role("status")).to_contain_text("is off")
