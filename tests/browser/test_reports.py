import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.browsing import inspect, press, sign_in

LAST_YEAR, NEXT_YEAR = (str(datetime.now(UTC).date() + timedelta(days)) for days in (-365, 365))


def test_days_narrow_a_list_as_they_are_typed(tabs, demo):
    page = sign_in(tabs, demo, "/staff/orders")
    page.get_by_label("Which date").select_option("Paid")
    page.get_by_label("From", exact=True).fill(LAST_YEAR)
    expect(page.locator("#export")).to_have_attribute(
        "href", re.compile(f"dated=paid&from={LAST_YEAR}")
    )
    expect(page.locator("tbody .tag.cancelled")).to_have_count(0)
    inspect(page, "staff-orders-by-day")
    to = page.get_by_label("To", exact=True)
    to.fill("2001-01-01")
    expect(page.get_by_role("alert")).to_contain_text("which is after To, 1 January 2001")
    expect(page.locator("#export")).to_have_count(0)
    inspect(page, "staff-orders-reversed-days")
    to.fill(NEXT_YEAR)
    expect(page.locator("#export")).to_be_visible()
    to.press_sequentially("0231")
    page.get_by_role("searchbox").focus()
    expect(page.get_by_text("is not in the calendar")).to_be_visible()
    expect(page.locator("#export")).to_be_hidden()


def test_a_live_list_keeps_its_days_and_each_tab_names_its_own_date(tabs, demo):
    page = sign_in(tabs, demo, "/staff/codes")
    page.get_by_label("From", exact=True).fill(NEXT_YEAR)
    expect(page).to_have_url(re.compile(f"from={NEXT_YEAR}"))
    with page.expect_response(re.compile(f"from={NEXT_YEAR}")):
        expect(page.locator("#dated")).to_have_text("Used or released")
    expect(page.get_by_text("Nothing in this list is within those days")).to_be_visible()
    page.get_by_label("Available").check()
    expect(page.locator("#dated")).to_have_text("Issued")


def test_days_work_without_scripts(tabs, demo):
    page = sign_in(tabs, demo, "/staff/dates", java_script_enabled=False)
    page.get_by_label("From", exact=True).fill("2030-03-09")
    page.get_by_label("To", exact=True).fill("2030-03-09")
    press(page, "Show")
    expect(page.locator("tbody a")).to_have_text(["Wheel throwing taster"])


def test_the_demo_has_a_trend_teachers_and_campaigns(tabs, demo):
    page = sign_in(tabs, demo, "/staff")
    expect(page.get_by_role("img", name=re.compile("Takings each day"))).to_be_visible()
    inspect(page, "staff-trend")
    page.get_by_role("link", name="7 days").click()
    page.get_by_text("Show the figures").click()
    expect(page.locator("#trend tbody tr")).to_have_count(7)
    inspect(page, "staff-trend-figures")
    page.get_by_role("link", name="See every date").click()
    page.get_by_role("link", name="By teacher").click()
    expect(page.locator("tr", has_text="Quentin Sample")).to_contain_text("75% (1 no-show)")
    inspect(page, "staff-teachers")
    page.goto("/staff/funnel")
    expect(page.locator("#campaigns")).to_contain_text("exam-season")
    inspect(page, "staff-campaigns")
