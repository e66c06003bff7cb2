"""What a buyer accepts before they pay, by every way that they can come to pay."""

import json

import pytest

from rules.actors import COMMAND_LINE
from services.upkeep import personal_data, privacy, retention
from tests.shop.test_statements import counting
from tests.support.clients import CONSENT, PACK, seats
from tests.support.languages import offer, speaker
from tests.support.members import Member, load_memberships
from tests.support.stripe_side import CREATE, US
from tests.support.world import DAY

PAY = "button[name=method]"
AT_ONCE = "delivered at once"


def write_terms(world, body="Clay shrinks.", **more):
    world.load({"pages": {"terms": {"title": "Terms", "body": body, "must_accept": True} | more}})


def boxes(page):
    return {
        box["name"].removeprefix("consent-"): box.has_attr("checked")
        for box in page.html.select(CONSENT)
    }


def tick(page, subject="terms"):
    name = f"consent-{subject}"
    return {name: page.value(name)}


def accepted(world, order):
    url = order["url"].replace("/pay/", "/orders/")
    return world.visitor().get(f"{url}/accepted/terms").text_of("main .prose")


def test_the_cart_is_not_paid_until_its_terms_are_ticked(world):
    write_terms(world)
    visitor = world.visitor()
    cart = visitor.book()
    assert boxes(cart) == {"terms": False}
    link = cart.html.select_one(".consent a")
    assert (link["href"], link["target"]) == ("/pages/terms", "_blank")
    refused = visitor.check_out(cart, accept=False, name="Ann")
    assert refused.all(".consent .problem") == ["Please accept “Terms” first."]
    assert refused.value("name") == "Ann"
    assert world.sql("SELECT count(*) FROM orders") == [(0,)]
    assert world.order_at(visitor.check_out(refused).location)["accepted_pages"] == ["terms"]


@pytest.mark.parametrize("more", [{"published": False}, {"must_accept": False}])
def test_other_pages_are_not_asked(world, more):
    write_terms(world, **more)
    assert boxes(world.visitor().book()) == {}


def test_a_tick_is_saved_with_the_cart_and_is_for_one_purchase(world):
    write_terms(world)
    visitor = world.visitor()
    cart = visitor.book()
    visitor.press(cart, "#more-wheel-march", **tick(cart))
    # A script in an older tab sends only its own change.
    visitor.press(cart, "#apply-code", changed="name", name="Ann")
    assert boxes(visitor.get("/cart")) == {"terms": True}
    world.stripe.pay(visitor.check_out(accept=False).location)
    world.finish()
    assert boxes(visitor.add()) == {"terms": False}


def test_a_text_that_changed_after_it_was_shown_is_asked_again(world):
    write_terms(world)
    visitor = world.visitor()
    cart = visitor.book()
    write_terms(world, "Glaze runs.")
    again = visitor.check_out(cart)
    assert boxes(again) == {"terms": False}
    assert "has changed since you ticked it" in again.text_of(".consent .problem")
    assert accepted(world, world.order_at(visitor.check_out(again).location)) == "Glaze runs."


def test_an_order_keeps_its_text_which_is_stored_once(world):
    write_terms(world)
    first, second = world.visitor(), world.visitor()
    url = first.check_out(first.book()).location
    second.check_out(second.book(), email="other@example.com")
    world.stripe.pay(url)
    world.finish()
    owner, order = world.staff(), world.order_at(url)
    owner.fill_in("/staff/pages/terms/delete")
    assert world.sql("SELECT body FROM accepted_texts") == [("Clay shrinks.",)]
    assert "You accepted “Terms” on 15 January 2030." in first.get(order["url"]).text
    for browser, page in ((first, order["url"]), (owner, f"/staff/orders/{order['id']}")):
        link = browser.get(page).html.select_one("a[href$='/accepted/terms']")
        assert browser.get(link["href"]).text_of("main .prose") == "Clay shrinks."
    assert first.get(f"{order['url']}/accepted/privacy").status == 404


def test_a_resumed_order_has_the_text_that_was_last_accepted(world):
    write_terms(world)
    visitor = world.visitor()
    url = visitor.check_out(visitor.book()).location
    [(before,)] = world.sql("SELECT consents FROM orders")
    world.skip(60)
    assert visitor.check_out().location == url
    assert world.sql("SELECT consents FROM orders") == [(before,)]
    write_terms(world, "Glaze runs.")
    assert visitor.check_out().location == url
    assert accepted(world, world.order_at(url)) == "Glaze runs."


def test_switching_language_keeps_the_tick_and_the_order_keeps_what_was_shown(world):
    write_terms(world)
    offer(world, "de")
    world.load({"translations": {"de": {"pages.terms.body": "Ton schrumpft."}}})
    visitor = speaker(world, "en", "DE")
    english = visitor.add()
    visitor.press(english, "#apply-code", **tick(english), **tick(english, "_download"))
    german = visitor.get("/cart?lang=de")
    assert boxes(german) == {"terms": True, "_download": True}
    assert accepted(world, world.order_at(visitor.check_out(german).location)) == "Ton schrumpft."
    assert accepted(world, world.order_at(visitor.check_out(english).location)) == "Clay shrinks."


def test_terms_take_a_purchase_one_statement_and_a_download_none(world):
    def statements(country):
        visitor, counts = world.visitor(country), {}
        cart = visitor.add()
        with counting(world, counts, "checkout"):
            assert "/pay/cs_" in visitor.check_out(cart).location
        return counts["checkout"]

    statements("US")
    plain = statements("US")
    assert statements("DE") == plain
    write_terms(world)
    world.load({"pages": {"rules": {"title": "Rules", "body": "Aprons.", "must_accept": True}}})
    assert statements("DE") == plain + 1


@pytest.mark.parametrize(
    ("who", "asked"), [("eu", ["DE", "NO", "RE"]), ("everyone", None), ("nobody", [])]
)
def test_who_is_asked_about_a_download(world, who, asked):
    world.staff().fill_in("/staff/pages", download_consent=who)
    countries = ["DE", "NO", "RE", "GB", "CH", None]
    found = [each for each in countries if boxes(world.visitor(each).add()) == {"_download": False}]
    assert found == (countries if asked is None else asked)
    assert boxes(world.visitor("DE").book()) == {}


def test_naming_a_card_from_the_eu_brings_the_question(world):
    visitor = world.visitor("IN")
    assert boxes(visitor.add()) == {}
    visitor.name_card("FR")
    assert boxes(visitor.get("/cart")) == {"_download": False}


def test_a_download_inside_a_bundle_or_a_membership_is_asked_about(world):
    load_memberships(world)
    products = {
        "both": {"kind": "bundle", "contains": ["numerical-pack", "glaze-app"]},
        "reader": {"kind": "membership", "interval": "month", "contains": ["numerical-pack"]},
        "potter": {"kind": "membership", "interval": "month", "classes": ["drop-in"]},
    }
    world.load({"products": {it: {"name": it, "price": 20} | products[it] for it in products}})
    asked = [bool(boxes(world.visitor("DE").get(f"/buy/{slug}"))) for slug in products]
    assert asked == [True, True, False]


def test_consent_to_a_download_is_checked_kept_and_confirmed(world):
    write_terms(world)
    visitor = world.visitor("DE")
    cart = visitor.add()
    refused = visitor.check_out(cart, accept=False, **tick(cart))
    assert boxes(refused) == {"terms": True, "_download": False}
    assert refused.all(".problem") == ["Please tick the box about delivery at once first."]
    world.stripe.pay(url := visitor.check_out(refused).location)
    world.finish()
    order = world.order_at(url)
    assert order["download_consent"]
    assert AT_ONCE in visitor.get(order["url"]).text
    assert AT_ONCE in world.staff().get(f"/staff/orders/{order['id']}").text
    [mail] = world.mail.messages
    for kind in ("plain", "html"):
        text = " ".join(mail.get_body(kind).get_content().split())
        assert AT_ONCE in text
        assert f"{order['url']}/accepted/terms" in text


def test_a_free_order_is_asked(world):
    write_terms(world)
    visitor = world.visitor()
    visitor.book()
    cart = visitor.apply(world.api.issue_code(percent=100))
    assert "Please accept" in visitor.check_out(cart, accept=False).text
    assert "You accepted “Terms”" in visitor.check_out().text


@pytest.mark.parametrize("way", ["link", "checkout"])
def test_an_orders_own_page_asks_for_what_it_lacks(world, way):
    write_terms(world)
    order, visitor = getattr(world.api, way)(PACK, country="DE"), world.visitor()
    page = visitor.get(order["url"])
    assert boxes(page) == {"terms": False, "_download": False}
    pages = len(world.stripe.calls(CREATE))
    refused = visitor.press(page, PAY, accept=False, **tick(page, "_download"))
    assert ("Please accept “Terms” first." in refused.text, boxes(refused)) == (
        True,
        {"terms": False},
    )
    write_terms(world, "Glaze runs.")
    refused = visitor.press(refused, PAY)
    assert "has changed since you ticked it" in refused.text
    assert len(world.stripe.calls(CREATE)) == pages
    assert "/pay/cs_" in visitor.press(refused, PAY).location
    assert accepted(world, order) == "Glaze runs."


def test_a_free_offer_from_the_waitlist_is_asked_and_a_code_loses_no_tick(world):
    write_terms(world)
    world.set_capacity(1)
    first = world.buy(seats())
    email = "next@example.com"
    assert world.api.post("/dates/wheel-march/waitlist", {"email": email}).status_code == 201
    world.api.refund(first)
    world.finish()
    [made] = world.api.get("/orders?email=next@example.com").json["orders"]
    visitor = world.visitor()
    free = visitor.fill_in(made["url"], "#apply-code", code=world.api.issue_code(percent=100))
    assert "Please accept" in visitor.press(free, PAY, accept=False).text
    dearer = visitor.press(free, "#apply-code", code=world.api.issue_code(percent=10), **tick(free))
    assert ("You accepted “Terms”" in dearer.text, boxes(dearer)) == (True, {})
    assert "/pay/cs_" in visitor.press(dearer, PAY).location


def test_consent_is_carried_over_after_a_refused_card(world):
    write_terms(world)
    visitor = world.visitor("IN")
    world.stripe.pay(url := visitor.check_out(visitor.add()).location, US)
    world.finish()
    refused = world.order_at(url)
    assert boxes(world.visitor("IN").get(f"{refused['url']}/again?card=same")) == {"terms": True}
    world.staff().act("/staff/refusals", f"{refused['id']}/link")
    link = world.api.get("/orders?status=pending").json["orders"][0]
    assert (boxes(visitor.get(link["url"])), accepted(world, link)) == ({}, "Clay shrinks.")


def test_joining_is_asked_and_a_renewal_is_not(world):
    load_memberships(world)
    write_terms(world)
    assert boxes(world.visitor().get("/buy/club")) == {"terms": False}
    Member(world, card="4000 0000 0000 0341")
    world.skip(32 * DAY)
    world.finish()
    [renewal] = world.api.get("/orders?status=pending").json["orders"]
    visitor = world.visitor("DE")
    assert boxes(page := visitor.get(renewal["url"])) == {}
    assert "/pay/cs_" in visitor.press(page, PAY).location


def test_the_api_asks_for_nothing_and_records_what_it_is_told(world):
    write_terms(world)
    plain = world.buy(PACK, country="DE")
    assert (plain["status"], plain["accepted_pages"], plain["download_consent"]) == (
        "paid",
        [],
        False,
    )
    told = world.api.link(PACK, country="DE", accepted_pages=["terms"], download_consent=True)
    assert (told["accepted_pages"], told["download_consent"]) == (["terms"], True)
    assert (boxes(world.visitor().get(told["url"])), accepted(world, told)) == ({}, "Clay shrinks.")
    assert "as your app reported" in world.staff().get(f"/staff/orders/{told['id']}").text
    assert world.api.try_checkout(PACK, accepted_pages=["none"]).status_code == 422


def test_export_erasure_and_retention(world):
    write_terms(world)
    world.buy(PACK, accepted_pages=["terms"])
    visitor = world.visitor()
    visitor.check_out(visitor.add(), email="left@example.com")
    with world.app.app_context():
        [order] = personal_data.export("buyer@example.com", COMMAND_LINE)["orders"]
        privacy.erase("buyer@example.com", COMMAND_LINE)
    assert [(it["title"], it["text"]) for it in order["consents"]] == [("Terms", "Clay shrinks.")]
    world.skip(2 * DAY)
    world.finish()
    world.skip(800 * DAY)
    with world.app.app_context():
        retention.apply()
    [(token, kept)] = world.sql("SELECT token, CAST(consents AS TEXT) FROM orders")
    assert "body" not in json.loads(kept)[0]
    assert accepted(world, {"url": f"/orders/{token}"}) == "Clay shrinks."


@pytest.mark.parametrize("language", ["de", "en"])
def test_an_edit_of_the_original_asks_again_in_every_language(world, language):
    write_terms(world)
    offer(world, "de")
    world.load({"translations": {"de": {"pages.terms.body": "Ton schrumpft."}}})
    visitor = speaker(world, "de")
    cart = visitor.add()
    assert boxes(visitor.press(cart, "#apply-code", **tick(cart))) == {"terms": True}
    write_terms(world, "No refunds, ever.")
    assert boxes(visitor.get(f"/cart?lang={language}")) == {"terms": False}


def test_a_file_that_rewords_a_page_leaves_its_ticks_alone(world):
    write_terms(world)
    world.load({"pages": {"draft": {"title": "Draft", "body": "Soon", "published": False}}})
    world.load({"pages": {it: {"title": "New", "body": "New"} for it in ("terms", "draft")}})
    assert boxes(world.visitor().add()) == {"terms": False}
    assert world.visitor().get("/pages/draft").status == 404


def test_a_repeated_checkout_gives_its_order_though_the_page_has_gone(world):
    write_terms(world)
    body = {"items": [PACK], "email": "a@example.com", "accepted_pages": ["terms"]}
    first = world.api.post("/checkouts", body, **{"Idempotency-Key": "one"})
    write_terms(world, published=False)
    again = world.api.post("/checkouts", body, **{"Idempotency-Key": "one"})
    assert again.json["id"] == first.json["id"]
    assert world.api.post("/checkouts", body, **{"Idempotency-Key": "two"}).status_code == 422
