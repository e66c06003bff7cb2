"""What cannot be undone, or reaches many people, is shown before it is done."""

import re
from io import BytesIO

import pytest

from services import search
from tests.support.clients import AGREE, PACK, seats
from tests.support.importing import bring_in
from tests.support.stripe_side import US
from tests.support.studio import COURSE, FIRST, SECOND, drop_in, sent_since, studio
from tests.support.world import HOUR, MINUTE

NEW_PRODUCT, THE_SHOP = "/staff/catalogue/products/new", "/staff/catalogue/shop"
ERASE = "/staff/privacy", "#erasing .primary"


@pytest.fixture
def owner(world):
    return world.staff()


def asked(world, browser, *where, **typed):
    """The page that shows the consequences, having changed nothing."""
    with world.app.app_context():
        search.catch_up()  # or a page that searches would do it
    unchanged = world.dump()
    page = browser.fill_in(*where, agree=False, **typed)
    assert page.all(AGREE), page.text
    assert world.dump() == unchanged
    return page


def on_sale(world):
    return {each["slug"]: each["amount"] for each in world.api.get("/prices").json["products"]}


def test_a_new_digital_product_is_not_sold_until_it_has_something_to_give(world, owner):
    typed = {"name": "Atlas", "price": "£18,50"}
    assert owner.fill_in(NEW_PRODUCT, **typed).text_of("#delivery-problem")
    assert owner.fill_in(NEW_PRODUCT, delivery="link", **typed).text_of("#access_link-problem")
    page = owner.fill_in(NEW_PRODUCT, delivery="files", **typed)
    edit = owner.fill_in("/staff/catalogue/products/atlas/edit", on_sale="y")
    assert ("no file yet" in edit.text_of("#delivery-problem"), "atlas" in on_sale(world)) == (
        True,
        False,
    )
    page = owner.press(page, "form:has(#file) .primary", file=(BytesIO(b"maps"), "atlas.pdf"))
    owner.press(page, "form[action$='/sell'] button")
    assert on_sale(world)["atlas"] == 1850


def test_the_overview_flags_what_delivers_nothing_until_the_owner_says_how(world, owner):
    assert "Verbal reasoning pack. Buyers get nothing" in owner.get("/staff").text
    owner.fill_in("/staff/catalogue/products/verbal-pack/edit", delivery="elsewhere")
    assert "Verbal" not in owner.get("/staff").text


def test_a_product_is_not_made_twice_unasked_and_can_be_deleted_until_it_is_ordered(world, owner):
    raku = {"name": "Raku", "price": "30"}
    owner.fill_in(f"{NEW_PRODUCT}?kind=class", **raku)
    assert "adds a second" in asked(world, owner, f"{NEW_PRODUCT}?kind=class", **raku).text
    owner.fill_in(
        "/staff/dates/new?product=raku", time="10:00", capacity="4", **{"from": "2030-05-01"}
    )
    assert (
        owner.act("/staff/catalogue/products/raku/edit", "/delete").text_of("#toasts")
        == "The product is deleted."
    )
    assert world.api.get("/dates/raku-2030-05-01").status_code == 404
    stale = owner.get("/staff/catalogue/products/numerical-pack/edit")
    world.api.checkout(PACK)
    assert "cannot be deleted" in owner.press(stale, "form[action$=delete] button").text
    assert ("raku" in on_sale(world), "numerical-pack" in on_sale(world)) == (False, True)


def test_erasing_first_says_what_the_person_still_has(world, owner):
    world.load(studio())
    hers = {"email": "ann@example.com", "name": "Ann Köppel"}
    world.buy(drop_in(), {"product": "three-pack"}, PACK, **hers)
    others = world.buy(seats(names=["ANN KOPPEL"]))
    visitor = world.visitor()
    typo = world.order_at(visitor.check_out(visitor.book(), email="ann@exmaple.com").location)
    world.stripe.pay(visitor.check_out(visitor.book(2), email=hers["email"]).location)
    world.finish()
    page = asked(world, owner, *ERASE, erase=hers["email"])
    for words in (
        "booked on Evening drop-in",
        "3 credits left",
        "lose the way to what they bought",
        f"{typo['id']}, as ann@exmaple.com",
        f"Order {others['id']}, which someone else made",
    ):
        assert words in page.text_of("#consequences")
    assert [
        form.select("input:not([type=hidden])")[0]["name"] for form in page.html.select("main form")
    ] == ["email", "erase"]
    owner.press(page, AGREE)
    assert "ann@" not in world.dump()


def test_consequences_that_have_changed_are_shown_again(world, owner):
    world.buy(PACK)
    page = asked(world, owner, *ERASE, erase="buyer@example.com")
    world.buy(seats())
    assert "booked on Wheel" in owner.press(page, AGREE, agree=False).text_of("#consequences")
    assert "buyer@example.com" in world.dump()


def test_nobody_is_erased_while_they_are_owed_money(world, owner):
    order = owner.fill_in(
        "/staff/orders/new?item=date:wheel-march", email="a@example.com", payment="cash"
    )
    world.api.refund({"id": order.url.rpartition("/")[2]})
    assert "still owed £45" in owner.fill_in(*ERASE, erase="a@example.com").text
    owner.act(order.url, "/by-hand")
    assert "They are erased" in owner.fill_in(*ERASE, erase="a@example.com").text


def test_correcting_an_address_warns_of_new_passes_and_each_correction_is_sent(world, owner):
    order = world.buy(seats(2))
    url = f"/staff/orders/{order['id']}"
    assert "codes of its 2 seats" in asked(world, owner, url, email="b@example.com").text
    for name in "bcb":
        owner.fill_in(url, email=f"{name}@example.com")
        world.work()
    assert [each["To"][0] for each in world.mail.messages[1:]] == list("bcb")
    assert world.api.order(order)["passes"][0] in world.mail.messages[-1].get_body().get_content()


@pytest.mark.parametrize("state", ["refunded", "lapsed", "cancelled"])
def test_an_order_that_has_ended_can_be_corrected_too(world, owner, state):
    if state == "refunded":
        world.api.refund(order := world.buy(seats()))
    elif state == "lapsed":
        order = world.api.checkout(seats())
    else:
        order = world.buy(PACK, country="IN", card=US)
    world.wait(11 * MINUTE)
    owner.fill_in(f"/staff/orders/{order['id']}", email="right@example.com")
    world.work()
    now, sent = world.api.order(order), world.mail.messages[-1]
    assert (now["status"], sent["To"]) == (state, "right@example.com")
    assert now["url"] in sent.get_body().get_content()
    assert world.visitor().get(order["url"]).status == 404


@pytest.mark.parametrize(
    ("keep", "shown", "starts", "emails"),
    [
        ("clock", "will be at 10:00 CET", "T09:00", 1),
        ("moment", "will show as 11:00 CET", "T10:00", 0),
    ],
)
def test_a_new_time_zone_keeps_what_the_owner_chooses(world, owner, keep, shown, starts, emails):
    world.buy(seats())
    page = asked(world, owner, THE_SHOP, timezone="Europe/Berlin", keep=keep)
    assert (shown in page.text, "We email 1 buyer" in page.text) == (True, bool(emails))
    owner.press(page, AGREE)
    world.work()
    assert starts in world.api.get("/dates/wheel-march").json["starts_at"]
    assert len(world.mail.messages) == 1 + emails


def test_the_currency_can_be_changed_and_says_that_nothing_is_converted(world, owner):
    page = asked(world, owner, THE_SHOP, currency="EUR")
    assert "from £15 to 15 EUR" in page.text_of("#consequences")
    assert "India keeps its rate" in page.text_of("#consequences")
    owner.press(page, AGREE)
    assert (world.api.get("/prices").json["currency"], on_sale(world)["wheel-taster"]) == (
        "EUR",
        4500,
    )


@pytest.mark.parametrize(
    ("url", "told"),
    [
        (f"/staff/dates/{FIRST}/edit", ["ann"]),
        ("/staff/catalogue/products/drop-in/edit", ["ann", "bo"]),
        ("/staff/catalogue/products/beginners/edit", ["cy"]),
    ],
)
def test_a_new_venue_is_emailed_once_to_each_buyer_unless_the_box_is_unticked(
    world, owner, url, told
):
    world.load(studio())
    for name, date in (("ann", FIRST), ("bo", SECOND), ("cy", COURSE[0])):
        world.buy(seats(1, date), email=f"{name}@example.com")
    page = asked(world, owner, url, venue="The boathouse")
    assert f"We email {len(told)} buyer" in page.text
    owner.press(page, AGREE)
    world.work()
    owner.fill_in(url, venue="The attic", tell=[])
    world.wait(HOUR)
    assert sent_since(world, 3) == [(name, "New venue or teacher") for name in told]
    assert "The boathouse" in world.mail.messages[-1].get_body().get_content()


def test_a_message_to_a_class_counts_each_paid_address_once(world, owner):
    bring_in(world, "Name,Email,Seats\nAnn Lee,ann@example.com,1\nCy Poole,,1\n")
    world.buy(seats(), email="ann@example.com")
    world.api.checkout(seats(), email="unpaid@example.com")
    url = "/staff/dates/wheel-march/write"
    assert owner.get(url).text_of("main .primary") == "Send it to 1 buyer"
    assert "on its way to 1 buyer" in owner.fill_in(url, subject="Aprons", message="Bring.").text


def test_cash_is_taken_only_after_its_price_is_shown_and_two_packs_are_two(world, owner):
    world.load(studio())
    booking = {"email": "a@example.com", "payment": "cash", "seats": "2"}
    page = asked(world, owner, "/staff/orders/new?item=product:three-pack", **booking)
    assert "Take £96 in cash, for 2 × Three drop-ins" in page.text
    order = {"id": owner.press(page, AGREE).url.rpartition("/")[2]}
    assert (world.api.order(order)["total"], world.credits()) == (9600, 6)
    world.api.refund(order, products=["three-pack"])
    assert world.credits() == 0
    assert owner.fill_in("/staff/orders/new?item=product:verbal-pack", **booking).all(
        "#seats-problem"
    )


def test_no_date_is_chosen_for_someone_who_moves_a_seat(world, owner):
    world.load(studio())
    owner.fill_in(f"/staff/dates/{SECOND}/edit", venue="The boathouse")
    order = world.buy(drop_in())
    staffs = owner.get(f"/staff/dates/{FIRST}/roster").html.select_one("a[href$=move]")["href"]
    for url in (f"{order['url']}/passes/{order['passes'][0]}/change", staffs):
        assert "The boathouse" in owner.get(url).text_of(".options label")
        assert "Choose the date" in owner.fill_in(url).text_of("#date-problem")
    assert world.api.seats(FIRST)["sold"] == 1


@pytest.mark.parametrize(
    ("url", "typed"),
    [
        (f"{NEW_PRODUCT}?kind=pack", {"name": "Ten pack", "price": "100"}),
        (f"{NEW_PRODUCT}?kind=class", {"name": "Raku", "price": "1", "prices.india": "100"}),
        (f"{NEW_PRODUCT}?kind=class", {"name": "Raku", "price": "1", "waivers": "I do.\n" * 11}),
        (f"{NEW_PRODUCT}?kind=class", {"name": "A", "price": "1", "questions.0.choices": "Yes"}),
        (f"{NEW_PRODUCT}?kind=bundle", {"name": "Empty", "price": "1"}),
        ("/staff/catalogue/products/verbal-pack/variants/new", {"name": "A", "price": "0.01"}),
        ("/staff/catalogue/regions/new", {"name": "Asia", "countries": "IN, UK"}),
        ("/staff/catalogue/regions/new", {"name": "Asia", "countries": "IN"}),
        ("/staff/catalogue/regions/india/edit", {"factor": "0.0001"}),
        ("/staff/catalogue/regions/india/edit", {"currency": "NPR"}),
        ("/staff/dates/new", {"from": "2030-03-31", "time": "01:30", "capacity": "4"}),
        ("/staff/dates/new", {"from": "2030-05-01", "time": "10:00", "capacity": "-4"}),
        ("/staff/dates/wheel-march/edit", {"starts": "2020-01-01T10:00", "capacity": "0"}),
    ],
)
def test_the_catalogues_refusals_name_no_key_of_its_file(world, owner, url, typed):
    world.buy(seats())
    page = owner.fill_in(url, **typed)
    said = page.all("#results .problem, #results [role=alert] p")
    assert (page.status, bool(said)) == (422, True)
    for text in said:
        assert not re.search(r"\w\.[a-z]|\[\d|\w_\w| = |wheel-|-pack|[Ll]ist should", text), text


def test_agreeing_to_one_thing_never_does_another(world, owner):
    url = "/staff/orders/new?item=date:wheel-march"
    page = asked(world, owner, url, email="a@example.com", payment="cash")
    assert "nothing is done yet" in owner.press(page, AGREE, payment="link").text
    page = asked(world, owner, "/door/wheel-march/walk-in", "[value=cash]", name="Al", seats="2")
    assert "nothing is done yet" in owner.press(page, AGREE, seats="1").text
    assert world.api.get("/orders").json["orders"] == []


def test_a_course_whose_dates_all_move_is_one_email(world, owner):
    world.load(studio())
    world.buy(seats(1, COURSE[0]))
    owner.fill_in(THE_SHOP, timezone="Europe/Berlin")
    world.work()
    [message] = world.mail.messages[1:]
    text = message.get_body(("plain",)).get_content()
    assert [f"{day} 2030, 19:00 CE" in text for day in ("21 March", "28 March", "4 April")] == [
        True
    ] * 3


def test_a_new_venue_is_no_news_for_a_class_that_is_over_or_a_checkout_that_is_unpaid(world, owner):
    world.buy(seats())
    world.api.checkout(seats(1, "wheel-april"))
    assert "is saved" in owner.fill_in("/staff/dates/wheel-april/edit", venue="A", agree=False).text
    world.wait(60 * 24 * HOUR)
    owner = world.staff(email="later@shop.example")
    assert "is saved" in owner.fill_in("/staff/dates/wheel-march/edit", venue="A", agree=False).text
    world.work()
    assert len(world.mail.messages) == 1


def test_a_nurture_step_keeps_its_currency_when_the_shop_changes_its_own(world, owner):
    owner.fill_in("/staff/nurture/steps/new", hours="1", subject="Five", message="Hi", amount="£5")
    page = asked(world, owner, THE_SHOP, currency="USD")
    assert "“Five” takes an amount off in GBP" in page.text
    owner.press(page, AGREE)
    owner.fill_in(owner.get("/staff/nurture").html.select_one("#steps a")["href"], subject="Fiver")
    assert world.sql("SELECT subject, amount, currency FROM nurture_steps") == [
        ("Fiver", 500, "GBP")
    ]


def test_erasing_knows_a_buyer_by_their_seat_and_says_so_if_it_knows_nobody(world, owner):
    world.buy(seats(names=["Ann Lee"]), email="ann@example.com")
    others = world.buy(seats(names=["Ann Lee"]))
    assert others["id"] in asked(world, owner, *ERASE, erase="ann@example.com").text
    assert "holds nothing under" in owner.fill_in(*ERASE, erase="anne@example.com").text
