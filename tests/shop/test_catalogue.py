import pytest

from rules.catalogue_file import parse_toml
from rules.errors import Invalid
from tests.support.clients import seats
from tests.support.world import SAMPLE, sample

TABLES = "shop", "regions", "products", "variants", "dates"


def edited(old, new):
    text = SAMPLE.read_text().replace('price = "15.00"', 'price = "16.00"')
    assert old in text
    return parse_toml(text.replace(old, new, 1).encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("factor =", "facter =", "regions.india.facter: unknown key"),
        (
            "capacity = 40",
            "capacity = 40, seats = 1",
            "products.interview-workshop.dates[0].seats: unknown key",
        ),
        ("[shop]", "[shopp]", "shopp: unknown key"),
        ('["JP"]', '["JP", "DE"]', "regions.japan.countries: DE is also in Euro area"),
        ('["JP"]', '["UK"]', "regions.japan.countries[0]: 'UK' is not a two-letter country code"),
        ('"JPY"', '"KWD"', "regions.japan.currency: 'KWD' is not a supported currency"),
        ('"JPY"', '"UGX"', "regions.japan.currency: 'UGX' is not a supported currency"),
        (
            "capacity = 8",
            "capacity = 2",
            "products.wheel-taster.dates[0].capacity: 2 is under the 3 seats taken",
        ),
        ("capacity = 8", "capacity = true", "products.wheel-taster.dates[0].capacity"),
        ("Europe/London", "London", "shop.timezone: 'London' is not a time zone"),
        ("rate = 200", "", "regions.japan.rate: say how many JPY one GBP is"),
        ("rate = 200", "rate = nan", "regions.japan.rate"),
        ('"45.00"', '"45.001"', "products.wheel-taster.price: 45.001 has more decimal places"),
        ('"45.00"', '"1,500"', "products.wheel-taster.price: write '1,500' as a plain number"),
        ('"45.00"', "-1", "products.wheel-taster.price"),
        ('"45.00"', "10000000000", "too much for Stripe"),
        ("india = ", "indai = ", "products.verbal-pack.prices.indai: there is no such region"),
        ('"399"', '"0"', "products.verbal-pack.price: comes to nothing in India"),
        ('["upi"]', '["pix"]', "regions.india.local_methods: Pix needs BRL"),
        ("regions.japan", "regions.standard", "regions.standard: this name is kept"),
        ('"wheel-april"', '"wheel-march"', "dates[1].ref: wheel-march is also"),
        (
            "products.wheel-taster",
            "products.wheel",
            "wheel-march is already a date of wheel-taster",
        ),
        ("2030-03-09T10:00:00", "2030-03-09", "dates[0].starts: give a date with a time"),
        ("2030-03-09T10:00:00", "2030-03-31T01:30:00", "dates[0].starts: the clocks change"),
        ("2030-03-09T10:00:00", "2030-10-27T01:30:00", "dates[0].starts: the clocks change"),
    ],
)
def test_a_fault_is_named_by_its_place_and_nothing_is_loaded(world, old, new, message):
    world.api.checkout(seats(3))
    before = [world.sql(f"SELECT * FROM {table}") for table in TABLES]
    with pytest.raises(Invalid) as refusal:
        world.load(edited(old, new))
    assert message in str(refusal.value)
    assert [world.sql(f"SELECT * FROM {table}") for table in TABLES] == before


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace('"IN"', '" in "').replace('"INR"', '"inr"').replace("upi", "UPI"),
        lambda text: (
            text.replace('"15.00"', "15.0").replace('"399"', "399").replace("1.30", '"1.3"')
        ),
        lambda text: text.replace("2030-04-06T10:00:00", '"2030-04-06 10:00"'),
        lambda text: text.replace("2030-04-06T10:00:00", "2030-04-06T09:00:00Z"),
    ],
)
def test_the_same_file_however_it_was_saved_changes_nothing(world, resave):
    def seen():
        return [world.visitor(country).get("/pricing").text for country in ("US", "IN")]

    before = seen()
    world.load(parse_toml(resave(SAMPLE.read_text()).encode()))
    assert seen() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[shop]".encode("utf-16"), "Save it as UTF-8"),
        (b"[shop]\nname = Kiln", "line 2"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=range(4),
)
def test_a_file_that_cannot_be_read_says_why(content, message):
    with pytest.raises(Invalid, match=message):
        parse_toml(content)


def test_what_a_file_leaves_out_is_kept(world):
    change = world.load({"products": {"extra": {"kind": "digital", "name": "Extra", "price": 5}}})
    assert "products.numerical-pack" in change.left_alone
    assert [each["amount"] for each in world.api.get("/prices").json["products"]] == [
        1500,
        1000,
        4500,
        2000,
        500,
    ]


def test_a_country_cannot_join_a_second_region_through_a_later_file(world):
    with pytest.raises(Invalid, match=r"regions\.asia\.countries: IN is also in India"):
        world.load({"regions": {"asia": {"name": "Asia", "countries": ["IN"], "currency": "GBP"}}})


def test_a_new_currency_never_reinterprets_amounts_that_were_left_out(world):
    with pytest.raises(Invalid, match=r"shop\.currency: to change it, .* also restate"):
        world.load({"shop": sample()["shop"] | {"currency": "JPY"}})
    india = {"name": "India", "countries": ["IN"], "currency": "USD", "rate": 1}
    with pytest.raises(Invalid, match=r"restate the fixed price of Verbal"):
        world.load({"regions": {"india": india}})


def test_an_order_keeps_its_price_when_the_catalogue_changes(world):
    order = world.api.checkout(seats())
    world.load(edited('"45.00"', '"50.00"'))
    world.stripe.pay(order["checkout_url"])
    world.finish()
    assert (world.api.outcome(order), world.stripe.takings()) == ("paid", 4500)
