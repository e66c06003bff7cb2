"""The owner describes products, groups them, puts them in order and links to them."""

import pytest
from bs4 import BeautifulSoup

from rules.errors import FieldsInvalid
from services.catalogue import catalogue
from tests.support.world import sample

ORDER = "/staff/catalogue/order"
ODD = "Tests / <drills> & more?"


def edit(slug):
    return f"/staff/catalogue/products/{slug}/edit"


def products(world):
    with world.app.app_context():
        return catalogue.current().products


def group(world, **groups):
    document = sample()
    for slug, name in groups.items():
        document["products"][f"{slug}-pack"]["group"] = name
    world.load(document)


def test_the_product_form_has_a_group_a_note_and_a_preview_of_its_markdown(world):
    group(world, verbal=ODD)
    owner = world.staff()
    page = owner.get(edit("wheel-taster"))
    assert [each["value"] for each in page.html.select("#groups option")] == [ODD]
    typed = {"description": "**Clay** <script>", "what_to_bring": "- An apron", "group": "Pottery"}
    action, fields = page.form_for("#entry .primary")
    preview = owner.request(
        "POST", action, data=fields.to_dict() | typed | {"once": ""}, headers={"HX-Request": "true"}
    )
    assert preview.all("#preview .prose :is(p, strong, li)") == [
        "Clay <script>",
        "Clay",
        "An apron",
    ]
    assert products(world)["wheel-taster"].group == ""
    owner.press(page, "#entry .primary", **typed)
    assert typed.items() <= vars(products(world)["wheel-taster"]).items()
    assert not owner.get(edit("verbal-pack")).html.select("#what_to_bring")
    (document := sample())["products"]["verbal-pack"]["what_to_bring"] = "A pen"
    with pytest.raises(FieldsInvalid, match="what_to_bring: only a class or a course has this"):
        world.load(document)


def test_products_and_groups_move_once_however_often_a_stale_tab_asks(world):
    group(world, numerical=ODD, verbal=ODD)
    owner, others = world.staff(), [slug for slug, it in products(world).items() if not it.group]
    for tab in [owner.get(ORDER) for _ in range(2)]:
        owner.press(tab, "#product-numerical-pack-move-2")
        owner.press(tab, f"[aria-label='Down: the group {ODD}']")
        assert list(products(world)) == [*others, "verbal-pack", "numerical-pack"]
    assert owner.get(ORDER).all("main h2") == ["In no group", ODD]
    owner.fill_in(edit("wheel-taster"), "#entry .primary", price="50")
    home = world.visitor().get("/pricing").text
    names = [products(world)[slug].name for slug in ("verbal-pack", "numerical-pack")]
    assert home.index(ODD) < home.index(names[0]) < home.index(names[1])


def test_nothing_moves_if_the_groups_have_changed_meanwhile(world):
    group(world, numerical="Tests", verbal="Tests")
    tab = (owner := world.staff()).get(ORDER)
    group(world, numerical="Numbers", verbal="Words")
    before = list(products(world))
    for button in ("#product-verbal-pack-move-1", "[aria-label='Down: the group Tests']"):
        assert "nothing is moved" in owner.press(tab, button).text_of("#toasts")
    assert list(products(world)) == before


def test_a_products_links_page_has_html_to_paste_with_its_name_as_text(world):
    document = sample()
    document["products"]["wheel-taster"]["name"] = name = "Wheel </textarea><b> & co"
    world.load(document)
    page = world.staff().get("/staff/catalogue/products/wheel-taster/files")
    price, button, timetable = (
        BeautifulSoup(each.text, "html.parser") for each in page.html.select("textarea")
    )
    assert button.select_one("[data-holdfirst-buy=wheel-taster]").text == f"Buy {name}"
    assert timetable.select("[data-holdfirst-timetable=wheel-taster]")
    for url in (
        button.a["href"],
        timetable.a["href"],
        price.script["src"],
        page.html.find(id="feed")["value"],
    ):
        assert world.visitor().get(url).status == 200
