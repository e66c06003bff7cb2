"""What follows Stripe's page by days: a voucher, and a dispute."""

import requests
from playwright.sync_api import expect

from tests.support.browsing import PHONE, inspect, press, sign_in
from tests.support.live import eventually
from tests.support.stripe_side import UK


def dispute(order, **how):
    sandbox, _, session_id = order["checkout_url"].rpartition("/pay/")
    session = requests.get(
        f"{sandbox}/v1/checkout/sessions/{session_id}",
        headers={"Authorization": "Bearer sk_test_x"},
    ).json()
    control = f"{sandbox}/controls/payment_intents/{session['payment_intent']}/dispute"
    requests.post(control, json=how).raise_for_status()


def test_a_buyer_finds_their_voucher_again_and_pays_it(tabs, demo):
    body = {"items": [{"product": "verbal-pack"}], "email": "till@example.com", "country": "DE"}
    page = tabs.open(demo.api("/checkouts", body)["checkout_url"], viewport=PHONE)
    press(page, "Pay with Multibanco")
    expect(page.get_by_role("heading", name="One step is left")).to_be_visible()
    inspect(page, "order-voucher")
    till = tabs.open(page.get_by_role("link", name="See how to pay").get_attribute("href"))
    press(till, "Pay this voucher")
    expect(till.get_by_text("You are all done here")).to_be_visible()
    page.reload()
    expect(page.locator("#order")).to_contain_text("You paid €12")


def test_staff_say_which_seat_a_lost_part_was_for(tabs, demo):
    item = {"date": "interview-march", "seats": 2, "names": ["Stays", "Goes"]}
    order = demo.api("/checkouts", {"items": [item], "email": "bank@example.com"})
    requests.post(order["checkout_url"], {"number": UK}, allow_redirects=False)
    eventually(lambda: demo.api(f"/orders/{order['id']}")["status"] == "paid")
    dispute(order, amount=2000)
    page = sign_in(tabs, demo, "/staff")
    expect(page.locator("#attention")).to_contain_text("£20 is disputed")
    page.goto("/staff/dates/interview-march/cancel")
    expect(page.get_by_text("it waits for the dispute to end")).to_be_visible()
    inspect(page, "staff-cancel-disputed")

    dispute(order, status="lost")
    page.goto("/staff")
    page.locator("#attention li", has_text="£20 was lost").get_by_role("link").click()
    inspect(page, "staff-order-lost-part")
    page.get_by_label("Goes").check()
    press(page, "Refund what is ticked")
    inspect(page, "staff-refund-lost-part")
    page.locator("main .primary").click()
    expect(page.get_by_role("status")).to_contain_text("No money is sent")
    expect(page.get_by_text("was lost in a dispute")).to_have_count(0)
    assert len(demo.api(f"/orders/{order['id']}")["passes"]) == 1
