"""Editing a price list, in the dashboard and in a file."""

import pytest

from rules.errors import Invalid
from tests.support.price_list import (
    APP,
    MARCH,
    PARTY,
    change,
    family,
    price_list,
)

PRODUCT = "/staff/catalogue/products/family-clay"


def test_the_dashboard_edits_variants_add_ons_and_questions(world, staff):
    staff.fill_in(
        f"{PRODUCT}/variants/new",
        name="Concession",
        price="15",
        limit="3",
        until="2030-03-01T12:00",
    )
    staff.fill_in(f"{PRODUCT}/add_ons/new", name="Apron", price="1,50", required="y")
    staff.fill_in(f"{PRODUCT}/variants/child/edit", on_sale=[])
    assert (
        "already has one" in staff.fill_in(f"{PRODUCT}/variants/new", name="child", price="1").text
    )
    asked = {
        "questions.1.text": "Size?",
        "questions.1.choices": "S, or less\r\nM",
        "questions.1.required": "y",
    }
    staff.fill_in(f"{PRODUCT}/edit", price="25", **asked)
    cart = world.visitor().book(1, MARCH)
    assert cart.all("option") == [
        *(
            "Adult, £30.50",
            "Early bird, £23.50 until 28 February 2030",
            "Concession, £20.50 until 1 Mar 2030, 12:00",
        ),
        *("Choose", "Left", "Right", "Choose", "S, or less", "M"),
    ]
    staff.fill_in(f"{PRODUCT}/variants/child/edit", on_sale="y")
    assert world.api.checkout(family(variant="child"))["total"] == 1750


def test_saving_any_form_unchanged_changes_nothing(world, staff):
    def stored():
        return [
            world.sql(f"SELECT * FROM {name} ORDER BY id")
            for name in ("products", "variants", "dates")
        ]

    before = stored()
    for slug in price_list()["products"]:
        page = staff.get(f"/staff/catalogue/products/{slug}/edit")
        for url in [page.url, *(each["href"] for each in page.html.select("#variants li a"))]:
            assert "saved" in staff.fill_in(url, "#entry .primary").text_of("#toasts"), url
    staff.fill_in(f"/staff/dates/{PARTY}/edit")
    world.load(price_list())
    assert stored() == before


def test_a_product_that_loses_its_licence_or_its_regions_can_still_be_edited(world, staff):
    url = "/staff/catalogue/products/glaze-app"
    staff.fill_in(f"{url}/variants/team/edit", **{"prices.india": "999"})
    staff.fill_in(
        f"{url}/edit", "#entry .primary", activations="", regional=[], delivery="elsewhere"
    )
    assert "It is saved" in staff.fill_in(f"{url}/add_ons/new", name="Help", price="5").text
    assert world.buy(APP | {"variant": "team"})["licence_keys"] == []


@pytest.mark.parametrize(
    ("slug", "changes", "problem"),
    [
        ("family-clay", {"variants": {"default": {"name": "A", "price": 1}}}, "already uses"),
        ("family-clay", {"add_ons": {"child": {"name": "A", "price": 1}}}, "already uses"),
        (
            "family-clay",
            {
                "variants": {
                    "a": {"name": "A", "price": 1, "from": "2030-02-02", "until": "2030-02-01"}
                }
            },
            "after its start",
        ),
        ("family-clay", {"licence": {"activations": 1}}, "only a digital product"),
        ("everything", {"contains": ["family-clay"]}, "not a digital product or a pack"),
        ("everything", {"contains": []}, "is required"),
        ("gift", {"regional": True}, "face value"),
        ("gift", {"price": 0}, "worth something"),
    ],
)
def test_a_file_that_makes_no_sense_is_refused_with_its_place(world, slug, changes, problem):
    with pytest.raises(Invalid, match=f"products.{slug}.*{problem}"):
        change(world, slug, **changes)


def test_a_variant_that_stripe_would_not_take_is_flagged(world, staff):
    change(
        world, "glaze-app", variants={"trial": {"name": "Trial", "price": "0.10"}}, regional=False
    )
    assert (
        "Glaze calculator cannot be bought by itself at £0.10" in staff.get("/staff/catalogue").text
    )


def test_loading_a_file_names_the_variants_that_it_withdraws(world, staff):
    staff.fill_in(f"{PRODUCT}/variants/new", name="Concession", price="15")
    assert world.load(price_list()).withdrawn == ["Concession (Family clay morning)"]
