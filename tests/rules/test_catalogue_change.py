from dataclasses import replace
from datetime import UTC, datetime

import pytest

from rules.catalogue_change import plan
from rules.errors import Invalid
from tests.support.world import sample

DIGITAL = {"kind": "digital", "name": "Notes", "price": 5}
CLASS = {"kind": "class", "name": "Glaze", "price": 5}
PACK = {"kind": "pack", "name": "Five", "price": 5, "credits": 5, "valid_days": 30}
REGION = {"name": "Elsewhere", "countries": ["NP"], "currency": "GBP"}
WEEKLY = {
    "weekdays": ["tue"],
    "time": "18:00",
    "from": "2030-01-01",
    "until": "2030-01-01",
    "capacity": 4,
}


def date(ref="one", starts="2030-03-09T10:00", capacity=4):
    return {"ref": ref, "starts": starts, "capacity": capacity}


def laid_over_the_sample(**document):
    return plan(document, plan(sample(), None).catalogue)


@pytest.mark.parametrize(
    ("product", "message"),
    [
        (DIGITAL | {"dates": [date()]}, "kind: only a class or a course has dates"),
        (DIGITAL | {"repeats": [WEEKLY]}, "kind: only a class or a course has dates"),
        (DIGITAL | {"minutes": 5}, "kind: only a class or a course has dates"),
        (DIGITAL | {"credits": 5}, "credits: only a pack or a membership has this"),
        (DIGITAL | {"access_link": "example.com"}, "access_link: give a whole address"),
        (PACK, "classes: is required"),
        (PACK | {"classes": ["verbal-pack"]}, "classes: verbal-pack is not a class"),
        (PACK | {"classes": ["nothing"]}, "classes: nothing is not a class"),
        (CLASS | {"prices": {"india": 100}}, "prices: fixed prices are only for"),
        (CLASS | {"dates": [date(ref="two words")]}, "dates[0].ref: use up to 80 letters"),
        (CLASS | {"dates": [date(starts="0030-03-09T10:00")]}, "dates[0].starts: give a date"),
        (CLASS | {"repeats": [WEEKLY | {"time": "6pm"}]}, "repeats[0].time: give a time"),
        (
            CLASS
            | {"repeats": [WEEKLY | {"time": "01:30", "weekdays": ["sun"], "until": "2030-04-01"}]},
            "repeats[0].time: the clocks change",
        ),
        (
            CLASS | {"kind": "course", "dates": [date(), date("two", "2030-03-16T10:00", 5)]},
            "dates: a course has the same capacity",
        ),
    ],
)
def test_a_product_that_does_not_hold_together_is_refused(product, message):
    with pytest.raises(Invalid) as refusal:
        laid_over_the_sample(products={"new": product})
    assert f"products.new.{message}" in str(refusal.value)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"regions": {"new": REGION | {"rate": 2}}}, "rate: must be 1 in the shop's own"),
        ({"regions": {"new": REGION | {"countries": ["uk"]}}}, "the United Kingdom is GB"),
        ({"regions": {"new": REGION | {"local_methods": ["cash"]}}}, "'cash' is not one of"),
        (
            {"regions": {"new": REGION | {"currency": "INR", "rate": 1, "local_methods": ["upi"]}}},
            "UPI needs IN among",
        ),
        ({"shop": sample()["shop"] | {"local_methods": ["upi"]}}, "shop.local_methods: UPI needs"),
        ({"regions": {"euro": REGION | {"countries": ["IN"]}}}, "euro.countries: IN is also in"),
        ({"products": {"verbal-pack": CLASS}}, "verbal-pack.kind: cannot change"),
    ],
)
def test_a_change_that_clashes_with_the_shop_is_refused(document, message):
    with pytest.raises(Invalid, match=message):
        laid_over_the_sample(**document)


def test_a_file_with_too_many_dates_is_refused():
    daily = WEEKLY | {"weekdays": "mon tue wed thu fri sat sun".split(), "until": "2032-12-31"}
    repeats = [daily | {"time": f"{hour}:00"} for hour in range(8, 18)]
    with pytest.raises(Invalid, match="at most 10,000 dates"):
        laid_over_the_sample(products={"new": CLASS | {"repeats": repeats}})


def test_a_repeat_may_be_one_day_long_and_a_class_lasts_an_hour_unless_told():
    change = laid_over_the_sample(products={"new": CLASS | {"repeats": [WEEKLY]}, "notes": DIGITAL})
    assert [each.starts_at for each in change.dates] == [datetime(2030, 1, 1, 18, tzinfo=UTC)]
    products = change.catalogue.products
    assert [products[slug].minutes for slug in ("new", "wheel-taster", "notes")] == [60, 120, None]


def test_only_a_whole_file_sets_the_order_of_products():
    products = sample()["products"]
    backwards = dict(reversed(products.items()))
    assert list(laid_over_the_sample(products=backwards).catalogue.products) == list(backwards)
    del backwards["verbal-pack"]
    partial = laid_over_the_sample(products=backwards)
    assert list(partial.catalogue.products) == list(products)
    regions = [f"regions.{slug}" for slug in sample()["regions"]]
    assert partial.left_alone == [*regions, "products.verbal-pack"]


def test_a_file_keeps_the_picture_and_the_details_that_it_does_not_state():
    shop = plan(sample(), None).catalogue
    before = replace(shop.products["wheel-taster"], pictures=("wheel.png",), venue="Yard")
    shop = replace(shop, products={"wheel-taster": before})
    change = plan({"products": {"wheel-taster": CLASS | {"description": "New"}}}, shop)
    after = change.catalogue.products["wheel-taster"]
    assert (after.pictures, after.venue, after.description) == (("wheel.png",), "Yard", "New")
