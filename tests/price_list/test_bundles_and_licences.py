import pytest

from tests.support.clients import PACK
from tests.support.mailbox import text_of
from tests.support.price_list import APP, BUNDLE, change, licence
from tests.support.stripe_side import INDIA
from tests.support.world import MINUTE


def entitled(world):
    return world.api.get("/entitlements?email=buyer@example.com").json["products"]


def test_a_bundles_price_is_spread_over_its_parts_and_each_can_be_refunded(world):
    order = world.buy(BUNDLE, code=world.api.issue_code(percent=10))
    assert [
        each["price_data"]["unit_amount"]
        for each in world.stripe.params(order["page"])["line_items"]
    ] == [3960]
    assert entitled(world) == ["everything", "glaze-app", "numerical-pack", "verbal-pack"]
    change(world, "glaze-app", price=300)
    assert world.api.refund(order, products=["glaze-app"]).json["refunded"] == 2160
    assert entitled(world) == ["everything", "numerical-pack", "verbal-pack"]
    assert world.api.refund(order, products=["everything"]).json["refunded"] == 3960
    assert (entitled(world), world.api.outcome(order)) == ([], "refunded")


def test_a_bundle_has_a_regional_price_and_gives_a_packs_credits(world):
    change(world, "everything", contains=["three-pack", "verbal-pack"])
    order = world.buy(BUNDLE, country="IN", card=INDIA)
    assert (order["total"], world.credits()) == (1850_00, 3)
    receipt = world.visitor().get(f"{order['url']}/receipts/TEST-R-000001")
    assert receipt.all(".sums td")[:3] == ["₹1,531.03", "₹318.97", "₹1,850.00"]


def test_a_signed_in_buyer_is_warned_of_the_parts_that_they_own(world):
    world.buy(PACK)
    assert (
        "You already own Numerical reasoning pack" in world.signed_in().get("/buy/everything").text
    )
    stranger = world.visitor()
    cart = stranger.press(stranger.get("/buy/everything"), "#apply-code", email="buyer@example.com")
    assert "already own" not in cart.text
    assert "is part of The whole shelf" in stranger.get("/buy/verbal-pack").text


def test_the_dashboard_makes_a_bundle_and_keeps_its_parts_from_being_deleted(world, staff):
    new = "/staff/catalogue/products/new"
    staff.fill_in(new, name="Kiln log", price="9", delivery="files", activations="1")
    staff.fill_in(
        f"{new}?kind=bundle", name="Pair", price="12", contains=["kiln-log", "verbal-pack"]
    )
    assert not staff.get("/staff/catalogue/products/kiln-log/edit").all("form[action$=delete]")
    assert len(world.buy({"product": "pair"})["licence_keys"]) == 1


def test_a_key_is_in_the_email_and_on_the_page_and_a_device_counts_once(world):
    order = world.buy(APP)
    [key], visitor = order["licence_keys"], world.visitor()
    assert key in text_of(world.mail.messages[-1])
    assert key in visitor.get(order["url"]).response.text
    assert licence(world, "validate", key).json == {"valid": True, "activations": 0}
    for device, number in (("laptop", 1), ("laptop", 1), ("<b>desk", 2)):
        assert licence(world, "activate", key, device).json == {
            "valid": True,
            "activations": number,
        }
    third = licence(world, "activate", key, "phone")
    assert (third.status_code, third.json["error"]) == (409, "too_many_devices")
    assert "<b>desk" in visitor.act(order["url"], "/free").text
    assert licence(world, "validate", key, "laptop").json == {"valid": False, "activations": 1}
    assert licence(world, "activate", key, "phone").json["activations"] == 2
    assert licence(world, "deactivate", key, "phone").json == {"valid": True, "activations": 1}


def test_a_key_is_read_as_it_is_pasted_and_only_for_its_own_product(world):
    [key] = world.buy(APP)["licence_keys"]
    for typed in (f" {key.lower()}\n", key.replace("-", ""), key.replace("-", "\u2011")):
        assert licence(world, "validate", typed).json["valid"]
    for wrong in (
        licence(world, "validate", key, product="verbal-pack"),
        licence(world, "activate", "A", "pc"),
    ):
        assert (wrong.status_code, wrong.json) == (200, {"valid": False, "activations": 0})


def test_a_key_keeps_the_number_of_devices_that_it_was_sold_with(world):
    [key] = world.buy(APP | {"variant": "team"})["licence_keys"]
    change(world, "glaze-app", variants={})
    assert [licence(world, "activate", key, f"pc {n}").status_code for n in range(11)] == [
        200
    ] * 10 + [409]


@pytest.mark.parametrize(("ending", "valid"), [("refund", False), ("lost", False), ("won", True)])
def test_a_refund_or_a_lost_dispute_ends_a_key(world, ending, valid):
    order = world.buy(APP)
    [key] = order["licence_keys"]
    world.api.refund(order) if ending == "refund" else world.stripe.dispute(order["page"], ending)
    world.finish()
    assert licence(world, "activate", key, "laptop").json["valid"] is valid
    assert (key in world.visitor().get(order["url"]).response.text) is valid


def test_licence_calls_are_limited_by_network(world):
    answers = [licence(world, "validate", "KEY") for _ in range(101)]
    assert [each.status_code for each in answers[-2:]] == [200, 429]
    world.skip(MINUTE)
    assert licence(world, "validate", "KEY").status_code == 200


def test_one_order_cannot_free_anothers_device(world):
    mine, theirs = world.buy(APP), world.buy(APP)
    for order in (mine, theirs):
        licence(world, "activate", order["licence_keys"][0], "laptop")
    visitor = world.visitor()
    action, fields = visitor.get(theirs["url"]).form_for("form[action$=free] button")
    stolen = f"{mine['url']}/licences/{action.split('/')[-2]}/free"
    assert visitor.request("POST", stolen, data=fields).status == 404


def test_the_cart_shows_a_code_against_the_bundle_and_not_against_its_parts(world):
    cart = world.visitor().get(f"/buy/everything?code={world.api.issue_code(percent=10)}")
    assert cart.all(".receipt tr:not(.saving)") == ["The whole shelf £44 £39.60", "Total £39.60"]


def test_a_code_shows_a_bundle_as_one_price_beside_the_other_items(world):
    visitor = world.visitor()
    visitor.get("/buy/everything")
    visitor.get("/buy/three-pack")
    cart = visitor.apply(world.api.issue_code(percent=10))
    assert cart.all(".receipt td") == ["£44 £39.60", "£48 £43.20", "£9.20", "£82.80"]
