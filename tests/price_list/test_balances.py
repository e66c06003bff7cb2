"""The exact limits of credits and gift money, and what people are told of them."""

from datetime import timedelta

import pytest

from gateways import clock
from models.database import transaction
from rules.actors import COMMAND_LINE
from services import locks
from services.grants import balances, credit_changes, credits, gift_cards, kinds
from services.orders import orders
from tests.support.clients import PACK
from tests.support.mailbox import text_of
from tests.support.mischief import meanwhile
from tests.support.people import THREE_PACK, newest_pack
from tests.support.price_list import MARCH, balance, change, credit_for, family, gift_card
from tests.support.studio import FIRST, drop_in, studio
from tests.support.world import DAY


def buy_pack(world, **changes):
    """Returns its code."""
    world.load({"products": {"three-pack": studio()["products"]["three-pack"] | changes}})
    world.buy(THREE_PACK)
    return newest_pack(world)[1]


def test_the_last_credit_and_a_gift_card_pay_together_and_each_goes_back_once(world):
    pack, (card, _) = buy_pack(world, credits=1), gift_card(world)
    order = world.api.checkout(drop_in(2), code=pack, gift_card=card)
    assert (order["due"], world.credits(), balance(world, card)) == (0, 0, 3000)
    world.api.refund(order)
    assert (world.credits(), balance(world, card)) == (1, 5000)
    with world.app.app_context():
        found = orders.by_id(order["id"])
        assert (balances.drawn_by(found.lines), balances.money_drawn_by(found)) == ([], None)


def test_locking_a_balance_reads_what_another_checkout_has_just_taken(world):
    code = buy_pack(world)
    with world.app.app_context():
        pack = credits.find(code)
        order = pack.grant.line.order
        meanwhile(lambda: world.api.checkout(drop_in(2), code=code))()
        with transaction():
            balances.lock_all(locks.take(order))
        assert pack.balance == 1
        credit_changes.adjust(pack, 4, "Sorry", COMMAND_LINE)
        assert pack.balance == 5


def test_a_pack_that_is_refunded_unused_is_closed_for_good(world):
    world.api.refund(world.buy(THREE_PACK))
    assert world.sql("SELECT state, balance FROM balances") == [("closed", 0)]


def test_credits_end_at_the_moment_that_they_expire(world):
    buy_pack(world, valid_days=30)
    world.skip(30 * DAY)
    assert world.api.checkout(drop_in(), use_credits=True)["due"] == 2000


def test_a_credit_from_a_date_that_the_shop_cancels_lasts_another_ninety_days(world):
    code = buy_pack(world, valid_days=30)
    world.api.checkout(drop_in(), code=code)
    world.api.post(f"/dates/{FIRST}/cancel")
    with world.app.app_context():
        assert credits.find(code).grant.valid_until == clock.now() + timedelta(days=90)


@pytest.mark.parametrize(
    ("terms", "total"),
    [({}, 2800), ({"limit": 5}, 400), ({"until": "2030-02-28"}, 400), ({"on_sale": False}, 400)],
)
def test_a_seats_credit_pays_the_full_price_only_if_its_own_price_may_be_gone(world, terms, total):
    world.load({"shop": studio()["shop"] | {"cancel_gives": "credit"}})
    credit_for(world, world.buy(family(variant="child")))
    change(world, "family-clay", variants={"child": {"name": "Child", "price": 12} | terms})
    assert world.api.checkout(family(), use_credits=True)["total"] == total


def test_the_cart_names_the_credit_for_a_cancelled_seat(world):
    world.load({"shop": studio()["shop"] | {"cancel_gives": "credit"}})
    code = credit_for(world, world.buy(family()))
    cart = world.visitor().get(f"/buy/{MARCH}?code={code}")
    assert "A cancelled seat, until 15 Jan 2031" in cart.text_of("#credits")


def test_a_reminder_waits_a_week_after_buying_and_is_only_for_credits_that_are_left(world):
    def reminded():
        with world.app.app_context():
            credits.queue_reminders()
        return world.sql("SELECT balance FROM balances WHERE reminded_of IS NOT NULL")

    world.api.checkout(drop_in(), code=buy_pack(world, credits=1, valid_days=15))
    buy_pack(world, credits=1, valid_days=15)
    world.skip(7 * DAY - 1)
    assert reminded() == []
    world.skip(1)
    assert reminded() == [(1,)]


def test_the_confirmation_and_the_warning_before_erasure_say_what_is_left(world):
    order = world.buy(THREE_PACK, {"product": "gift", "gift": {"email": "bo@example.com"}})
    [mail] = (text_of(it) for it in world.mail.messages if it["To"] == "buyer@example.com")
    said = " ".join(mail.split())
    assert (
        "You have 3 credits for Evening drop-in, until 15 Apr 2030, 11:20. "
        f"Sign in when you book, or enter this code: {newest_pack(world)[1]}"
    ) in said
    card = order["gift_cards"][0]
    assert (
        f"Your gift card has £50. We also email it to bo@example.com. Its code is: {card} "
        f"Print it: http://localhost/gift-cards/{card}"
    ) in said
    with world.app.app_context():
        of_pack, of_card = kinds.after_erasure(orders.by_id(order["id"]))
    assert ("3 credits left" in of_pack, "£50 left" in of_card) == (True, True)


def test_a_recipient_hears_that_the_code_has_changed_only_when_it_has(world, staff):
    _, order = gift_card(world, gift={"email": "bo@example.com"})
    url = f"/staff/orders/{order['id']}"
    staff.fill_in(url, "form:has([name=email]) .primary", email="right@example.com")
    world.finish()
    gifts = (text_of(it) for it in world.mail.messages if it["To"] == "bo@example.com")
    assert ["its code has changed" in " ".join(it.split()) for it in gifts] == [False, True]


def test_staff_see_a_gift_card_as_frozen_only_while_it_is_open_and_disputed(world):
    def state():
        with world.app.app_context():
            card = gift_cards.find(code)
            return gift_cards.state_of(card), kinds.codes_in_use(card.grant.line.order)

    code, order = gift_card(world)
    assert state() == ("open", ["gift card"])
    world.stripe.dispute(order["page"])
    world.finish()
    assert state() == ("frozen", ["gift card"])
    world.sql("UPDATE balances SET state = 'void'")
    assert state() == ("void", [])


def test_credits_are_not_taken_for_a_gift_card(world, staff):
    code = buy_pack(world)
    assert staff.get(newest_pack(world)[0].replace("credits", "gift-cards")).status == 404
    assert "do not know" in world.api.try_checkout(PACK, gift_card=code).json["message"]


def test_a_booking_that_test_credits_pay_for_is_a_test_even_if_staff_make_it(world, staff):
    buy_pack(world)
    typed = {"email": "buyer@example.com", "credits": "y", "payment": "cash"}
    staff.fill_in(f"/staff/orders/new?item=date:{FIRST}", **typed)
    assert world.sql("SELECT total FROM orders WHERE NOT live ORDER BY id") == [(4800,), (0,)]


def test_a_checkout_keeps_its_gift_money_through_a_dispute_that_is_already_won(world):
    code, order = gift_card(world)
    link = world.api.link(family(2), gift_card=code)
    for status in (None, "won"):
        world.stripe.dispute(order["page"], status)
    world.finish()
    assert world.api.order(link)["status"] == "pending"


def test_a_gift_card_is_not_taken_for_credits(world):
    code, _ = gift_card(world)
    with world.app.app_context():
        assert credits.find(code) is None
