import pytest

from tests.support.clients import seats
from tests.support.mailbox import link_in
from tests.support.stripe_side import REFUND_FAILS, US
from tests.support.world import MINUTE


@pytest.fixture
def staff(world):
    return world.staff("staff")


def page_of(order):
    return f"/staff/orders/{order['id']}"


def preview(staff, order, count=1):
    lines = [box["value"] for box in staff.get(page_of(order)).html.select("[name=line]")][:count]
    return staff.get(f"{page_of(order)}/refund", query_string={"line": lines})


def book(world, staff, **typed):
    page = staff.fill_in(
        "/staff/orders/new", **{"item": "date:wheel-march", "email": "a@example.com"} | typed
    )
    return world.api.order({"id": page.url.rpartition("/")[2]})


def test_an_order_is_found_by_name_email_order_pass_or_stripe_id(world, staff):
    world.buy(seats())
    order = world.buy(seats(names=["Zoë Guest"]), name="Émile Buyer", email="emile@example.org")
    at_stripe = [
        world.stripe.session(order["page"])["id"],
        world.stripe.intent(order["page"])["id"],
    ]
    for search in [
        "buyer émile",
        "ZOË",
        "example.ORG",
        order["id"].lower(),
        order["passes"][0].lower().replace("-", " "),
        *at_stripe,
    ]:
        found = staff.get("/staff/orders", query_string={"q": search}).html.select("tbody tr")
        assert [row["id"] for row in found] == [f"order-{order['id']}"], search


def test_chosen_seats_are_refunded_after_a_preview_under_the_members_name(world, staff):
    order = world.buy(seats(3), code=world.api.issue_code(amount=1000, currency="GBP"))
    asked = preview(staff, order, 2)
    assert (asked.text_of(".total"), world.api.order(order)["refunded"]) == ("To refund £83.34", 0)
    for _ in range(2):
        done = staff.press(asked, "main .primary")
    world.finish()
    assert world.stripe.refunds() == [(8334, "succeeded")]
    assert "£83.34 requested 15 Jan 2030, 10:20 · staff@shop.example" in done.text_of(".timeline")


def test_a_refund_whose_amount_changed_since_its_preview_is_not_made(world, staff):
    order = world.buy(seats(2))
    asked = preview(staff, order)
    world.stripe.refund_in_dashboard(order["page"], amount=500)
    world.finish()
    asked.url = page_of(order)
    assert "amount has changed" in staff.press(asked, "main .primary").text
    staff.fill_in(page_of(order), ".notice.warn button")
    assert (world.concerns(), len(world.api.order(order)["passes"])) == ([], 2)


def test_a_failed_refund_is_sent_again_once(world, staff):
    world.api.refund(order := world.buy(seats(), card=REFUND_FAILS))
    world.work()
    world.wait(MINUTE)
    world.finish()
    page = staff.get(page_of(order))
    for _ in range(2):
        staff.press(page, "form[action$=again] button")
    world.work()
    assert (world.stripe.refunds(), world.concerns()) == (
        [(4500, "failed"), (4500, "succeeded")],
        [],
    )


def test_checking_with_stripe_finds_what_no_webhook_told_us(world, staff):
    order = world.buy(seats())
    world.stripe.dispute(order["page"])
    staff.act(page_of(order), "/check")
    assert world.concerns() == ["dispute"]
    staff.act(page_of(order), "/open")
    assert world.concerns() == []


def test_a_corrected_address_gets_one_email_and_the_wrong_one_loses_its_link(world, staff):
    order = world.buy(seats(), email="wrong@example.com")
    for _ in range(2):
        staff.fill_in(page_of(order), email="right@example.com")
    world.work()
    assert [message["To"] for message in world.mail.messages] == [
        "wrong@example.com",
        "right@example.com",
    ]
    assert [world.visitor().get(link_in(message)).status for message in world.mail.messages] == [
        404,
        200,
    ]
    assert world.api.scan(order["passes"][0]) == "unknown"


def test_a_confirmation_that_never_went_is_not_doubled_by_a_resend(world, staff):
    world.mail.refusing = True
    staff.fill_in(page_of(world.buy(seats())), email="right@example.com")
    world.mail.refusing = False
    world.wait(MINUTE)
    assert [message["To"] for message in world.mail.messages] == ["right@example.com"]


@pytest.mark.parametrize(("payment", "total"), [("cash", 9000), ("complimentary", 0)])
def test_a_cash_or_complimentary_booking_is_paid_at_once_and_made_once(
    world, staff, payment, total
):
    form = staff.get("/staff/orders/new?item=date:wheel-march")
    for _ in range(2):
        page = staff.press(
            form, "main .primary", name="Walk In", seats="2", names="Ann\r\n\r\nBo", payment=payment
        )
    order = world.api.order({"id": page.url.rpartition("/")[2]})
    assert (order["status"], order["total"], world.api.seats()["sold"]) == ("paid", total, 2)
    assert world.api.refund(order).json["refunded"] == total
    world.work()
    assert (world.stripe.calls(), world.mail.messages) == ([], [])


@pytest.mark.parametrize(("waive", "status"), [({}, "pending"), ({"waive": "on"}, "paid")])
def test_a_link_keeps_the_card_check_unless_staff_waive_it_by_name(world, staff, waive, status):
    order = book(world, staff, item="product:numerical-pack", region="india", **waive)
    world.work()
    world.stripe.pay(world.visitor().fill_in(link_in(world.mail.messages[0])).location, US)
    world.finish()
    assert (order["total"], world.api.outcome(order)) == (63000, status)
    assert ("Waived by staff@shop.example" in staff.get(page_of(order)).text) == bool(waive)


def test_cash_expires_the_open_page(world, staff):
    order = book(world, staff)
    world.visitor().fill_in(order["url"])
    staff.act(page_of(order), "/cash")
    world.finish()
    assert (world.api.outcome(order), world.stripe.open_pages(), world.stripe.takings()) == (
        "paid",
        [],
        0,
    )


def test_a_card_that_got_there_first_wins_and_staff_are_told_not_to_take_the_cash(world, staff):
    order = book(world, staff)
    world.stripe.pay(world.visitor().fill_in(order["url"]).location)
    assert "Do not take the money" in staff.act(page_of(order), "/cash").text
    world.finish()
    assert world.sql("SELECT kind FROM payments") == [("stripe",)]


def test_a_card_approved_after_the_cash_is_released(world, staff):
    world.stripe.switches.approval_outlives_page = True
    order = book(world, staff)
    world.stripe.begin_approval(url := world.visitor().fill_in(order["url"]).location)
    staff.act(page_of(order), "/cash")
    world.stripe.approve(url)
    world.finish()
    assert (world.api.outcome(order), world.stripe.intent(url)["status"]) == ("paid", "canceled")
