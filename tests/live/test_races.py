"""Races against real gunicorn workers."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count, cycle
from pathlib import Path

from tests.support.clients import PACK, seats
from tests.support.live import eventually
from tests.support.price_list import APP, APRIL, GIFT, family
from tests.support.stripe_side import CAPTURE
from tests.support.world import ROOT

UNGUARDED = [sys.executable, Path(__file__).with_name("unguarded.py")]
MEMBERS_STUDIO = """
[products.daily]
kind = "class"
name = "Daily"
price = 20
dates = [{dates}]

[products.three]
kind = "pack"
name = "Three classes"
price = 48
credits = 3
valid_days = 90
classes = ["daily"]

[products.club]
kind = "membership"
name = "Club"
price = 32
interval = "month"
credits = 2
classes = ["daily"]
"""


def rush(buyers, buy):
    with ThreadPoolExecutor(min(buyers, 100)) as pool:
        return Counter(
            (each.status_code, each.json().get("error"))
            for each in pool.map(lambda _: buy(), range(buyers))
        )


def test_500_buyers_for_100_seats_make_exactly_100_holds(shop):
    shop.set_up(capacity=100).serve()
    assert rush(500, lambda: shop.checkout(seats())) == {(201, None): 100, (409, "sold_out"): 400}
    assert shop.api("/dates/wheel-march").json()["held"] == 100
    assert shop.run("audit").stdout == "Every promise holds.\n"


def test_the_same_rush_oversells_with_the_guard_taken_away(shop):
    shop.set_up(capacity=20).serve(program=UNGUARDED)
    assert rush(100, lambda: shop.checkout(seats()))[201, None] > 20
    audit = shop.run("audit", check=False)
    assert (audit.returncode, "date wheel-march is oversold" in audit.stdout) == (1, True)


def test_20_buyers_with_one_code_make_one_reservation(shop):
    shop.set_up().serve()
    code = shop.api("/codes", {"percent": 50}).json()["code"]
    assert rush(20, lambda: shop.checkout(PACK, code=code)) == {
        (201, None): 1,
        (409, "code_unavailable"): 19,
    }


def test_20_buyers_racing_for_five_uses_get_five_and_one_customer_gets_one(shop):
    shop.set_up().serve()
    five = shop.api("/codes", {"percent": 50, "uses": 5}).json()["code"]
    once = shop.api("/codes", {"percent": 50, "uses": None, "per_customer": 1}).json()["code"]
    for code, winners in ((five, 5), (once, 1)):
        assert rush(20, partial(shop.checkout, PACK, code=code)) == {
            (201, None): winners,
            (409, "code_unavailable"): 20 - winners,
        }
    shop.run("audit")


def test_a_rush_passes_no_limit_of_a_gift_card_a_variant_a_key_or_a_first_visit(shop):
    shop.set_up()
    for name in ("studio", "price-list"):
        shop.run("catalogue", "load", ROOT / "examples" / f"{name}.toml")
    shop.serve()
    order = shop.buy(GIFT, APP)
    eventually(lambda: shop.status(order) == "paid")
    order = shop.api(f"/orders/{order['id']}").json()
    [card], [key], devices = order["gift_cards"], order["licence_keys"], count()

    def activate():
        body = {"key": key, "product": "glaze-app", "device": f"pc {next(devices)}"}
        return shop.api("/licences/activate", body)

    assert rush(20, activate) == {(200, None): 2, (409, "too_many_devices"): 18}
    assert rush(20, lambda: shop.checkout(family(variant="early")))[201, None] == 2
    first = {"product": "first-visit"}
    assert rush(20, lambda: shop.checkout(first, email="new@example.com"))[201, None] == 1
    assert rush(20, lambda: shop.checkout(family(2, APRIL), gift_card=card)) == {
        (201, None): 1,
        (409, "code_unavailable"): 19,
    }
    shop.run("audit")


def test_a_rush_over_many_dates_spends_each_seat_of_a_membership_and_a_pack_once(shop):
    days = [datetime.now(UTC).date() + timedelta(days=number) for number in range(2, 12)]
    dates = ", ".join(
        f'{{ ref = "on-{day}", starts = {day}T10:00:00, capacity = 9 }}' for day in days
    )
    shop.set_up(more=MEMBERS_STUDIO.format(dates=dates)).serve()
    for product in ("club", "three"):
        order = shop.buy({"product": product})
        eventually(lambda order=order: shop.status(order) == "paid")
    turns, dues = cycle(days), []

    def book():
        answer = shop.checkout(seats(1, f"on-{next(turns)}"), use_credits=True)
        dues.append(answer.json().get("due"))
        return answer

    assert set(rush(20, book)) <= {(201, None), (409, "code_unavailable")}
    for _ in range(5):  # those who lost a race for a credit may have left some
        book()
    assert dues.count(0) == 2 + 3
    shop.run("audit")


def test_carts_with_the_same_dates_in_either_order_never_deadlock(shop):
    shop.set_up().serve()
    carts = iter([[seats(), seats(1, "wheel-april")], [seats(1, "wheel-april"), seats()]] * 20)
    assert rush(40, lambda: shop.checkout(*next(carts))) == {(201, None): 8, (409, "sold_out"): 32}


def test_two_late_payers_for_one_seat_make_one_sale(shop):
    shop.settings["hold_seconds"] = 1
    shop.set_up(capacity=1).serve()
    late = []
    for _ in range(2):
        late.append(shop.checkout(seats()).json())
        eventually(lambda: shop.status(late[-1]) == "lapsed")
    shop.stripe.courier.mode = "hold"
    for order in late:
        shop.stripe.pay(order["checkout_url"])
    events, shop.stripe.courier.mode = shop.stripe.drop_events(), "send"
    with ThreadPoolExecutor(len(events)) as pool:
        list(pool.map(shop.stripe.courier.deliver, events))
    eventually(lambda: sorted(map(shop.status, late)) == ["cancelled", "paid"])
    eventually(lambda: len(shop.mail.messages) == 2)
    assert (shop.stripe.takings(), shop.stripe.refunds()) == (4500, [])
    shop.run("audit", "--stripe")


def test_kill_9_in_the_middle_of_a_capture_then_a_restart_pays_the_order_once(shop):
    shop.set_up().serve()
    order = shop.checkout(seats(2)).json()
    shop.stripe.fail(CAPTURE, delay=2)
    shop.stripe.pay(order["checkout_url"])
    eventually(lambda: shop.stripe.calls(CAPTURE))
    shop.kill()
    shop.stripe.courier.mode = "hold"
    shop.serve()
    eventually(lambda: shop.mail.messages, 60)
    assert (shop.status(order), shop.stripe.takings(), len(shop.mail.messages)) == ("paid", 9000, 1)
    shop.run("audit", "--stripe")
