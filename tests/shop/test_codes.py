from datetime import timedelta

import pytest

from models import Order
from models.database import transaction
from rules.errors import CodeUnavailable
from services.grants import codes
from services.grants.credits import CODE_PREFIX
from tests.support.clients import PACK
from tests.support.world import MINUTE, START


def with_code(world, code):
    visitor = world.visitor()
    visitor.add()
    return visitor, visitor.apply(code)


def test_one_code_in_two_browsers_makes_one_discounted_sale(world):
    code = world.api.issue_code(percent=20)
    (owner, owners_cart), (stranger, strangers_cart) = (
        with_code(world, code),
        with_code(world, code),
    )
    url = owner.check_out(owners_cart).location

    refused = stranger.check_out(strangers_cart)
    assert "in use in another checkout" in refused.text_of("#code-problem")
    assert owner.check_out().location == url

    world.stripe.pay(url)
    world.finish()
    assert "That code has been used" in stranger.check_out().text
    assert world.stripe.takings() == 1200


def test_a_code_moves_with_its_buyer_to_a_changed_cart(world):
    visitor, cart = with_code(world, world.api.issue_code(percent=20))
    visitor.check_out(cart)
    url = visitor.check_out(visitor.add("verbal-pack")).location
    assert world.stripe.session(url)["amount_total"] == 2000
    assert world.sql("SELECT released_for FROM reservations ORDER BY id") == [
        ("replaced",),
        (None,),
    ]


def test_a_code_is_understood_as_people_type_it(world):
    world.api.issue_code(percent=20, code="Spring-20")
    assert with_code(world, "  spring- 20\u00a0")[1].text_of(".total") == "Total £12"


def test_a_code_typed_but_not_applied_shows_its_total_before_any_payment(world):
    code, visitor = world.api.issue_code(percent=20), world.visitor()
    assert "The total is now £12" in visitor.check_out(visitor.add(), code=code).text


def test_a_code_applies_on_top_of_a_regional_price_and_the_card_is_still_checked(world):
    body = {"items": [PACK], "country": "IN", "code": world.api.issue_code(percent=10)}
    quote = world.api.post("/quotes", body).json
    assert (quote["total"], quote["card_countries"]) == (56700, ["IN"])


def test_a_reserved_code_is_honoured_though_it_expires_meanwhile(world):
    code = world.api.issue_code(percent=20, expires_at=(START + timedelta(minutes=1)).isoformat())
    visitor, cart = with_code(world, code)
    url = visitor.check_out(cart).location
    world.wait(5 * MINUTE)
    assert visitor.check_out().location == url
    world.stripe.pay(url)
    world.finish()
    assert (world.stripe.takings(), world.api.code_state(code)) == (1200, "redeemed")


@pytest.mark.parametrize(
    ("issued", "message"),
    [
        ({"percent": 10, "expires_at": START.isoformat()}, "has expired"),
        ({"percent": 10, "email": "other@example.com"}, "only with the email address"),
        ({"amount": 500, "currency": "usd"}, "only on prices in USD"),
    ],
)
def test_a_code_that_does_not_apply_says_why(world, issued, message):
    refused = world.api.try_checkout(PACK, code=world.api.issue_code(**issued))
    assert (refused.status_code, refused.json["error"]) == (409, "code_unavailable")
    assert message in refused.json["message"]


def test_a_code_tied_to_an_address_ignores_its_letter_case(world):
    code = world.api.issue_code(percent=10, email="Asha@Example.com")
    assert world.api.checkout(PACK, code=code, email=" asha@example.COM ")["total"] == 1350


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"percent": 0},
        {"percent": 101},
        {"percent": True},
        {"percent": 10, "amount": 100, "currency": "GBP"},
        {"percent": 10, "currency": "GBP"},
        {"percent": 10, "code": CODE_PREFIX + "A"},
        {"amount": 0, "currency": "GBP"},
        {"amount": 100},
        {"amount": 150, "currency": "ISK"},
        {"amount": 100, "currency": "KWD"},
        {"percent": 10, "code": "a/b"},
        {"percent": 10, "code": "taken"},
        {"percent": 10, "expires_at": "2030-01-01T00:00:00"},
    ],
)
def test_a_code_that_makes_no_sense_is_not_issued(world, body):
    world.api.issue_code(percent=5, code="TAKEN")
    answer = world.api.post("/codes", body)
    assert answer.status_code == 422
    assert ("already a code" in answer.text) == (body.get("code") == "taken")
    assert world.sql("SELECT code FROM codes") == [("TAKEN",)]


@pytest.mark.parametrize(("percent", "total"), [(1, 1485), (100, 0)])
def test_a_percent_runs_from_one_to_a_hundred(world, percent, total):
    assert world.api.checkout(PACK, code=world.api.issue_code(percent=percent))["total"] == total


def test_a_code_taken_since_it_was_quoted_cannot_be_reserved_again(world):
    code = world.api.issue_code(percent=10)
    world.api.checkout(PACK, code=code)
    refused = pytest.raises(CodeUnavailable, match="another checkout")
    with world.app.app_context(), refused, transaction():
        codes.reserve(Order(), code)


def test_issuing_and_revoking_are_recorded_and_a_used_code_stays_used(world):
    staff = world.staff()
    refused = staff.fill_in("/staff/codes/new", code="MANY", percent="10", copies="3")
    assert "A batch has a code each" in refused.text
    staff.fill_in("/staff/codes/new", percent="10", copies="3")
    for name in ("USED", "UNUSED"):
        world.api.issue_code(percent=10, code=name)
    staff.act("/staff/codes?view=available", "/UNUSED/revoke")
    listed = staff.get("/staff/codes?view=available")
    world.buy(PACK, code="USED")
    assert "has been used" in staff.press(listed, "[action*='/USED/revoke'] button").text
    assert [world.api.code_state(code) for code in ("USED", "UNUSED")] == ["redeemed", "expired"]
    activity = staff.get("/staff/activity").text
    for entry in ("Issued 3 codes", "Issued the code USED", "Revoked the code UNUSED"):
        assert entry in activity


def test_a_codes_activity_moves_to_the_top_when_it_is_redeemed(world):
    first = world.api.checkout(PACK, code=world.api.issue_code(percent=10, code="FIRST"))
    world.skip(MINUTE)
    world.api.checkout(PACK, code=world.api.issue_code(percent=10, code="SECOND"))
    world.skip(MINUTE)
    world.stripe.pay(first["checkout_url"])
    world.finish()
    assert "FIRST" in world.staff().get("/staff/codes").text_of("tbody tr")
