from decimal import Decimal

import pytest

from rules.countries import COUNTRIES
from sandbox.methods import number_for as card_from
from tests.support.clients import PACK, seats
from tests.support.mailbox import html_of, link_in, text_of
from tests.support.rates_feed import RatesFeed
from tests.support.stripe_side import NO_COUNTRY, UK, US
from tests.support.world import MINUTE, sample

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
WORKSHOP = seats(1, "interview-march")
IN_NIGERIA = (
    "60% off in Nigeria. Pay with a card issued in Nigeria or anywhere our prices are as low; "
    "any other card is released, not charged."
)


@pytest.fixture
def world(world):
    world.turn_parity_on()
    return world


def price_seen(visitor):
    return visitor.get("/pricing").text_of("#numerical-pack .price")


def refuse(world, visitor, card):
    """The page that they come back to."""
    return visitor.get(world.stripe.pay(visitor.check_out(visitor.add()).location, card))


def follow(visitor, page, link):
    return visitor.get(page.html.select_one(link)["href"])


def pay(world, visitor, cart, card):
    url = visitor.check_out(cart).location
    world.stripe.pay(url, card)
    world.finish()
    return world.api.outcome(world.order_at(url))


def test_the_pages_say_the_discount_the_standard_price_and_which_cards_work(world):
    visitor = world.visitor("NG")
    of_some = IN_NIGERIA.replace("Nigeria.", "Nigeria, where a price is struck out.")
    for page, notice in [
        (visitor.get("/pricing"), of_some),
        (visitor.get("/products/numerical-pack"), IN_NIGERIA),
        (visitor.add(), IN_NIGERIA),
    ]:
        assert page.text_of("#your-prices p") == notice
        pack = ":is(#numerical-pack, .items)"
        assert page.text_of(f"{pack} s") == "Standard price £15"
        assert page.text_of(f"{pack} :is(.price, .amount)") == "£6"
        assert [name for name in COUNTRIES.values() if f"{name} " in page.text] == ["Nigeria"]
    assert visitor.get("/pricing").all("#wheel-taster s") == []  # it has one price worldwide
    assert visitor.get("/products/wheel-taster").all("#your-prices, #name-country") == []
    schedule = visitor.get("/schedule?class=interview-workshop")
    assert (schedule.text_of("#your-prices p"), schedule.all("s")) == (
        IN_NIGERIA,
        ["Standard price £20"],
    )
    embedded = visitor.get("/embed/prices").response.json
    assert " ".join(["{headline}.", "{cards}"]).format(**embedded["notice"]) == of_some
    assert [embedded["standard"][it] for it in ("numerical-pack", "wheel-taster")] == ["£15", ""]


def test_a_written_region_is_never_named_and_uneven_discounts_are_not_overstated(world):
    document = sample()
    nine = ["PH", "VN", "ID", "TH", "KH", "LA", "MM", "NP", "LK"]
    document["regions"]["t"] = {
        "name": "Tier 3",
        "countries": nine,
        "currency": "GBP",
        "factor": 0.5,
    }
    document["products"]["verbal-pack"]["prices"]["t"] = 8
    world.load(document)
    visitor = world.visitor("PH")
    assert (
        visitor.get("/pricing")
        .text_of("#your-prices p")
        .startswith(
            "Up to 50% off in the Philippines, where a price is struck out. Pay with a card "
            "issued in the Philippines or another"
        )
    )
    assert visitor.get("/products/verbal-pack").text_of("#your-prices strong") == (
        "20% off in the Philippines."
    )
    dialog = refuse(world, visitor, US)
    assert ("Tier 3" in dialog.text, "Vietnam" in dialog.text) == (False, False)


def test_each_country_gets_its_own_page_from_one_frame(world):
    for country, price in [("NG", "£6"), ("BR", "£7.50"), ("GB", "£15"), ("IN", "₹630")] * 2:
        visitor = world.visitor(country)
        cached, fresh = visitor.get("/pricing"), visitor.get("/pricing?page=1")
        assert (cached.text, cached.text_of(".price")) == (fresh.text, price)
        assert visitor.press(cached, "[name=product]").text_of(".total") == f"Total {price}"


def test_a_crawler_sees_standard_prices_and_the_opt_out_leads_to_them(world):
    assert world.visitor("NG", user_agent=GOOGLEBOT).get("/pricing").all("#your-prices, s") == []
    visitor = world.visitor("NG")
    page = visitor.press(visitor.get("/pricing"), "[value=standard]")
    assert (page.text_of(".price"), page.text_of("[value=regional]")) == (
        "£15",
        "See prices for Nigeria",
    )
    assert pay(world, visitor, visitor.add(), US) == "paid"


def test_the_api_has_the_standard_amount_in_the_same_currency(world):
    def first(country):
        prices = world.api.get(f"/prices?country={country}").json
        product = prices["products"][0]
        return prices["region"], product["currency"], product["amount"], product["standard_amount"]

    assert [first(each) for each in ("NG", "IN", "GB")] == [
        ("parity:NG", "GBP", 600, 1500),
        ("india", "INR", 63000, 180000),
        ("standard", "GBP", 1500, 1500),
    ]


@pytest.mark.parametrize(
    ("country", "card", "outcome"),
    [
        ("BR", "BR", "paid"),
        ("BR", "NG", "paid"),
        ("NG", "IN", "paid"),  # whose written price is lower still
        ("NG", "BR", "cancelled: card_country"),
        ("NG", "GB", "cancelled: card_country"),
        ("NG", "US", "cancelled: card_country"),
        ("NG", "TW", "cancelled: card_country"),
        ("IN", "NG", "cancelled: card_country"),
    ],
)
def test_a_card_passes_if_its_country_is_no_dearer(world, country, card, outcome):
    order = world.buy(PACK, country=country, card=card_from(card))
    assert (world.api.outcome(order), world.audit(stripe=True)) == (outcome, [])


def test_an_order_keeps_its_price_and_its_cards_when_parity_changes(world):
    order = world.api.checkout(PACK, country="NG")
    world.turn_parity_on(enabled=False)
    world.stripe.pay(order["checkout_url"], card_from("EG"))
    world.finish()
    assert (world.api.outcome(order), world.stripe.takings()) == ("paid", 600)
    assert price_seen(world.visitor("NG")) == "£15"
    assert "Priced for Nigeria" in world.staff().get(f"/staff/orders/{order['id']}").text


def test_the_audit_finds_a_parity_price_that_a_dearer_card_paid(world):
    world.audited = False
    world.buy(PACK, country="NG", card=card_from("EG"))
    world.sql("UPDATE payments SET card_country = 'BR'")
    [breach] = world.audit()
    assert ("region" in breach, "from BR" in breach) == (True, True)


def test_the_dialog_has_one_button_for_the_price_of_the_cards_own_country(world):
    visitor = world.visitor("NG")
    page = refuse(world, visitor, card_from("BR"))
    assert page.all("#refusal .primary") == ["Buy for £7.50, the price in Brazil"]
    cart = follow(visitor, page, "#keep-card")
    assert (cart.text_of(".total"), cart.text_of("#your-prices strong")) == (
        "Total £7.50",
        "50% off in Brazil.",
    )
    assert pay(world, visitor, cart, UK) == "cancelled: card_country"
    cart = visitor.press(follow(visitor, page, "#keep-card"), "[name=replace]")
    assert pay(world, visitor, cart, card_from("BR")) == "paid"


@pytest.mark.parametrize("card", [US, UK, NO_COUNTRY])
def test_a_card_with_no_discount_of_its_own_is_offered_the_standard_price(world, card):
    visitor = world.visitor("NG")
    page = refuse(world, visitor, card)
    assert page.all("#refusal .primary") == ["Buy for £15 with any card"]
    assert pay(world, visitor, follow(visitor, page, "#keep-card"), card) == "paid"


def test_the_email_has_that_button_and_it_works_in_another_browser(world):
    code = world.api.issue_code(percent=10)
    world.buy(WORKSHOP, country="NG", card=card_from("BR"), code=code, reference="user-7")
    world.wait(MINUTE)
    [message] = world.mail.messages
    for body in (text_of(message), html_of(message)):
        assert ("Buy for £9, the price in Brazil" in body, body.count("http://")) == (True, 1)
    elsewhere = world.visitor("US")
    cart = elsewhere.get(link_in(message))
    assert cart.text_of(".total") == "Total £9"
    assert pay(world, elsewhere, cart, card_from("BR")) == "paid"
    assert world.api.get("/entitlements?reference=user-7").json["products"] == [
        "interview-workshop"
    ]
    assert elsewhere.get(link_in(message)).all("#same-card") == []


def test_an_open_link_changes_to_the_cards_price_and_keeps_its_seat(world):
    link, visitor = world.api.link(WORKSHOP, country="NG"), world.visitor("NG")
    page = visitor.get(world.stripe.pay(visitor.fill_in(link["url"]).location, card_from("BR")))
    page = visitor.press(page, "#keep-card")
    assert (page.text_of(".total"), world.api.seats("interview-march")["held"]) == ("Total £10", 1)
    page = visitor.get(world.stripe.pay(visitor.press(page, "[name=method]").location, US))
    page = visitor.press(page, "#same-card")
    world.stripe.pay(visitor.press(page, "[name=method]").location, US)
    world.finish()
    assert (world.stripe.takings(), world.api.seats("interview-march")["sold"]) == (2000, 1)


@pytest.mark.parametrize(
    ("placed", "named", "can_be_chosen", "price"),
    [
        ("US", "GB", False, "£15"),
        ("US", "DE", False, "€18"),
        ("US", "CA", False, "$22"),
        ("US", "NG", False, "£15"),
        ("US", "NG", True, "£6"),
        ("US", "IN", True, "£15"),  # a written region has its own tick box
        ("GB", "NG", False, "£15"),
        ("GB", "NG", True, "£6"),
        ("GB", "US", False, "£15"),
        ("NG", "BR", False, "£7.50"),
        ("BR", "NG", False, "£7.50"),
        ("NG", "US", False, "£15"),
        ("IN", "NG", False, "£6"),
        (None, "NG", True, "£6"),
        ("US", "nonsense", True, "$22"),
    ],
)
def test_a_visitor_names_their_cards_country_and_that_card_can_pay(
    world, placed, named, can_be_chosen, price
):
    world.turn_parity_on(can_be_chosen=can_be_chosen)
    visitor = world.visitor(placed)
    assert visitor.name_card(named).text_of(".price") == price_seen(visitor) == price
    assert pay(world, visitor, visitor.add(), card_from(named) if len(named) == 2 else US) == "paid"


@pytest.mark.parametrize("named", ["GB", "DE", "NG"])
def test_whoever_leaves_a_dearer_region_is_held_to_it_even_with_parity_off(world, named):
    world.turn_parity_on(enabled=False)
    visitor = world.visitor("US")
    assert visitor.get("/pricing").all("#name-country") == ["Card from another country?"]
    visitor.name_card(named)
    page = refuse(world, visitor, US)
    assert (page.text_of(".price"), page.text_of("#keep-card")) == (
        "$22",
        "Buy for $22 with any card",
    )
    assert ("Prices for the United States." in page.text, "Higher" in page.text) == (True, False)
    assert world.stripe.takings() == 0


def test_the_choice_is_offered_only_where_it_can_help(world):
    assert world.visitor("GB").get("/pricing").all("#name-country") == []
    world.turn_parity_on(can_be_chosen=True)
    assert len(world.visitor("GB").get("/pricing").all("#name-country")) == 1


def test_an_undiscounted_price_in_a_region_picked_by_hand_is_checked(world):
    document = sample()
    document["regions"]["india"]["can_be_chosen"] = True
    document["products"]["verbal-pack"]["prices"] = {"india": 1200}
    world.load(document)
    visitor = world.visitor("US")
    visitor.name_card("IN")
    assert pay(world, visitor, visitor.add("verbal-pack"), US) == "cancelled: card_country"


def test_naming_a_country_from_the_cart_keeps_what_was_typed(world):
    visitor = world.visitor("US")
    page = visitor.press(visitor.add(), "#name-country", email="kept@example.com")
    cart = visitor.press(page, "main .primary", card_from="GB")
    assert (cart.url, cart.value("email"), cart.text_of(".total")) == (
        "/cart",
        "kept@example.com",
        "Total £15",
    )
    assert visitor.name_card("").text_of(".price") == "$22"


def test_a_waitlist_offer_keeps_a_named_country_and_its_check_through_a_code(world):
    document = sample()
    document["products"]["interview-workshop"]["dates"][0]["capacity"] = 1
    world.load(document)
    sold, visitor = world.buy(WORKSHOP), world.signed_in(country="US")
    visitor.name_card("GB")
    visitor.fill_in("/dates/interview-march/waitlist")
    world.api.refund(sold)
    world.finish()
    offer = link_in(next(each for each in world.mail.messages if "room" in each["Subject"]))
    page = visitor.fill_in(offer, "#apply-code", code=world.api.issue_code(percent=10))
    assert page.text_of(".total") == "Total £18"
    page = visitor.get(world.stripe.pay(visitor.press(page, "[name=method]").location, US))
    assert page.text_of("#keep-card") == "Buy for $26.10 with any card"


def test_a_local_currency_brings_its_method_which_proves_the_country(world):
    world.turn_parity_on(local_currencies=True)
    cart = world.visitor("BR").add()
    assert cart.all("[name=method]") == ["Pay R$59 by card", "Pay R$59 with Pix"]
    assert cart.all("s") == ["Standard price R$120"]
    order = world.buy(PACK, country="BR", method="pix")
    assert (order["status"], order["currency"], world.audit(stripe=True)) == ("paid", "BRL", [])


def test_leaving_a_region_that_has_dearer_prices_too_needs_the_card_check(world):
    document = sample()
    document["products"]["verbal-pack"]["prices"]["higher"] = 8
    world.load(document)
    for card, outcome in ((US, "cancelled: card_country"), (UK, "paid")):
        visitor = world.visitor("US")
        visitor.press(visitor.get("/pricing"), "[value=standard]")
        assert pay(world, visitor, visitor.add(), card) == outcome


def test_an_emailed_offer_that_is_opened_in_another_country_says_why_its_price_differs(world):
    visitor = world.visitor("NG")
    pay(world, visitor, visitor.add(), US)
    world.wait(MINUTE)
    visitor.country = "US"
    assert (
        "another country than when you ordered"
        in visitor.get(link_in(world.mail.messages[-1])).text
    )


def test_trying_another_card_goes_back_to_the_price_that_was_refused(world):
    visitor = world.visitor("NG")
    first = price_seen(visitor)
    dialog = refuse(world, visitor, card_from("BR"))
    follow(visitor, dialog, "#keep-card")
    assert price_seen(visitor) != first
    visitor.press(dialog, "#try-regional")
    assert price_seen(visitor) == first


def test_a_waitlist_keeps_a_named_country_though_its_link_opens_in_another_browser(world):
    document = sample()
    document["products"]["interview-workshop"]["dates"][0]["capacity"] = 1
    world.load(document)
    sold, visitor = world.buy(WORKSHOP), world.visitor("US")
    visitor.name_card("GB")
    visitor.fill_in("/dates/interview-march/waitlist", email="w@example.com")
    world.work()
    world.visitor("US").fill_in(link_in(world.mail.messages[-1]))
    world.api.refund(sold)
    world.finish()
    offer = next(each for each in world.mail.messages if "room" in each["Subject"])
    assert visitor.get(link_in(offer)).text_of(".total") == "Total £20"


def test_turning_parity_off_and_on_keeps_the_last_good_rates(world):
    def in_brazil():
        return world.api.get("/prices?country=BR").json["products"][0]["amount"]

    world.turn_parity_on(local_currencies=True)
    owner, bundled = world.staff(), in_brazil()
    with RatesFeed(world) as feed:
        feed.rates["BRL"] *= Decimal("1.15")
        feed.is_read()
        read = in_brazil()
    off = owner.fill_in("/staff/catalogue/parity", "[name=turn_off]", max_discount="a lot")
    assert off.text_of("#toasts") == "Parity is off."
    owner.fill_in("/staff/catalogue/parity", "main .primary")
    assert in_brazil() == read != bundled


def test_saving_says_when_parity_changes_nothing(world):
    saved = world.staff().fill_in("/staff/catalogue/parity", "main .primary", max_discount="10")
    assert "No country has a lower price" in saved.text_of("#toasts")
