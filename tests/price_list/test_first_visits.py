"""Products that are only for first-time customers."""

from tests.support.clients import PACK
from tests.support.price_list import (
    MARCH,
    change,
    credit_for,
    family,
)
from tests.support.studio import studio


def test_a_first_time_product_is_refused_to_a_mailbox_that_has_bought(world):
    first = {"product": "first-visit"}
    world.buy(PACK, email="ann@example.com")
    refused = world.api.try_checkout(first, email="Ann+again@example.com")
    assert "has bought from us before" in refused.json["message"]
    world.api.checkout(first, email="bo@example.com")
    assert (
        "another checkout" in world.api.try_checkout(first, email="bo@example.com").json["message"]
    )
    assert world.api.try_checkout(first, first, email="cy@example.com").status_code == 422


def test_only_a_checkout_tells_whether_a_typed_address_has_bought(world):
    world.buy(PACK, email="ann@example.com")
    visitor = world.visitor()
    cart = visitor.press(visitor.get("/buy/first-visit"), "#apply-code", email="ann@example.com")
    assert "bought from us" not in cart.text
    assert "bought from us" in visitor.check_out(cart, email="ann@example.com").text


def test_a_first_visit_that_became_a_credit_counts_and_its_credit_works(world):
    world.load({"shop": studio()["shop"] | {"cancel_gives": "credit"}})
    change(world, "family-clay", first_time_only=True)
    credit = credit_for(world, world.buy(family()))
    assert "bought from us before" in world.api.try_checkout(family()).json["message"]
    assert world.buy(family(), code=credit)["status"] == "paid"


def test_a_waitlist_passes_over_someone_who_is_a_first_timer_no_longer(world):
    change(world, "family-clay", first_time_only=True)
    full = world.buy(family(14))

    def join(name):
        return world.api.post(
            f"/dates/{MARCH}/waitlist", {"email": f"{name}@example.com", "seats": 1}
        )

    assert [join(name).status_code for name in ("buyer", "ann", "bo")] == [422, 201, 201]
    world.buy(PACK, email="ann@example.com")
    world.api.refund(full, passes=full["passes"][:1])
    world.finish()
    assert world.sql("SELECT email FROM orders WHERE is_offer") == [("bo@example.com",)]
