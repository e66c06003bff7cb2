from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from gateways import rates_feed
from rules.errors import FieldsInvalid
from services.upkeep import doctor
from tests.support.clients import PACK
from tests.support.rates_feed import RatesFeed
from tests.support.stripe_side import INDIA
from tests.support.world import DAY, HOUR, sample


def india_at(rate="ecb", **more):
    return {"regions": {"india": sample()["regions"]["india"] | {"rate": rate} | more}}


@pytest.fixture
def feed(world):
    """India is written and follows the bank, and Brazil has parity."""
    world.load(india_at(round_to=1))
    world.turn_parity_on(local_currencies=True)
    with RatesFeed(world) as running:
        running.rates["INR"] = Decimal(80)  # far enough from the bundled rate to be taken up
        running.rates["BRL"] = Decimal(8)
        running.is_read()
        yield running


def prices(world):
    return [world.visitor(each).get("/pricing").text_of(".price") for each in ("IN", "BR")]


def told(world):
    with world.app.app_context():
        found = doctor.examine()["Exchange rates"]
    return found.text if found.level == "fault" else ""


def test_until_the_feed_is_read_the_bundled_rates_serve(world):
    world.load(india_at("ECB"))
    assert (prices(world), told(world)) == (["₹640", "£15"], "")


def test_a_shop_that_follows_no_rate_never_asks(world):
    world.turn_parity_on()
    with RatesFeed(world) as feed:
        feed.is_read()
    assert feed.asked == 0


def test_the_feed_is_read_once_a_day_by_one_process(world, feed):
    assert (prices(world), feed.asked) == (["₹525", "R$75"], 1)
    feed.is_read(after=DAY - 1)
    assert feed.asked == 1
    world.skip(1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed.is_read, [0] * 4))
    assert feed.asked == 2


def test_prices_move_only_after_a_drift_of_a_twentieth_and_no_order_does(world, feed):
    for rate in ("82", "83.9", "76.1"):
        feed.rates["INR"] = rate
        feed.is_read(after=DAY)
        assert prices(world) == ["₹525", "R$75"]
    link = world.api.link(PACK, country="IN")
    feed.rates["INR"] = "84"
    feed.is_read(after=DAY)
    assert (prices(world), told(world)) == (["₹551", "R$75"], "")
    world.stripe.pay(world.visitor().fill_in(link["url"]).location, INDIA)
    world.finish()
    assert world.stripe.takings() == 52500
    assert "Moved 1 GBP from 100 to 105 INR" in world.staff().get("/staff/activity?view=all").text


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"status": 503}, "answered 503"),
        ({"seconds": 0.5}, "did not answer"),
        ({"body": ""}, "not a day's rates"),
        ({"body": "<html><body>Maintenance</body></html>"}, "not a day's rates"),
        ({"body": b"<?xml version='1.0' encoding='nonsense'?><a/>"}, "not a day's rates"),
        ({"body": "<a>" * 100_000}, "too long"),
        ({"rates": {}}, "no rates"),
        *(({"rates": {"INR": each}}, "not a day's") for each in ("0", "-9", "NaN", "1e9", "9,6")),
        ({"day": "2029-12-01"}, "dated 2029-12-01"),
        ({"day": "2031-01-01"}, "dated 2031-01-01"),
    ],
)
def test_a_bad_feed_leaves_the_last_good_rates_and_staff_are_told_until_it_mends(
    world, feed, monkeypatch, change, said
):
    monkeypatch.setattr(rates_feed, "_TIMEOUT_SECONDS", 0.3 if "seconds" in change else 10)
    good = {name: getattr(feed, name) for name in change}
    vars(feed).update(change)
    feed.is_read(after=DAY)
    assert (prices(world), said in told(world)) == (["₹525", "R$75"], True)
    assert "keep the rates of 2030-01-15" in world.staff("staff").get("/staff").text
    monkeypatch.undo()
    vars(feed).update(good)
    feed.is_read(after=HOUR)
    assert told(world) == ""


def test_a_wild_rate_is_held_back_until_an_owner_accepts_it_and_the_others_go_on(world, feed):
    feed.rates |= {"INR": "160", "BRL": "8.8", "NOK": "9000"}  # no price is in kroner
    feed.is_read(after=DAY)
    assert prices(world) == ["₹525", "R$83"]
    assert ("from 80 to 160 INR" in told(world), "NOK" in told(world)) == (True, False)
    owner = world.staff()
    stale = owner.get("/staff/catalogue")
    feed.rates["INR"] = "8000"
    feed.is_read(after=DAY)
    assert "nothing is done" in owner.press(stale, "#parity button").text
    feed.rates["INR"] = "160"
    feed.is_read(after=DAY)
    owner.fill_in("/staff/catalogue", "#parity button")
    assert (prices(world), told(world)) == (["₹1,050", "R$83"], "")
    world.load(
        {"regions": {"n": {"name": "N", "countries": ["IS"], "currency": "NOK", "rate": "ecb"}}}
    )
    assert "to 9000 NOK" in told(world)


def test_a_wild_rate_for_the_shops_own_currency_moves_nothing(world, feed):
    feed.rates["GBP"] = "8"
    feed.is_read(after=DAY)
    assert (prices(world), "to 8 GBP" in told(world)) == (["₹525", "R$75"], True)
    feed.rates["GBP"] = "0.8"
    feed.is_read(after=DAY)
    assert told(world) == ""


def test_a_currency_that_leaves_the_feed_keeps_its_rate(world, feed):
    del feed.rates["BRL"]
    feed.is_read(after=DAY)
    assert (prices(world)[1], "no longer has a rate for BRL" in told(world)) == ("R$75", True)


def test_the_news_ends_when_no_price_follows_the_bank(world, feed):
    feed.status = 500
    feed.is_read(after=DAY)
    world.load(india_at(120))
    world.turn_parity_on()
    assert "European Central Bank" not in world.staff().get("/staff").text


def test_a_new_currency_for_the_shop_has_its_own_rates(world, feed):
    world.staff().fill_in("/staff/catalogue/shop", currency="EUR")
    assert prices(world) == ["₹420", "R$60"]


def test_a_currency_that_the_bank_does_not_cover_needs_a_written_rate(world):
    with pytest.raises(FieldsInvalid, match="no rate for NGN, so say how many NGN one GBP is"):
        world.load(india_at(currency="NGN", local_methods=[]))


def test_the_region_form_keeps_and_drops_the_banks_rate(world, feed):
    owner, url = world.staff(), "/staff/catalogue/regions/india/edit"
    owner.fill_in(url, follows_ecb="y")
    assert (prices(world)[0], "At 100 INR for 1 GBP" in owner.get(url).text) == ("₹525", True)
    owner.fill_in(url, follows_ecb=[], rate="120")
    assert prices(world)[0] == "₹630"
