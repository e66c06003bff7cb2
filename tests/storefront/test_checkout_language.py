"""The language of the cart, of an order and of Stripe's page."""

import pytest
import stripe

from rules import checkout_request
from rules.language import PSEUDO
from sandbox import params
from sandbox.errors import BadParameter
from tests.storefront.test_consent import PAY, write_terms
from tests.support.clients import PACK, seats
from tests.support.languages import escaped, offer, speaker, text_in
from tests.support.members import Member, load_memberships
from tests.support.stripe_side import CREATE, US


def locale(world, url):
    return world.stripe.params(url).get("locale")


def notice(world, url):
    return world.stripe.params(url)["custom_text"]["submit"]["message"]


def test_a_shop_in_english_alone_sends_nothing_new(world):
    visitor = world.visitor()
    url = visitor.check_out(visitor.get("/buy/numerical-pack?lang=de")).location
    assert (locale(world, url), world.order_at(url)["language"]) == (None, "en")


@pytest.mark.parametrize(
    ("code", "sent"), [("en", "en"), ("pt-BR", "pt-BR"), ("hi", "hi-IN"), (PSEUDO, None)]
)
def test_stripe_is_asked_for_the_language_where_it_has_it(world, code, sent):
    offer(world)
    visitor = speaker(world, code)
    url = visitor.check_out(visitor.add()).location
    assert (world.order_at(url)["language"], locale(world, url)) == (code, sent)


def test_the_sandbox_takes_each_locale_that_we_may_send_and_no_other():
    kind = stripe.params.checkout.SessionCreateParams
    for code in checkout_request._STRIPES_LOCALES.values():
        assert params.parse([("locale", code)], kind) == {"locale": code}
    with pytest.raises(BadParameter):
        params.parse([("locale", "hi")], kind)


def test_switching_and_paying_again_gives_the_same_order_a_new_page(world):
    offer(world)
    world.load({"translations": {"de": {"products.numerical-pack.name": "Rechenpaket"}}})
    visitor = speaker(world, "en")
    english = visitor.add()
    order = world.order_at(visitor.check_out(english).location)
    visitor.get("/cart?lang=de")
    german = visitor.check_out(english).location  # which the switch has not made stale
    [line] = world.stripe.params(german)["line_items"]
    assert (locale(world, german), line["price_data"]["product_data"]["name"]) == (
        "de",
        "Rechenpaket",
    )
    french = visitor.fill_in(f"{order['url']}?lang=fr", PAY).location
    assert (locale(world, french), world.api.order(order)["language"]) == ("fr", "fr")
    world.finish()
    assert [page["url"] for page in world.stripe.open_pages()] == [french]


def test_the_request_is_the_same_whoever_sends_it_again(world):
    offer(world)
    visitor = speaker(world, PSEUDO, "IN")
    world.stripe.fail(CREATE, lose=True, when="after")
    visitor.check_out(visitor.add())
    [order] = world.api.get("/orders").json["orders"]
    url = world.api.post(f"/orders/{order['id']}/checkout").json["checkout_url"]
    first, second = world.stripe.calls(CREATE)
    assert first == second
    assert escaped(notice(world, url)) == []
    for_staff = world.sql("SELECT detail FROM timeline WHERE order_id IS NOT NULL ORDER BY id")
    assert (for_staff[0][0][0], for_staff[-1]) == ("₹", ("card",))


def test_a_members_pages_are_in_their_language(world):
    load_memberships(world)
    offer(world)
    assert escaped(notice(world, Member(world, language=PSEUDO).order["page"])) == []
    member = Member(world, email="de@example.com", language="de")
    assert locale(world, world.visitor().act(member.url, "/card").location) == "de"


def test_the_api_falls_back_to_the_shops_own_language(world):
    offer(world, "de")
    world.load({"translations": {"de": {"products.numerical-pack.name": "Rechenpaket"}}})
    asked = [{"language": "de-AT"}, {"language": "fr"}, {"language": "??"}, {}]
    orders = [world.api.checkout(PACK, **each) for each in asked]
    assert [each["language"] for each in orders] == ["de", "en", "en", None]
    assert [locale(world, each["checkout_url"]) for each in orders] == ["de", "en", "en", None]
    quotes = [world.api.post("/quotes", {"items": [PACK]} | each).json for each in asked]
    assert ["Rechenpaket" in str(each) for each in quotes] == [True, False, False, False]


def test_a_link_is_paid_in_its_own_language_and_so_is_its_replacement(world):
    offer(world)
    link, visitor = world.api.link(PACK, country="IN", language="de"), world.visitor("IN")
    url = visitor.fill_in(link["url"], PAY).location
    assert locale(world, url) == "de"
    world.stripe.pay(url, US)
    world.finish()
    assert (
        locale(world, visitor.press(visitor.fill_in(link["url"], "#same-card"), PAY).location)
        == "de"
    )


def test_no_text_of_the_cart_escapes(world):
    load_memberships(world)
    write_terms(world)
    world.load({"products": {"gift": {"kind": "gift_card", "name": "Gift", "price": 20}}})
    offer(world)
    typed = [
        *(" ".join(map(str, row)) for row in world.sql("SELECT name, venue FROM products")),
        *(name for (name,) in world.sql("SELECT name FROM variants UNION SELECT name FROM shop")),
        "Terms Clay shrinks Stripe",
    ]
    visitor = speaker(world, PSEUDO, "DE")
    pages = [visitor.get("/cart"), visitor.add(), visitor.book(2), visitor.get("/buy/gift")]
    pages += [visitor.apply("WRONG"), visitor.apply(world.api.issue_code(percent=10))]
    pages += [visitor.check_out(accept=False, email="wrong"), visitor.check_out(shown="old")]
    order = world.order_at(visitor.check_out().location)
    pages += [visitor.get(url) for url in ("/cart", f"{order['url']}/accepted/terms")]
    pages.append(speaker(world, PSEUDO).get("/buy/club"))
    link = world.api.link(seats(), language=PSEUDO)
    pages.append(world.visitor().fill_in(link["url"], PAY, accept=False))
    found = [escaped(text_in(page.html.select_one("main")), *typed) for page in pages]
    assert found == [[]] * len(pages)
