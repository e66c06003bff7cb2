from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.browsing import PHONE, go_back, inspect, press, sign_in, view_as
from tests.support.live import eventually


def pay_from(page, country):
    page.get_by_label("Or with a card issued in").select_option(label=country)
    press(page, "Use that card")


def test_a_card_from_brazil_is_refused_nigerias_price_and_pays_its_own(tabs):
    page = tabs.open(viewport=PHONE)
    view_as(page, "Nigeria")
    expect(page.locator("#your-prices")).to_contain_text("% off in Nigeria")
    expect(page.locator("#numerical-pack .price")).to_have_text("£6")
    inspect(page, "parity-pricing")
    page.get_by_role("link", name="Numerical reasoning pack").click()
    inspect(page, "parity-product")
    press(page, "Buy")
    page.get_by_label("Email for").fill("parity@example.com")
    inspect(page, "parity-cart")
    press(page, "Pay £6")
    pay_from(page, "Brazil")
    inspect(page, "parity-refusal")
    page.get_by_role("link", name="Buy for R$59, the price in Brazil").click()
    expect(page.get_by_label("Email for")).to_have_value("parity@example.com")
    go_back(page)
    page.go_forward()
    press(page, "Pay R$59 by card")
    pay_from(page, "Brazil")
    expect(page.locator("#order")).to_contain_text("You paid R$59")


def test_a_visitor_who_is_placed_in_a_dearer_region_names_their_country_from_the_cart(tabs):
    page = tabs.open()
    view_as(page, "United States")
    inspect(page, "parity-dearer")
    press(page, "Buy Numerical")
    page.get_by_label("Email for").fill("relay@example.com")
    press(page, "Card from another country?")
    page.get_by_label("My card was issued in").select_option(label="United Kingdom")
    inspect(page, "parity-country")
    press(page, "Show my prices")
    expect(page.locator("#your-prices")).to_contain_text("for a card from the United Kingdom")
    inspect(page, "parity-named")
    press(page, "Pay £15")
    pay_from(page, "United Kingdom")
    expect(page.locator("#order")).to_contain_text("You paid £15")


def test_the_owner_searches_the_table_and_it_follows_the_typing(tabs, demo):
    page = sign_in(tabs, demo, "/staff/catalogue/parity")
    page.get_by_label("Show the price of").select_option("numerical-pack")
    search, price = page.get_by_label("Find a country"), page.locator("#price-CI")
    search.fill("cote d'iv")
    search.press("Enter")
    expect(page.locator("#countries tbody tr:visible")).to_have_count(1)
    page.get_by_label("Largest discount").fill("30")
    expect(price).to_contain_text("£10.50")
    factor = page.get_by_label("Factor for Côte d’Ivoire")
    factor.fill("0.2")
    expect(price).to_contain_text("£3 80% off")
    expect(factor).to_be_focused()
    page.get_by_label("Show the price of").select_option(label="Verbal reasoning pack")
    expect(price).to_contain_text("£2")
    page.get_by_label("Largest discount").fill("60")
    search.fill("in")
    inspect(page, "parity-table")
    search.fill("Haiti")
    page.get_by_role("button", name="Save").first.click()
    expect(page.get_by_role("status")).to_contain_text("Parity is on.")
    inspect(page, "parity-catalogue")
    amounts = {each["slug"]: each["amount"] for each in demo.api("/prices?country=CI")["products"]}
    assert amounts["numerical-pack"] == 300


def test_the_funnel_points_out_the_demos_weak_spots(tabs, demo):
    page = sign_in(tabs, demo, "/staff/funnel")
    expect(page.locator("#findings")).to_contain_text("The discount in Indonesia is not converting")
    inspect(page, "parity-funnel")
    page.get_by_role("searchbox").fill("brazil")
    expect(page.locator("#findings .notice")).to_have_count(0)
    expect(page.locator("[id^=country-]")).to_have_count(1)


def test_the_demos_worker_reads_its_stand_in_for_the_feed(tabs, demo):
    page, today = sign_in(tabs, demo, "/staff/catalogue"), datetime.now(UTC).date()

    def has_fresh_rates():
        page.reload()
        said = page.locator("#parity").inner_text()
        return any(f"rates of {today - timedelta(days)}" in said for days in (0, 1))

    eventually(has_fresh_rates, 40)


def test_enter_in_the_table_saves_nothing_and_after_back_the_table_follows_the_form(tabs, demo):
    before = demo.api("/prices?country=TR")
    page = sign_in(tabs, demo, "/staff/catalogue/parity")
    page.get_by_label("Show the price of").select_option("numerical-pack")
    page.get_by_label("Find a country").fill("turkey")
    page.get_by_label("Largest discount").fill("30")
    page.get_by_label("Factor for Türkiye").press("Enter")
    expect(page.locator("#price-TR")).to_contain_text("TRY 700")
    page.get_by_role("link", name="Overview").click()
    go_back(page)
    expect(page.locator("#price-TR")).to_contain_text("TRY 700")
    assert demo.api("/prices?country=TR") == before
