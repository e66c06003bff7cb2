import pytest

from tests.support.clients import seats
from tests.support.large_shop import large_catalogue

PACK = "/staff/catalogue/products/numerical-pack/edit"


@pytest.fixture
def owner(world):
    return world.staff()


def test_a_new_shop_goes_from_a_checklist_to_a_class_on_sale(world, owner):
    for table in ("dates", "variants", "products", "regions", "shop"):
        world.sql(f"DELETE FROM {table}")
    page = owner.get("/staff/holds")
    assert (page.text_of("main h2"), page.all("table")) == ("Set up your shop", [])
    owner.fill_in(
        "/staff/catalogue/shop", name="Clay Café", currency="EUR", timezone="Europe/Paris"
    )
    owner.fill_in("/staff/catalogue/products/new?kind=class", name="Tour à la main", price="30")
    owner.fill_in("/staff/dates/new", time="18:00", capacity="6", **{"from": "2030-07-02"})
    pricing = world.visitor().get("/pricing")
    assert "€30" in pricing.text_of("#tour-a-la-main")
    assert "Tue 2 July 2030, 18:00 CEST 6 seats left" in pricing.text


def test_typing_previews_each_regions_price_and_card_rule_and_saves_nothing(world, owner):
    action, fields = owner.get(PACK).form_for("#entry .primary")
    fields["price"], fields["prices.euro"] = "20", "9"
    preview = owner.request("POST", action, data=fields, headers={"HX-Request": "true"}).all(
        "#preview tr"
    )
    assert preview[:2] == ["Standard any card £20", "Higher any card $29"]
    assert preview[2].endswith("Germany or another country with these prices €9")
    assert world.api.get("/prices").json["products"][0]["amount"] == 1500


def test_saving_every_form_unchanged_changes_nothing(world, owner):
    before = [
        world.sql(f"SELECT * FROM {table} ORDER BY id")
        for table in ("regions", "products", "variants", "dates")
    ]
    links = [
        link["href"] for link in owner.get("/staff/catalogue").html.select("main a[href$=edit]")
    ]
    for url in [*links, "/staff/catalogue/shop", "/staff/dates/wheel-april/edit"]:
        assert "is saved" in owner.fill_in(url).text, url
    assert [
        world.sql(f"SELECT * FROM {table} ORDER BY id")
        for table in ("regions", "products", "variants", "dates")
    ] == before


@pytest.mark.parametrize(
    ("url", "typed", "field", "message"),
    [
        (PACK, {"price": "1,500"}, "price", "1500 or 1.5?"),
        (PACK, {"prices.japan": "10.5"}, "prices\\.japan", "more decimal places than JPY"),
        (
            "/staff/catalogue/regions/japan/edit",
            {"countries": "jp, de"},
            "countries",
            "DE is also in Euro area",
        ),
        ("/staff/catalogue/regions/new", {"name": "", "countries": "BR"}, "name", "required"),
        ("/staff/dates/wheel-march/edit", {"capacity": "1"}, "capacity", "under the 2 seats taken"),
    ],
)
def test_the_loaders_messages_appear_beside_their_fields(world, owner, url, typed, field, message):
    world.api.checkout(seats(2))
    page = owner.fill_in(url, **typed)
    assert (page.status, message in page.text_of(f"#{field}-problem")) == (422, True)
    assert {name: page.value(name) for name in typed} == typed


def test_a_new_product_never_overwrites_one_of_the_same_name(world, owner):
    owner.fill_in(
        "/staff/catalogue/products/new", name="Verbal pack", price="1", delivery="elsewhere"
    )
    prices = {each["slug"]: each["amount"] for each in world.api.get("/prices").json["products"]}
    assert (prices["verbal-pack"], prices["verbal-pack-2"]) == (1000, 100)


def test_the_pricing_page_can_be_seen_as_any_country(owner):
    assert (
        owner.get("/staff/catalogue/pricing?country=JP").text_of("#numerical-pack .price")
        == "¥3,000"
    )


@pytest.mark.parametrize(
    ("url", "first", "second"),
    [
        (PACK, {"price": "25"}, {"name": "Renamed"}),
        ("/staff/catalogue/shop", {"cancel_hours": "12"}, {"name": "Renamed"}),
        ("/staff/catalogue/regions/japan/edit", {"rate": "190"}, {"name": "Renamed"}),
        ("/staff/dates/wheel-march/edit", {"starts": "2030-03-09T11:00"}, {"capacity": "9"}),
    ],
)
def test_a_page_left_open_cannot_undo_a_later_edit_but_a_double_click_is_fine(
    owner, url, first, second
):
    form = owner.get(url)
    for news in ("is saved", "has not been done again"):
        assert news in owner.press(form, "main .primary", **first).text
    refused = owner.press(form, "main .primary", **second)
    assert "has been changed since you opened the page" in refused.text
    assert {name: refused.value(name) for name in second} == second
    assert owner.press(refused, "main .primary").status == 422
    assert {name: owner.get(url).value(name) for name in first} == first


def test_a_digital_product_with_nothing_to_give_is_marked(owner):
    owner.fill_in(PACK, access_link="https://app.example/pack")
    rows = owner.get("/staff/catalogue").all("td:has(.tag.warn)")
    assert rows == ["Verbal reasoning pack no file or link yet"]


def test_adding_a_date_in_the_past_says_so(owner):
    page = owner.fill_in(
        "/staff/dates/new",
        product="wheel-taster",
        time="18:00",
        capacity="6",
        **{"from": "2029-07-02"},
    )
    assert "That includes 1 in the past" in page.text


def test_the_preview_of_a_long_pricing_page_can_be_paged(world, owner):
    world.load(large_catalogue(30, 0, 1))
    page = owner.get("/staff/catalogue/pricing?country=JP")
    [link] = page.html.select("[rel=next]")
    assert link.find_parent(attrs={"inert": True}) is None
    assert "As seen from Japan" in (second := owner.get(link["href"]).text)
    assert "Page 2 of 2" in second
