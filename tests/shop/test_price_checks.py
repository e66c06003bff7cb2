"""An edit checks every price that it changes, and a large catalogue does not make it check more."""

import random

import pytest

from rules import small_prices
from rules.catalogue import Catalogue
from rules.catalogue_change import plan
from rules.errors import FieldsInvalid
from rules.regions import in_minor_units
from tests.support.large_shop import large_catalogue

SHOP = {"name": "Shop", "currency": "GBP", "timezone": "Europe/London"}
INDIA = {"name": "India", "countries": ["IN"], "currency": "INR", "rate": 120}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"regions": {"india": INDIA | {"rate": 10**7}}}, "in India .* too much for Stripe"),
        ({"regions": {"india": INDIA | {"round_to": 10**8}}}, "comes to nothing in India"),
        ({"regions": {"new": INDIA | {"countries": ["BT"], "rate": 10**7}}}, "too much for Stripe"),
        ({"parity": {"home": "GB", "local_currencies": True}}, "too much for Stripe"),
    ],
)
def test_a_change_to_the_regions_is_checked_against_products_that_it_does_not_name(change, problem):
    big = {"kind": "digital", "name": "Big", "price": 5_000_000 if "parity" in change else 50_000}
    before = plan({"shop": SHOP, "regions": {"india": INDIA}, "products": {"big": big}}, None)
    with pytest.raises(FieldsInvalid, match=f"products.big.price: .*{problem}"):
        plan(change, before.catalogue)


def test_a_rate_that_spoils_every_price_names_the_first_few(world):
    world.load(large_catalogue(30, 0, 0))
    page = world.staff().fill_in("/staff/catalogue/regions/india/edit", rate="999999999")
    *named, last = page.all("form [role=alert] p")
    assert ["too much for Stripe" in each for each in named] == [True] * 5
    assert last == "There are more problems besides these."


def test_no_page_works_out_every_products_price_in_every_region(world, monkeypatch):
    products, regions = 60, 40
    world.load(large_catalogue(products, regions, 0))
    owner, priced, price = world.staff(), [], Catalogue.price
    monkeypatch.setattr(Catalogue, "price", lambda *asked: priced.append(1) or price(*asked))
    counts = {}
    for path, typed in (
        ("/staff/brand", {"headline": "Welcome"}),
        ("/staff/catalogue/shop", {"name": "Renamed"}),
        ("/staff/catalogue/products/product-1/edit", {"price": "9"}),
        ("/staff/catalogue/regions/india/edit", {"name": "Bharat"}),
    ):
        priced.clear()
        assert "is saved" in owner.fill_in(path, **typed).text
        counts[path] = len(priced)
    assert 0 < max(counts.values()) < products * regions / 3, counts


@pytest.mark.parametrize("seed", range(20))
def test_the_warnings_name_exactly_the_products_with_a_price_under_stripes_minimum(seed):
    dice = random.Random(seed)

    def prices():
        price = dice.choice(["0", "0.10", "0.29", "0.30", "0.70", "0.80", "20"])
        fixed = {"prices": {"india": dice.choice([5, 35, 36, 900])}} if dice.random() < 0.3 else {}
        return {"price": price} | fixed

    def product(number):
        entry = {"kind": "class", "name": f"Class {number}", "regional": True} | prices()
        if dice.random() < 0.3:
            entry["variants"] = {"child": {"name": "Child"} | prices()}
        if dice.random() < 0.3:
            entry["add_ons"] = {"clay": {"name": "Clay", "required": True} | prices()}
        return entry

    regions = {"india": INDIA | {"factor": "0.4"}}
    products = {f"class-{number}": product(number) for number in range(12)}
    shop = plan({"shop": SHOP, "regions": regions, "products": products}, None).catalogue
    expected = {
        each.slug
        for region in shop.every_region.values()
        for each in shop.on_sale
        for variant in each.variants_on_sale(None)
        if 0
        < shop.first_price(each, region, variant).amount
        < 30 * in_minor_units(region.rate, "GBP", region.currency)
    }
    assert expected
    assert small_prices.warnings(shop).keys() == expected
