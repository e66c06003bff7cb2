"""One customer for each email address, and what a wrong address leaves its reader."""

import pytest

from services import worker
from tests.support.clients import PACK, seats
from tests.support.mailbox import link_in
from tests.support.mischief import before_step, meanwhile


def customers_of(world):
    return world.sql("SELECT email, name FROM customers ORDER BY id")


def correct(staff, order, email):
    staff.fill_in(f"/staff/orders/{order['id']}", email=email)


def press_pay(world, order):
    return world.visitor().fill_in(world.api.order(order)["url"], "button[name=method]").location


def card_check(world, url):
    return world.visitor().get(f"/checkout/card-check?session_id={world.stripe.session(url)['id']}")


def test_a_customer_is_made_when_an_order_is_first_paid_however_the_address_is_spelt(world):
    world.api.checkout(PACK, email="ann@bücher.example")
    assert customers_of(world) == []
    world.buy(PACK, email=" Ann@Bücher.example", name="Ann")
    world.buy(seats(), email="ANN@xn--bcher-kva.example", name="Somebody else")
    assert customers_of(world) == [("ann@xn--bcher-kva.example", "Ann")]
    assert world.api.get("/entitlements?email=Ann@Bücher.example").json == {
        "products": ["numerical-pack", "wheel-taster"]
    }


def test_a_corrected_order_changes_customer_and_an_erased_one_has_none(world):
    staff = world.staff()
    first, second = (world.buy(PACK, email="typo@example.com") for _ in range(2))
    correct(staff, first, "ann@example.com")
    assert customers_of(world) == [("typo@example.com", None), ("ann@example.com", None)]
    correct(staff, second, "ann@example.com")
    assert customers_of(world) == [("ann@example.com", None)]
    person = staff.fill_in("/staff/privacy", email="ann@example.com").response.json
    assert [each["email"] for each in person["customers"]] == ["ann@example.com"]
    staff.fill_in("/staff/privacy", "#erasing .primary", erase="ann@example.com")
    assert "ann@example.com" not in world.dump()
    assert card_check(world, first["page"]).url == "/account"


@pytest.mark.parametrize("sent_by", ["the shop", "the seller's app"])
def test_the_reader_of_a_link_sent_to_the_wrong_address_cannot_come_back_to_its_order(
    world, sent_by
):
    link, staff = world.api.link(seats(), email="stranger@example.com"), world.staff()
    if sent_by == "the shop":
        correct(staff, link, "stranger@example.com")
        world.work()
    strangers = press_pay(world, link)
    correct(staff, link, "real@example.com")
    world.stripe.pay(buyers := press_pay(world, link))
    world.finish()
    assert (card_check(world, strangers).url, card_check(world, strangers).all(".pass")) == (
        "/account",
        [],
    )
    assert world.visitor().get(link["url"]).status == 404
    assert "real@example.com" in card_check(world, buyers).text


def test_nor_can_the_owner_of_a_mistyped_address_who_signed_in_before_its_buyer_mended_it(world):
    buyer = world.visitor()
    buyer.check_out(buyer.book(), email="stranger@example.com")
    stranger = world.signed_in("stranger@example.com")
    seen = stranger.get("/account").html.select_one("main h2 a")["href"]
    back = world.stripe.pay(buyer.check_out(email="real@example.com").location)
    world.finish()
    assert (stranger.get(seen).status, len(buyer.get(back).all(".pass"))) == (404, 1)


def test_nor_can_they_by_their_place_on_a_waitlist(world):
    world.set_capacity(1)
    taken = world.buy(seats())
    world.api.post("/dates/wheel-march/waitlist", {"email": "stranger@example.com"})
    world.work()
    place = link_in(world.mail.messages[-1])
    world.api.refund(taken)
    world.finish()
    assert world.visitor().get(place).all("a[href*='/orders/']") == ["See the offer"]
    correct(world.staff(), world.api.get("/orders").json["orders"][0], "real@example.com")
    assert world.visitor().get(place).all("a[href*='/orders/']") == []


def test_a_link_is_replaced_even_while_its_email_is_still_on_its_way(world):
    link, staff = world.api.link(seats(), email="stranger@example.com"), world.staff()
    correct(staff, link, "stranger@example.com")
    with (
        world.app.app_context(),
        before_step(world.app, 1, meanwhile(lambda: correct(staff, link, "real@example.com"))),
    ):
        worker.run_mail_jobs()
    assert [message["To"] for message in world.mail.messages] == [
        "stranger@example.com",
        "real@example.com",
    ]
    assert [world.visitor().get(link_in(each)).status for each in world.mail.messages] == [404, 200]
