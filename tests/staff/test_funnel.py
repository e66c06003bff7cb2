import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from rules import headcount
from rules.shares import Share
from sandbox.methods import number_for as card_from
from services import visits
from services.catalogue import catalogue
from tests.support.clients import BROWSER, PACK, seats
from tests.support.stripe_side import INDIA, INDIA_DECLINED, UK, US
from tests.support.world import DAY, MINUTE, sample

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


@pytest.fixture
def staff(world):
    world.turn_parity_on()
    return world.staff()


def row(staff, code, query=""):
    """Visitors, checkouts, refused, declined, sales and revenue."""
    return staff.get(f"/staff/funnel?{query}").all(f"#country-{code} td")[1:]


def findings(staff):
    return staff.get("/staff/funnel").all("#findings .notice")


def save(world):
    with world.app.app_context():
        visits.save()


def crowd(world, country, number):
    with world.app.app_context():
        for each in range(number):
            visits.count(catalogue.current(), country, f"{country} {each}")


def buy_in_the_shop(world, country, card, times=1):
    for number in range(times):
        visitor = world.visitor(country, address=f"10.1.{len(world.stripe.calls()) % 250}.{number}")
        world.stripe.pay(visitor.check_out(visitor.add()).location, card)
        world.finish()


def test_a_visitor_counts_once_a_day_on_any_page_and_across_processes(world, staff):
    for url in ("/pricing", "/pricing", "/products/verbal-pack", "/schedule", "/embed/prices"):
        world.visitor("NG", address="102.89.0.1").get(url)  # with no cookie from before
        save(world)
        world.configure()  # as another process, with nothing in memory
    world.visitor("NG", address="102.89.0.2").get("/buy/numerical-pack")
    world.visitor("NG", address="102.89.0.1", user_agent=f"{BROWSER} Edg/140").get("/pricing")
    assert row(staff, "NG")[0] == "3"
    world.skip(DAY)
    world.visitor("NG", address="102.89.0.1").get("/pricing")
    assert row(staff, "NG")[0] == "4"


def test_crawlers_previews_and_pages_without_prices_are_not_counted(world, staff):
    world.visitor("NG", user_agent=GOOGLEBOT).get("/pricing")
    world.visitor("NG").get("/account")
    staff.get("/staff/catalogue/pricing?country=NG")
    assert staff.get("/staff/funnel").all("tbody tr") == []


def test_a_page_view_writes_nothing_and_nothing_of_the_visitor_outlasts_two_days(world, staff):
    with world.statements() as statements:
        page = world.visitor("NG", address="102.89.0.1").get("/embed/prices")
    assert ({each.split()[0] for each in statements}, "Set-Cookie" in page.headers) == (
        {"SELECT"},
        False,
    )
    save(world)
    assert "102.89" not in world.dump()
    world.wait(2 * DAY)
    assert world.sql("SELECT country, visitors, marks FROM visits") == [("NG", 1, None)]


def test_processes_that_save_at_once_lose_nobody(world, staff):
    def serve(number):
        crowd(world, ["NG", "BR"][number % 2], 10 * number)
        save(world)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(1, 5)))
    # Rounded, since two visitors can share a mark.
    assert [round(int(row(staff, each)[0]), -1) for each in ("BR", "NG")] == [30, 40]


@pytest.mark.parametrize("number", [1, 300, 20_000, 250_000])
def test_the_count_is_within_a_fiftieth(number):
    marks = random.Random(number).choices(range(headcount.MARKS), k=number)
    assert headcount.visitors_in(headcount.with_marks(None, marks)) == pytest.approx(number, 0.02)


def test_a_country_has_its_outcomes_and_its_revenue_at_each_orders_own_rate(world, staff):
    first = world.buy(PACK, country="IN", card=INDIA)  # ₹630 at 120
    world.buy(PACK, country="IN", card=US)
    world.buy(PACK, country="IN", card=INDIA_DECLINED)
    world.load({"regions": {"india": sample()["regions"]["india"] | {"rate": 100, "round_to": 1}}})
    world.skip(10 * DAY)
    world.buy(PACK, country="IN", card=INDIA)  # ₹525 at 100
    world.buy(PACK, country="NG", card=card_from("NG"))
    assert row(staff, "IN") == ["0", "4", "1", "1", "2", "£10.50"]
    assert row(staff, "IN", "days=7") == ["0", "1", "0", "0", "1", "£5.25"]
    page = staff.get("/staff/funnel")
    assert page.all(".chart title") == ["15 Jan: £5.25", "25 Jan: £11.25"]
    assert (page.all("#totals dd")[-1], page.all("[id^=funnel-parity] td")[:2]) == (
        "£16.50",
        ["Parity prices", "1"],
    )
    world.api.refund(first)
    world.finish()
    assert staff.get("/staff/funnel?q=india&days=365").all(".chart title") == [
        "Week of 11 Jan: £5.25"
    ]
    [india, nigeria] = sorted(
        staff.spreadsheet("/staff/funnel?format=csv&by=country"), key=lambda each: each["Code"]
    )
    assert (india["Revenue"], nigeria["Revenue"], india["Currency"]) == ("5.25", "6.00", "GBP")


def test_money_from_before_a_change_of_currency_is_not_read_as_the_new_one(world, staff):
    world.buy(PACK, country="GB")
    world.buy(PACK, country="IN", card=INDIA)
    staff.fill_in("/staff/catalogue/shop", currency="EUR")
    assert [row(staff, each)[-1] for each in ("GB", "IN")] == ["€0 and £15", "€0 and ₹630"]


def test_a_discount_is_said_not_to_convert_only_once_that_is_beyond_chance(world, staff):
    crowd(world, "GB", 100)
    buy_in_the_shop(world, "GB", UK, times=8)
    crowd(world, "NG", 150)
    crowd(world, "FR", 5000)  # who had no discount, and so only lower what is usual
    assert findings(staff) == []
    world.sql("DELETE FROM visits WHERE country = 'FR'")
    assert findings(staff) == []
    crowd(world, "NG", 600)
    [finding] = findings(staff)
    assert finding.startswith("The discount in Nigeria is not converting: ")


def test_visitors_from_before_a_discount_say_nothing_about_it(world):
    crowd(world, "GB", 100)
    buy_in_the_shop(world, "GB", UK, times=8)
    crowd(world, "NG", 600)
    world.turn_parity_on()
    crowd(world, "NG", 5)
    assert findings(world.staff()) == []


@pytest.mark.parametrize(
    ("card", "said"), [(INDIA_DECLINED, "Cards are failing in India"), (US, "we refused 9 of")]
)
def test_failing_cards_are_pointed_out_only_after_ten_have_tried(world, staff, card, said):
    for _ in range(9):
        world.buy(PACK, country="IN", card=card)
    assert findings(staff) == []
    world.buy(PACK, country="IN", card=INDIA)
    [finding] = findings(staff)
    assert said in finding


def test_a_share_is_bounded_as_wilson_has_it():
    assert (Share(0, 91).at_most, Share(50, 100).at_least) == pytest.approx(
        (0.09, 0.3563), abs=1e-4
    )
    assert (Share(0, 0).at_least, Share(0, 0).at_most, Share(7, 5).seen) == (0, 1, 1)


def test_a_payment_for_seats_that_had_gone_is_not_a_refused_card(world, staff):
    world.set_capacity(1)
    slow = world.api.checkout(seats(), country="GB")
    world.wait(11 * MINUTE)
    world.buy(seats(), country="GB", email="quick@example.com")
    world.stripe.pay(slow["checkout_url"])
    world.finish()
    assert world.api.outcome(slow) == "cancelled: sold_out"
    [found] = staff.spreadsheet("/staff/funnel?format=csv&by=country")
    assert [found[name] for name in ("Paid", "Refused by us", "Paid too late")] == ["1", "0", "1"]
