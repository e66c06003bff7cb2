from playwright.sync_api import expect

from tests.support.browsing import inspect, press, sign_in
from tests.support.importing import customers_file


def test_a_file_of_customers_is_previewed_answered_and_imported(tabs, demo):
    page = sign_in(tabs, demo, "/staff/customers/import")
    inspect(page, "customer-import")
    content = customers_file(
        "moved.ann@example.com,Ann Example,Old 10-class card,4,03/04/2131,12.50",
        "moved.ann@example.com,Ann Example,verbal-pack,,,",
        "moved.bo@example.com,Bo Sample,,,,1250.00",
        ",Cy Placeholder,,,,5",
        "Total,,,4,,1267.50",
    )
    file = {"name": "people.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("File").set_input_files(file)
    press(page, "See the preview")
    expect(page.locator("#problem")).to_contain_text("Still to be decided: 2 values, 1 row")
    inspect(page, "customer-import-asking")
    page.get_by_label("Product: Old 10-class card").select_option("three-pack")
    page.get_by_label("Dates: like 03/04").select_option("The day comes first")
    page.locator("#row-5").get_by_label("Leave out").check()
    page.locator("#update").click()
    expect(page.locator("#row-2")).to_contain_text("until 3 April 2131")
    expect(page.locator("#totals")).to_contain_text("£1,262.50")
    inspect(page, "customer-import-settled")
    press(page, "Import them")
    expect(page.locator("main .card")).to_contain_text("Imported 2 new customers, 4 credits")
    assert "verbal-pack" in demo.api("/entitlements?email=moved.ann@example.com")["products"]
