import re

from playwright.sync_api import expect

from tests.support.browsing import PHONE, inspect, press, sign_in


def hold(demo, name):
    body = {"items": [{"date": "interview-march"}], "email": "hold@example.com", "name": name}
    return demo.api("/checkouts", body)


def test_holds_refresh_by_themselves_without_losing_focus_or_scroll(tabs, demo):
    first = hold(demo, "First Holder")
    page = sign_in(tabs, demo, "/staff/holds")
    inspect(page, "staff-holds")
    page.set_viewport_size(PHONE)
    extend = page.locator(f"#hold-{first['id']}").get_by_role("button", name="Extend")
    extend.focus()
    page.evaluate("scrollTo(0, 250)")
    hold(demo, "Second Holder")
    expect(page.get_by_text("Second Holder")).to_be_attached()
    expect(extend).to_be_focused()
    assert page.evaluate("scrollY") == 250

    page.get_by_role("searchbox").press_sequentially("first hol")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page).to_have_url(re.compile("q=first"))
    extend.click()
    expect(page.locator("tbody tr")).to_contain_text(["20 minutes"])
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Release")
    expect(page.get_by_text("Nothing in this list matches")).to_be_visible()


def test_refusals_filter_and_send_a_link(tabs, demo):
    page = sign_in(tabs, demo, "/staff/refusals")
    inspect(page, "staff-refusals")
    page.get_by_role("button", name="Send a standard-price link").last.click()
    expect(page.get_by_role("status")).to_contain_text("A link to pay £17 is on its way")
    page.get_by_label("Sold out").check()
    expect(page.get_by_text("No payment has been returned")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Sold out")).to_be_checked()


def test_codes_are_issued_and_revoked(tabs, demo):
    page = sign_in(tabs, demo, "/staff/codes")
    expect(page.locator("tbody")).to_contain_text("refused card")
    inspect(page, "staff-codes")
    page.get_by_role("link", name="Issue codes").click()
    page.get_by_label("Percent off").fill("25")
    page.get_by_label("Code", exact=False).first.fill("browser")
    inspect(page, "staff-code-form")
    sent = page.get_by_role("button", name="Issue").evaluate("""button => {
        const sent = [];
        addEventListener("submit", (event) => sent.push(!event.defaultPrevented));
        button.click();
        button.click();
        return sent;
    }""")
    assert sent == [True, False]
    page.once("dialog", lambda dialog: dialog.accept())
    page.locator("tr", has_text="BROWSER").get_by_role("button").click()
    expect(page.get_by_role("status")).to_have_text("BROWSER is revoked.")


def test_a_roster_seat_is_renamed_and_exported(tabs, demo):
    page = sign_in(tabs, demo, "/staff/dates/glazing-today/roster")
    inspect(page, "staff-roster")
    row = page.locator("#" + page.locator("tr", has_text="unnamed").first.get_attribute("id"))
    # Opened just after a refresh has left, so that its answer lands on the open form.
    with page.expect_request_finished(lambda request: request.url.endswith("/roster")):
        row.locator("details").evaluate("form => { refresh(); form.open = true; }")
    row.get_by_role("textbox").fill("王小明")
    row.get_by_role("textbox").press("Enter")
    expect(row.locator("strong")).to_have_text("王小明")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "王小明" in download.value.path().read_text()


def test_a_price_is_previewed_as_it_is_typed(tabs, demo):
    page = sign_in(tabs, demo, "/staff/catalogue/products/numerical-pack/edit")
    page.get_by_label("Standard price").fill("20")
    expect(page.locator("#preview")).to_contain_text("₹840")
    inspect(page, "staff-product")
    page.get_by_label("Standard price").fill("0.50")
    expect(page.locator("#preview")).to_contain_text("cannot be bought by itself at ₹20 (India)")
    inspect(page, "staff-product-too-small")
    page.get_by_label("Standard price").fill("2,000")
    expect(page.locator("#preview")).to_contain_text("Standard price: Do you mean 2000 or 2?")


def test_a_login_that_ends_under_a_live_view_leads_to_the_sign_in_page(tabs, demo):
    page = sign_in(tabs, demo, "/staff/holds")
    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Staff sign-in")).to_be_visible()
    inspect(page, "staff-sign-in")


def test_every_other_page_fits_a_phone_and_passes_axe(tabs, demo):
    page = sign_in(tabs, demo, "/staff")
    inspect(page, "staff-overview")
    for path in (
        "funnel",
        "dates",
        "activity",
        "catalogue",
        "team",
        "keys",
        "profile",
        "orders/new",
        "orders?view=paid",
    ):
        page.goto(f"/staff/{path}")
        inspect(page, "staff-" + re.sub(r"\W.*=|/", "-", path))
    page.locator("tr", has_text="refunded").get_by_role("link").first.click()
    inspect(page, "staff-order")
