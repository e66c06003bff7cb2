import pytest

from tests.support.clients import PACK, VERBAL
from tests.support.sellers_app import listening
from tests.support.world import HOUR


@pytest.fixture
def app(world):
    with listening(world) as listener:
        yield listener


def test_the_reference_travels_into_a_sale_a_partial_refund_and_a_lost_dispute(world, app):
    order = world.buy(PACK, VERBAL, reference="user-7")
    world.api.refund(order, products=["verbal-pack"])
    assert world.api.get("/entitlements?reference=user-7").json == {"products": ["numerical-pack"]}
    world.finish()
    world.stripe.dispute(order["page"], "lost")
    world.finish()
    both = ["numerical-pack", "verbal-pack"]
    assert app.heard == [
        ("order.paid", "user-7", both, []),
        ("order.refunded", "user-7", both, both[1:]),
        ("order.refunded", "user-7", both, both),
    ]
    assert world.api.get("/entitlements?email=Buyer@example.com").json == {"products": []}


def test_retries_start_within_ten_seconds_and_last_three_days_under_one_id(world, app):
    app.status = 500
    world.buy(PACK)
    world.wait(10)
    assert len(app.tried) == 2
    hours = 0
    while world.sql("SELECT state FROM jobs WHERE kind = 'app_event'") == [("waiting",)]:
        hours += 1
        world.wait(HOUR)
    assert (72 <= hours < 96, len(set(app.tried)), world.concerns()) == (True, 1, ["your app"])
    app.status = 204
    world.staff().act("/staff/events", "/replay")
    world.work()
    assert (len(app.heard), len(set(app.tried))) == (1, 1)


def test_a_refund_never_overtakes_its_sale(world, app):
    app.status = 302
    order = world.buy(PACK)
    app.status = 204
    world.api.refund(order)
    world.work()
    world.wait(5)
    assert [event[0] for event in app.heard] == ["order.paid", "order.refunded"]


def test_orders_are_listed_a_page_at_a_time(world):
    mine = [world.api.checkout(PACK, reference=reference)["id"] for reference in "aaba"]
    first = world.api.get("/orders?reference=a&limit=2").json
    second = world.api.get(f"/orders?reference=a&limit=2&after={first['next']}").json
    assert ([order["id"] for order in first["orders"] + second["orders"]], second["next"]) == (
        [mine[3], mine[1], mine[0]],
        None,
    )
    assert world.api.get("/entitlements").status_code == 422
