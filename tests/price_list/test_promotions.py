from tests.support.clients import PACK
from tests.support.price_list import APP, GIFT, family
from tests.support.world import DAY, HOUR


def test_a_code_has_its_uses_and_an_abandoned_checkout_gives_one_back(world):
    code = world.api.issue_code(percent=10, uses=2)
    world.buy(PACK, code=code)
    assert world.api.code_state(code) == "available"
    world.api.checkout(family(), code=code)
    assert world.api.code_state(code) == "reserved"
    assert world.api.try_checkout(PACK, code=code).json["error"] == "code_unavailable"
    world.wait(HOUR)
    world.wait(HOUR)
    world.buy(PACK, code=code)
    assert world.api.get(f"/codes/{code}").json == {
        "code": code,
        "state": "redeemed",
        "uses": 2,
        "redeemed": 2,
    }


def test_a_limit_for_each_customer_counts_a_mailbox(world):
    code = world.api.issue_code(percent=10, uses=None, per_customer=1)
    world.buy(PACK, code=code, email="ann@example.com")
    again = world.api.try_checkout(APP, code=code, email="ANN+2@example.com")
    assert "once for each customer" in again.json["message"]
    visitor = world.visitor()
    cart = visitor.get(f"/buy/glaze-app?code={code}")
    assert visitor.check_out(cart, email="bo@example.com").location
    assert "once for each customer" in visitor.check_out(email="ann@example.com").text


def test_a_code_for_some_products_takes_nothing_off_the_rest_or_off_a_gift_card(world):
    code = world.api.issue_code(amount=5000, currency="GBP", products=["glaze-app"])
    quote = world.api.post("/quotes", {"items": [APP, PACK], "code": code}).json
    assert [line["amount"] for line in quote["lines"]] == [0, 1500]
    assert "not for anything" in world.api.try_checkout(PACK, code=code).json["message"]
    half = world.api.issue_code(percent=50)
    assert world.api.post("/quotes", {"items": [GIFT, PACK], "code": half}).json["total"] == 5750
    assert world.api.post("/codes", {"percent": 5, "products": ["nothing"]}).status_code == 422


def test_staff_make_a_launch_code_and_see_its_uses_and_revenue(world, staff):
    launch = {
        "percent": "20",
        "unlimited": "y",
        "products": "glaze-app",
        "starts": "2030-01-16T09:00",
        "days": "2",
    }
    staff.fill_in("/staff/codes/new", code="launch", **launch)
    early = world.api.try_checkout(APP, code="LAUNCH")
    assert "works from Wed 16 January 2030, 09:00" in early.json["message"]
    world.skip(2 * DAY)
    first, _ = world.buy(APP, code="LAUNCH"), world.buy(APP, code="LAUNCH", country="US")
    row = staff.get("/staff/codes?view=available").text_of("tbody tr")
    assert "available 2 £24, $33.60 Anyone Glaze calculator 18 Jan 2030, 09:00" in row
    receipt = world.visitor().get(f"{first['url']}/receipts/TEST-R-000001")
    assert (
        "£24.00 Paid (GBP) £24.00 Of which by card £24.00 "
        "Discount already taken off, with the code LAUNCH £6.00" in receipt.text
    )
    assert [row["Discount"] for row in staff.spreadsheet("/staff/orders?format=csv")] == [
        "6.00",
        "8.40",
    ]
    world.api.refund(first)
    world.finish()
    [exported] = staff.spreadsheet("/staff/codes?view=available&format=csv")
    assert (exported["Used"], exported["Revenue"]) == ("2", "GBP 0.00; USD 33.60")
