"""The overview's chart, its best products and its coming classes."""

from datetime import UTC, datetime

from pydantic import SecretStr

from sandbox.methods import number_for as card_from
from tests.support.clients import PACK, VERBAL, seats
from tests.support.people import THREE_PACK, newest_pack
from tests.support.price_list import BUNDLE, GIFT, family, price_list
from tests.support.stripe_side import INDIA, US
from tests.support.studio import drop_in, studio
from tests.support.world import DAY, MINUTE, sample


def caption(page):
    return page.text_of("#trend figcaption")


def best(staff, query=""):
    return staff.get(f"/staff?{query}").all("#best li")


def test_takings_are_converted_at_each_orders_rate_and_set_against_the_period_before(world):
    old = world.buy(PACK)  # £15 on 15 January
    world.buy(VERBAL)  # £10
    world.skip(7 * DAY)
    world.buy(PACK, country="IN", card=INDIA)  # ₹630 at 120 is £5.25
    world.buy(PACK, country="JP", card=card_from("JP"))  # ¥3,000 at 200 is £15
    world.buy(PACK, country="IN", card=US)  # refused
    world.load({"regions": {"india": sample()["regions"]["india"] | {"rate": 60}}})
    world.skip(DAY)
    world.api.refund(old)
    world.finish()
    staff = world.staff()
    page = staff.get("/staff?days=7")
    assert caption(page) == "Takings in GBP £5.25 Down 79% from £25 in the 7 days before"
    assert page.all("#trend tbody tr")[-3:] == [
        "21 Jan £0 £0",
        "22 Jan £20.25 £25",
        "23 Jan -£15 £0",
    ]
    # The chart runs from £25 down to -£15, so nothing is 62.5% of the way down.
    bars = [(bar["x"], bar["y"], bar["height"]) for bar in page.html.select("#trend rect")]
    assert bars == [("5.1", "11.88", "50.62"), ("6.1", "62.5", "37.5")]
    assert page.html.select_one("#trend path")["d"].endswith("V62.5h1V0.0h1V62.5h1")
    for query in ("", "?days=nonsense"):
        assert caption(staff.get(f"/staff{query}")).endswith(
            "£30.25 Against £0 in the 30 days before"
        )
    weeks = staff.get("/staff?days=91").all("#trend tbody tr")
    assert (len(weeks), weeks[-2:]) == (13, ["10 Jan £25 £0", "17 Jan £5.25 £0"])


def test_the_periods_meet_at_the_shops_midnight_across_a_change_of_the_clocks(world):
    for moment, item in (((3, 26, 23, 59), PACK), ((3, 27, 0, 0), VERBAL), ((4, 1, 23, 0), PACK)):
        world.set_clock(datetime(2030, *moment, tzinfo=UTC))
        world.buy(item)
    page = world.staff().get("/staff?days=7")
    rows = page.all("#trend tbody tr")
    assert (rows[0], rows[-1]) == ("27 Mar £10 £0", "2 Apr £15 £15")
    assert "£25 Up 67% from £15" in caption(page)


def test_money_from_before_a_change_of_currency_is_shown_apart(world):
    world.buy(PACK)
    staff = world.staff()
    staff.fill_in("/staff/catalogue/shop", currency="EUR")
    assert "€0 and £15 Against" in caption(staff.get("/staff"))
    assert best(staff) == ["Numerical reasoning pack 1 sold €0 and £15"]


def test_best_products_count_a_bundle_whole_and_a_gift_card_as_what_it_bought(world):
    world.load({"products": studio()["products"] | price_list()["products"]})
    world.buy(seats(3))  # before the seven days
    world.skip(7 * DAY)
    world.buy(BUNDLE)
    [card] = world.buy(GIFT)["gift_cards"]
    world.buy(seats(2), gift_card=card)
    world.buy(family(add_ons=["firing"]))  # £24, with £4 of clay and £6 of firing
    party = world.buy(seats(3, "interview-march"))
    world.api.refund(party, passes=party["passes"][:2])
    world.api.refund(world.buy(VERBAL))
    world.buy(PACK, country="IN", card=INDIA)
    world.api.checkout(PACK)
    world.finish()
    staff = world.staff()
    assert best(staff, "days=7") == [
        "Wheel throwing taster 2 sold £90",
        "The whole shelf 1 sold £44",
        "Family clay morning 1 sold £34",
        "Online interview workshop 1 sold £20",
        "Numerical reasoning pack 1 sold £5.25",
    ]
    assert "£193.25" in caption(staff.get("/staff?days=7"))
    assert best(staff)[0] == "Wheel throwing taster 5 sold £225"


def test_a_seat_that_a_credit_paid_for_was_sold_as_its_pack(world):
    world.load(studio())
    world.buy(THREE_PACK)
    world.buy(drop_in(), PACK, code=newest_pack(world)[1])
    world.buy(drop_in(), email="other@example.com")
    assert best(world.staff())[:2] == ["Three drop-ins 1 sold £48", "Evening drop-in 1 sold £20"]


def test_test_orders_are_in_no_figure_once_the_shop_is_live(world):
    world.buy(PACK)
    staff = world.staff()
    assert best(staff) == ["Numerical reasoning pack 1 sold £15"]
    world.configure(stripe_secret_key=SecretStr("sk_live_tests"))
    assert best(staff) == ["No product earned anything in this time."]
    assert caption(staff.get("/staff")).startswith("Takings in GBP £0 ")


def test_a_refresh_adds_up_again_only_when_money_has_moved_or_a_minute_has_passed(world):
    order, staff = world.buy(seats(2)), world.staff()

    def refresh():
        with world.statements() as run:
            page = staff.get("/staff", headers={"HX-Request": "true"})
        return page.text_of("#trend .figure"), any("sum(anon_1.kept)" in each for each in run)

    assert [refresh(), refresh()] == [("£90", True), ("£90", False)]
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    assert [refresh(), refresh()] == [("£45", True), ("£45", False)]
    world.skip(MINUTE)
    assert refresh() == ("£45", True)


def test_coming_classes_say_how_full_they_are(world):
    world.buy(seats(3))
    world.api.checkout(seats())
    world.api.post("/dates/interview-march/cancel")
    assert world.staff().get("/staff").all("#coming li")[:-1] == [
        "Wheel throwing taster Sat 9 March 2030, 10:00 GMT 37% full 3 sold · 1 held · 4 free",
        "Wheel throwing taster Sat 6 April 2030, 10:00 BST 0% full 0 sold · 0 held · 8 free",
    ]


def test_a_shop_with_no_classes_hears_nothing_of_them(world):
    world.buy(PACK)
    owner = world.staff()
    assert "Coming classes" in owner.get("/staff").text
    for slug in ("wheel-taster", "interview-workshop"):
        owner.act(f"/staff/catalogue/products/{slug}/edit", "/delete")
    assert "class" not in owner.get("/staff").text_of("main").lower()
