"""Each family of refusal reaches a buyer in their language, and staff and programs in English."""

import pytest

from rules.language import PSEUDO, gettext, speaking
from services.catalogue import catalogue
from services.grants import kinds
from services.orders import orders
from tests.support.clients import PACK, seats
from tests.support.languages import escaped, offer, speaker
from tests.support.members import Member, memberships
from tests.support.price_list import APP, GIFT, MARCH, family, gift_card, hands, price_list
from tests.support.stripe_side import CREATE, INDIA
from tests.support.studio import FIRST, SECOND, drop_in, studio
from tests.support.world import DAY

PROBLEMS = ".problem, .notice.warn"


@pytest.fixture
def world(world):
    for document in (studio(), price_list(), memberships()):
        world.load(document)
    offer(world)
    return world


@pytest.fixture
def buyer(world):
    return speaker(world)


def assert_told(page, english, *typed):
    """One of its problems has these words in the pseudo-language, and no English."""
    with speaking(PSEUDO):
        words = gettext(english).strip("⟦⟧")
    told = [each for each in page.all(PROBLEMS) if words in each]
    assert told, page.all(PROBLEMS) or page.text
    assert escaped(told[0], *typed) == []


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (None, "We do not know that code"),
        ({"percent": 10, "products": ["verbal-pack"]}, "not for anything in this cart"),
        ({"amount": 500, "currency": "USD"}, "works only on prices in"),
        ({"percent": 10, "starts_at": "2030-02-01T00:00:00Z"}, "That code works from"),
    ],
)
def test_a_code(world, buyer, code, words):
    buyer.add()
    assert_told(buyer.apply(world.api.issue_code(**code) if code else "NO-SUCH-1"), words)


def test_a_code_that_is_used_up(world, buyer):
    once = world.api.issue_code(percent=10)
    each = world.api.issue_code(percent=10, uses=5, per_customer=1)
    for code in (once, each):
        world.buy(seats(), code=code)
    buyer.add()
    assert_told(buyer.apply(once), "That code has been used")
    assert_told(buyer.check_out(code=each), "works once for each customer")


def test_a_gift_card(world, buyer):
    code, _ = gift_card(world)
    cart = buyer.add("gift")
    wrong = buyer.check_out(cart, **{"product:gift-0-email": "nobody"})
    assert_told(wrong, "not a valid email address")
    late = buyer.check_out(
        **{"product:gift-0-email": "ann@example.com", "product:gift-0-day": "2040-01-01"}
    )
    assert_told(late, "up to a year ahead")
    buyer.press(late, "#apply-code", **{"product:gift-0-day": ""})
    assert_told(buyer.apply(code), "A gift card cannot pay")


def test_credits(world, buyer):
    world.buy({"product": "three-pack"})
    [(code,)] = world.sql("SELECT code FROM grants")
    buyer.add()
    assert_told(buyer.apply(code), "Those credits are not for anything")


def test_things_that_cannot_be_bought_together(buyer):
    buyer.get("/buy/numerical-pack")
    page = buyer.get("/buy/everything")
    assert_told(page, "is part of", "Numerical reasoning pack", "The whole shelf")


def test_a_variant_that_has_sold_out(world, buyer):
    buyer.get(f"/buy/{MARCH}?variant=early&seats=2")
    world.buy(family(variant="early"), email="ann@example.com")
    assert_told(buyer.check_out(**hands(2)), "has only", "Early bird")


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"email": ""}, "This is required"),
        ({"email": "ann@example"}, "not a valid email address"),
        ({"email": "=?x@example.com"}, "cannot contain"),
        ({"name": "x" * 101}, "Use at most"),
        ({"address": "x\n" * 9}, "lines and"),
        ({"vat_number": "DE136695977"}, "has a wrong digit"),
        ({"vat_number": "123"}, "two letters first"),
    ],
)
def test_a_field(buyer, typed, words):
    assert_told(buyer.check_out(buyer.add(), **typed), words)


@pytest.mark.parametrize(
    ("number", "words"),
    [
        ("some", "Give a number, such as"),
        ("1.5", "Give a whole number"),
        ("99", "Give a number from"),
        ("3", "seats in all"),
        ("1", "no need to wait"),
    ],
)
def test_a_waitlist(buyer, number, words):
    page = buyer.fill_in(f"/dates/{FIRST}/waitlist", email="ann@example.com", seats=number)
    assert_told(page, words)


def test_a_move(world, buyer):
    order = world.buy(drop_in())
    page = buyer.get(f"{order['url']}/passes/{order['passes'][0]}/change")
    world.buy(drop_in(2, SECOND), email="ann@example.com")
    assert_told(buyer.press(page, "main form .primary"), "Choose the date")
    assert_told(buyer.press(page, "main form .primary", date=SECOND), "That date is full")
    world.skip(63 * DAY)
    assert_told(buyer.press(page, "[name=cancel]"), "too late to cancel")


def test_a_membership(world, buyer):
    member = Member(world)
    member.cancel()
    page = buyer.get(member.url)
    world.wait(32 * DAY)
    assert_told(buyer.press(page, "#resume"), "This membership has ended")


def test_a_new_card_even_if_the_webhook_is_first_to_know(world, buyer):
    buyer.add("club")
    order = buyer.get(world.stripe.pay(buyer.check_out(name="Ann").location))
    world.finish()
    url = f"{order.url.partition('?')[0]}/membership"
    world.stripe.pay(buyer.fill_in(url, "#change-card").location, INDIA)
    world.finish()
    assert_told(buyer.get(url), "so it can pay only by a link")


def test_too_many_tries(buyer):
    pages = [buyer.fill_in("/account", email="ann@example.com") for _ in range(4)]
    assert_told(pages[-1], "Use the link in the latest")
    assert_told(pages[-1], "Please try again in")


@pytest.mark.parametrize(
    ("method", "path", "words"),
    [
        ("GET", "/no/such/page", "There is nothing at this address"),
        ("GET", "/waitlist/x", "no longer exists"),
        ("GET", "/waitlist/confirm/x", "This link has expired"),
        ("POST", "/offers/stop/x", "we no longer have that address"),
        ("POST", "/cart/add", "This page had gone stale"),
        ("PUT", "/pricing", "what your browser sent"),
    ],
)
def test_an_error_page(buyer, method, path, words):
    assert_told(buyer.request(method, path), words)


@pytest.mark.parametrize(
    ("status", "words"), [(500, "answered with an error"), (401, "has to put that right")]
)
def test_stripe_failing(world, buyer, status, words):
    cart = buyer.add()
    world.stripe.fail(CREATE, status=status)
    assert_told(buyer.check_out(cart), words)


def test_what_each_grant_says_of_itself(world):
    to_ann = {"gift": {"email": "ann@example.com", "send_on": "2030-02-01"}}
    bought = [world.buy(APP, GIFT | to_ann, {"product": "three-pack"}), Member(world).order]
    with world.app.app_context(), speaking(PSEUDO):
        said = kinds.describe(line for each in bought for line in orders.by_id(each["id"]).lines)
        names = [product.name for product in catalogue.current().products.values()]
    assert len(said) == 4
    assert escaped("\n".join(said), *names, "Personal", "Visa") == []


def test_the_api_the_door_and_the_dashboard_refuse_in_english(world):
    wants = {"Accept-Language": PSEUDO}
    body = {"items": [PACK], "email": "ann@example.com"}
    answers = [
        world.api.post("/checkouts", body | wrong, **wants).json["message"]
        for wrong in ({"code": "NO-SUCH-1"}, {"email": "ann@"})
    ]
    assert answers == [
        "We do not know that code. Check it for typing mistakes.",
        "email: There must be something after the @-sign.",
    ]
    staff = world.staff()
    assert "⟦" in staff.get(f"/pricing?lang={PSEUDO}").text
    for path in ("/door/dates/no-such-date", "/staff/orders/NO-SUCH"):
        [problem] = staff.get(path, headers=wants).all(PROBLEMS)
        assert problem.startswith("There is no")
