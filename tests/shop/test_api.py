from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clients import PACK, seats
from tests.support.stripe_side import CREATE

CHECKOUT = {"items": [seats()], "email": "buyer@example.com"}


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer hf_wrong", "Basic aGY6", "Bearer a=b"])
def test_a_call_needs_a_key(world, header):
    answer = world.app.test_client().get(
        "/api/v1/prices", headers={"Authorization": header} if header else {}
    )
    assert (answer.status_code, answer.json["error"]) == (401, "unauthorised")


def test_only_a_keys_digest_is_stored(world):
    key = world.api.headers["Authorization"].removeprefix("Bearer hf_")
    assert key not in str(world.sql("SELECT * FROM api_keys"))


def test_prices(world):
    prices = world.api.get("/prices?country=in").json
    assert (prices["region"], prices["currency"]) == ("india", "INR")
    assert [(each["slug"], each["currency"], each["amount"]) for each in prices["products"]] == [
        ("numerical-pack", "INR", 63000),
        ("verbal-pack", "INR", 39900),
        ("wheel-taster", "GBP", 4500),
        ("interview-workshop", "INR", 84000),
    ]


def test_a_date(world):
    world.buy(seats(1, "wheel-april"))
    world.api.checkout(seats(2, "wheel-april"))
    assert world.api.get("/dates/wheel-april").json == {
        "ref": "wheel-april",
        "product": "wheel-taster",
        "starts_at": "2030-04-06T09:00:00+00:00",
        "capacity": 8,
        "held": 2,
        "sold": 1,
        "free": 5,
        "cancelled": False,
    }


@pytest.mark.parametrize("label", [None, "text/plain", "application/x-www-form-urlencoded"])
def test_a_body_is_json_whatever_it_is_labelled(world, label):
    body = '{"items": [{"product": "numerical-pack"}]}'
    answer = world.api.client.post(
        "/api/v1/quotes", data=body, content_type=label, headers=world.api.headers
    )
    assert answer.json == world.api.post("/quotes", {"items": [PACK]}).json
    assert answer.status_code == 200


def test_a_quote_holds_nothing(world):
    code = world.api.issue_code(percent=50)
    quote = world.api.post(
        "/quotes", {"items": [seats(2), PACK], "country": "US", "code": code}
    ).json
    assert (quote["region"], quote["currency"], quote["total"]) == ("standard", "GBP", 5250)
    assert [line["amount"] for line in quote["lines"]] == [2250, 2250, 750]
    assert (world.api.seats()["held"], world.api.code_state(code)) == (0, "available")


def test_an_order_from_checkout_to_passes(world):
    order = world.api.checkout(seats(2), reference="user-7")
    assert (order["status"], order["total"], order["passes"]) == ("pending", 9000, [])
    assert world.api.post(f"/orders/{order['id']}/checkout").json == order
    world.stripe.pay(order["checkout_url"])
    world.finish()
    paid = world.api.order(order)
    lines = [line | {"valid": True} for line in order["lines"]]
    changes = {"status": "paid", "checkout_url": None, "passes": paid["passes"], "lines": lines}
    assert paid == order | changes
    assert (len(set(paid["passes"])), paid["reference"]) == (2, "user-7")
    closed = world.api.post(f"/orders/{order['id']}/checkout")
    assert (closed.status_code, closed.json["error"]) == (409, "order_closed")


def test_each_call_is_a_new_order_unless_its_key_repeats(world):
    assert world.api.checkout(seats())["id"] != world.api.checkout(seats())["id"]
    world.set_capacity(3)
    world.configure(stripe_retries=2)
    with ThreadPoolExecutor() as pool:
        answers = list(
            pool.map(
                lambda _: world.api.post("/checkouts", CHECKOUT, **{"Idempotency-Key": "k"}),
                range(4),
            )
        )
    assert (
        len(
            {
                (answer.status_code, answer.json["id"], answer.json["checkout_url"])
                for answer in answers
            }
        )
        == 1
    )
    other = world.api.post("/checkouts", CHECKOUT | {"name": "B"}, **{"Idempotency-Key": "k"})
    assert other.status_code == 422


def test_a_repeated_key_finishes_a_checkout_that_stripe_failed(world):
    world.stripe.fail(CREATE, status=500)
    failed, retried = (
        world.api.post("/checkouts", CHECKOUT, **{"Idempotency-Key": "k"}) for _ in range(2)
    )
    assert (retried.status_code, retried.json["id"]) == (201, failed.json["order"])
    assert retried.json["checkout_url"]


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"items": []}, 422, "items:"),
        ({"items": [{"product": "nothing"}]}, 404, "nothing is not on sale"),
        ({"items": [seats(1, "never\0")]}, 404, "There is no date"),
        ({"items": [{"product": "wheel-taster"}]}, 422, "choose one of its dates"),
        ({"items": [PACK, PACK]}, 422, "twice"),
        ({"items": [PACK | seats()]}, 422, "items[0]: give either"),
        ({"items": [seats(0)]}, 422, "items[0].seats"),
        ({"items": [seats(1.5)]}, 422, "items[0].seats"),
        ({"items": [seats(10**30)]}, 422, "items[0].seats"),
        ({"items": [seats(1, names=["A", "B"])]}, 422, "more names than seats"),
        ({"email": "=?utf-8?q?x=40other.example?=@example.com"}, 422, "email:"),
        ({"email": "nobody"}, 422, "email:"),
        ({"email": "a@example.com\nBcc: b@example.com"}, 422, "email:"),
        ({"method": "upi"}, 422, "can be paid by card"),
        ({"total": 1}, 422, "total: unknown key"),
    ],
)
def test_a_bad_checkout_names_its_fault_and_holds_nothing(world, change, status, message):
    answer = world.api.post("/checkouts", CHECKOUT | change)
    assert answer.status_code == status
    assert message in answer.json["message"]
    assert world.sql("SELECT count(*) FROM orders") == [(0,)]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 422), (b"\xff", 422), (b"[" * 100_000, 422), (b" " * 1_000_001, 413)],
    ids=range(4),
)
def test_a_body_that_is_not_json_or_is_too_big_is_refused(world, body, status):
    answer = world.api.client.post("/api/v1/quotes", data=body, headers=world.api.headers)
    assert (answer.status_code, answer.json.keys()) == (status, {"error", "message"})


@pytest.mark.parametrize("path", ["/orders/NOPE", "/dates/nope", "/codes/NOPE", "/nope"])
def test_what_does_not_exist_is_not_found(world, path):
    answer = world.api.get(path)
    assert (answer.status_code, answer.json["error"]) == (404, "not_found")
