from zipfile import ZipFile

from playwright.sync_api import expect

from tests.support.browsing import PHONE, inspect, pay_with, press, sign_in
from tests.support.pdfs import text_of
from tests.support.stripe_side import UK


def downloaded(page, link):
    with page.expect_download() as coming:
        page.get_by_role("link", name=link).first.click()
    return coming.value.path()


def test_a_company_buys_on_a_phone_and_has_its_invoice_corrected(tabs):
    page = tabs.open("/buy/everything", viewport=PHONE)
    page.get_by_label("Email").first.fill("accounts@example.com")
    page.get_by_text("I need an invoice").click()
    page.get_by_label("Company").fill("株式会社 Töpferei")
    page.get_by_label("Billing address").fill("Am Markt 1\n10115 Berlin")
    page.get_by_label("VAT number").fill("136695976")
    page.reload()
    expect(page.get_by_label("Billing address")).to_have_value("Am Markt 1\n10115 Berlin")
    page.locator("button[name=method]").click()
    expect(page.get_by_label("VAT number")).to_be_focused()
    inspect(page, "invoice-cart")
    page.get_by_label("VAT number").fill("de 136 695 976")
    page.locator("button[name=method]").click()
    pay_with(page, UK)
    page.get_by_role("link", name="Correct the invoice").click()
    page.get_by_label("Company").fill("株式会社 Töpferei GmbH")
    inspect(page, "invoice-details")
    page.get_by_role("button", name="Issue a corrected invoice").dblclick()
    expect(page.get_by_text("(replaced)")).to_have_count(1)
    inspect(page, "invoice-order")
    page.locator("a[href*=receipts]:not([href$=pdf])").last.click()
    inspect(page, "invoice")
    text = text_of(downloaded(page, "Download it as a PDF").read_bytes())
    assert ("株式会社 Töpferei GmbH" in text, "Paid (GBP) £38.00 £6.00 £44.00" in text) == (
        True,
        True,
    )


def test_an_owner_fetches_a_month_opens_a_payout_and_downloads_it_all(tabs, demo):
    page = sign_in(tabs, demo, "/staff")
    page.get_by_role("link", name="Books").click()
    press(page, "Fetch from Stripe now")
    expect(page.locator("#progress")).to_have_count(0)
    expect(page.locator("#verdict")).to_contain_text("agrees with Stripe")
    # The demo's history reaches back into the month before. Its oldest payout has been opened.
    for place in (1, 0):
        page.get_by_role("navigation", name="Months").get_by_role("link").nth(place).click()
        page.wait_for_load_state()
        if page.locator("#payouts").count():
            break
    inspect(page, "month")
    with ZipFile(downloaded(page, "Download for your accountant")) as archive:
        assert archive.testzip() is None
        assert "agrees with Stripe" in text_of(archive.read("summary.pdf"))
    page.locator("#payouts a").first.click()
    inspect(page, "payout")
    page.locator("tbody .id").first.click()
    expect(page.get_by_role("link", name="Receipt TEST-R").first).to_be_visible()
    inspect(page, "order-with-documents")
