from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.clients import seats
from tests.support.mailbox import text_of
from tests.support.mischief import before_step, crash
from tests.support.studio import COURSE, FIRST, SECOND, drop_in, sent_since, studio
from tests.support.world import DAY, HOUR, MINUTE, World


def change(order, index=0):
    return f"{order['url']}/passes/{order['passes'][index]}/change"


def wallet_of(world, order):
    return world.visitor().get(order["url"]).text_of(".credit-code")


def credits_left(world, order):
    return int(world.visitor().get(order["url"]).text_of(".downloads h2").split()[0])


def with_terms(world, **terms):
    world.load({"shop": studio()["shop"] | terms})


def test_a_seat_moves_with_its_pass_and_only_if_there_is_room(world):
    order, visitor = world.buy(drop_in(2)), world.visitor()
    world.buy(drop_in(1, SECOND))
    forms = [visitor.get(change(order, index)) for index in (0, 1)]
    assert [visitor.press(form, "main .primary", date=SECOND).status for form in forms] == [
        200,
        409,
    ]
    assert visitor.press(forms[1], "main .primary", date="wheel-march").status == 422
    world.work()
    assert [world.api.seats(ref)["sold"] for ref in (FIRST, SECOND)] == [1, 2]
    assert [world.api.scan(order["passes"][0], ref) for ref in (FIRST, SECOND)] == [
        "wrong_date",
        "admitted",
    ]
    assert sent_since(world, 2) == [("buyer", "Your seat has moved")]


def test_the_window_is_shown_before_paying_and_is_the_one_that_holds(world):
    visitor = world.visitor()
    cart = visitor.book(2, FIRST)
    assert "cancel for a refund, until 24 hours before" in cart.text_of("#terms")
    world.stripe.pay(url := visitor.check_out(cart).location)
    world.finish()
    order = world.order_at(url)
    with_terms(world, cancel_hours=1000)
    world.set_clock(datetime(2030, 3, 18, 17, 59, tzinfo=UTC))
    forms = [visitor.get(change(order, index)) for index in (0, 1)]
    visitor.press(forms[0], "[name=cancel]")
    world.skip(MINUTE)
    assert [
        visitor.press(forms[1], button, date=SECOND).status
        for button in ("[name=cancel]", "main .primary")
    ] == [409, 409]
    assert world.api.order(order)["refunded"] == 2000
    staff = world.staff("staff")
    move = staff.get(f"/staff/dates/{FIRST}/roster").html.select_one("a[href$=move]")["href"]
    assert "is moved" in staff.fill_in(move, date=SECOND).text


def test_a_cancellation_can_give_a_credit_which_books_the_same_class(world):
    with_terms(world, cancel_gives="credit")
    order = world.buy(drop_in())
    world.visitor().fill_in(change(order), "[name=cancel]")
    world.finish()
    code = wallet_of(world, order)
    assert (world.stripe.refunds(), code in text_of(world.mail.messages[-1])) == ([], True)
    assert world.api.try_checkout(seats(), code=code).json["error"] == "code_unavailable"
    assert world.api.checkout(drop_in(1, SECOND), code=code)["status"] == "paid"
    assert world.api.try_checkout(drop_in(), code=code).json["error"] == "code_unavailable"


def test_a_packs_credits_are_reserved_released_spent_and_given_back(world):
    pack = world.buy({"product": "three-pack"})
    code = wallet_of(world, pack)
    assert code in text_of(world.mail.messages[0])
    assert world.api.checkout(drop_in(2), drop_in(2, SECOND), code=code)["total"] == 2000
    assert credits_left(world, pack) == 0
    world.wait(HOUR)
    booked = world.api.checkout(drop_in(2), code=code.lower())
    assert (booked["status"], credits_left(world, pack)) == ("paid", 1)
    world.visitor().fill_in(change(booked), "[name=cancel]")
    assert world.api.refund(pack).json["refunded"] == 3200
    assert world.api.try_checkout(drop_in(), code=code).json["error"] == "code_unavailable"


def test_many_tabs_cannot_spend_a_credit_twice(world):
    code = wallet_of(world, world.buy({"product": "three-pack"}))
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(
            lambda ref: world.api.try_checkout(drop_in(1, ref), code=code), [FIRST, SECOND] * 2
        )
        assert sorted(answer.status_code for answer in answers) == [201, 201, 201, 409]


def test_credits_expire_and_die_with_a_lost_dispute(world):
    document = studio()
    document["products"]["three-pack"]["valid_days"] = 1
    disputed = world.buy({"product": "three-pack"})
    world.load(document)
    codes = [wallet_of(world, pack) for pack in (disputed, world.buy({"product": "three-pack"}))]
    world.stripe.dispute(disputed["page"], "lost")
    world.finish()
    world.skip(DAY)
    assert [
        "expired" in world.api.try_checkout(drop_in(), code=code).json["message"] for code in codes
    ] == [True, True]


@pytest.mark.parametrize("dies_before_step", [None, 1, 2, 3])
def test_cancelling_a_date_refunds_and_tells_everyone_once_even_if_it_dies_halfway(
    world, dies_before_step
):
    world.buy(seats(2), seats(1, "wheel-april"), email="ann@example.com")
    world.buy(seats(), email="bob@example.com")
    world.api.checkout(seats(), email="cy@example.com")
    with before_step(world.app, dies_before_step, crash) as crashed:
        world.api.post("/dates/wheel-march/cancel")
    world.work()
    assert world.api.post("/dates/wheel-march/cancel").status_code == 200
    world.wait(MINUTE)
    assert bool(crashed) == bool(dies_before_step)
    assert (world.stripe.takings(), len(world.stripe.refunds()), world.stripe.open_pages()) == (
        4500,
        2,
        [],
    )
    assert sent_since(world, 2) == [(name, "Cancelled") for name in ("ann", "bob", "cy")]
    assert world.api.try_checkout(seats()).json["error"] == "sold_out"


def test_a_payment_that_crosses_with_a_cancellation_is_given_back(world):
    order = world.api.checkout(seats())
    world.visitor().get(world.stripe.pay(order["checkout_url"]))
    world.api.post("/dates/wheel-march/cancel")
    world.finish()
    assert (world.api.outcome(order), world.stripe.takings(), len(world.mail.messages)) == (
        "cancelled: sold_out",
        0,
        1,
    )


def test_the_preview_says_who_gets_what_and_credits_are_given_as_previewed(world):
    pack = world.buy({"product": "three-pack"})
    world.api.checkout(drop_in(), code=wallet_of(world, pack))
    paid, staff, url = world.buy(drop_in()), world.staff("staff"), f"/staff/dates/{FIRST}/cancel"
    assert staff.get(url).all("tbody td:last-child") == ["1 credit", "£20"]
    staff.fill_in(f"{url}?credit=1", note="The teacher is ill.")
    world.finish()
    assert (credits_left(world, pack), credits_left(world, paid), world.stripe.refunds()) == (
        3,
        1,
        [],
    )
    assert "The teacher is ill." in text_of(world.mail.messages[-1])


def test_a_cancelled_date_of_a_course_refunds_its_share_and_the_pass_lives_on(world):
    order = world.buy({"product": "beginners"})
    world.api.post(f"/dates/{COURSE[1]}/cancel")
    assert (world.api.order(order)["refunded"], world.api.scan(order["passes"][0], COURSE[2])) == (
        3334,
        "admitted",
    )
    world.work()
    assert "Your pass works for any that are still on" in text_of(world.mail.messages[-1])
    assert world.api.refund(order).json["refunded"] == 10000


@pytest.mark.parametrize(
    ("plant", "named"),
    [
        (
            "UPDATE balance_entries SET line_id = NULL",
            "has a seat on credit, but no credit was spent",
        ),
        (
            "UPDATE orders SET state = 'cancelled' WHERE state = 'pending'",
            "keeps a credit for a seat that has ended",
        ),
        ("UPDATE balances SET balance = balance + 1", "has a balance that its entries do not"),
        ("UPDATE grants SET kind = 'credits'", "has credits with no balance"),
        ("UPDATE dates SET cancelled_at = starts_at", "still has a seat on a cancelled date"),
    ],
)
def test_the_audit_names_a_planted_breach(rig, plant, named):
    with World(rig) as world:
        world.load(studio())
        code = wallet_of(world, world.buy({"product": "three-pack"}))
        world.api.checkout(drop_in(), code=code)
        world.api.checkout(drop_in(), seats(), code=code)
        assert world.audit() == []
        world.sql(plant)
        assert named in str(world.audit())


def test_a_lost_dispute_on_a_pack_ends_the_seats_booked_with_it(world):
    pack = world.buy({"product": "three-pack"})
    booked = world.api.checkout(drop_in(2), code=wallet_of(world, pack))
    world.stripe.dispute(pack["page"], "lost")
    world.finish()
    assert (world.api.scan(booked["passes"][0], FIRST), world.api.seats(FIRST)["free"]) == (
        "void",
        2,
    )


def test_a_pack_is_not_refunded_while_its_credits_are_in_a_checkout(world):
    pack = world.buy({"product": "three-pack"})
    world.api.checkout(drop_in(), seats(), code=wallet_of(world, pack))
    assert "in a checkout" in world.api.refund(pack).json["message"]


def test_a_link_paid_in_cash_cannot_be_cancelled_online(world):
    link = world.api.link(drop_in())
    world.staff().act(f"/staff/orders/{link['id']}", "/cash")
    assert world.visitor().get(link["url"]).all("a[href$=change]") == []


def test_a_class_that_is_over_is_not_cancelled_and_a_booked_one_does_not_move_into_the_past(world):
    order, staff = world.buy(drop_in()), world.staff()
    assert staff.fill_in(f"/staff/dates/{FIRST}/edit", starts="2029-03-19T18:00").status == 422
    staff.fill_in(f"/staff/dates/{FIRST}/edit", starts="2030-03-19T19:00")
    assert "18:00" not in world.visitor().get(order["url"]).text
    world.set_clock(datetime(2030, 3, 20, tzinfo=UTC))
    assert world.api.post(f"/dates/{FIRST}/cancel").status_code == 422
