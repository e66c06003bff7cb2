"""The dashboard's Brand page."""

from io import BytesIO

import pytest
from PIL import Image

from tests.support.brands import drawn, save_brand

SAVED = "The brand is saved."


def stored(world):
    return sorted(
        path.name
        for path in world.rig.settings.data_dir.rglob("*")
        if path.suffix in (".png", ".jpg")
    )


def shown(world, selector, attribute="src"):
    guest = world.visitor()
    url = guest.get("/pricing").html.select_one(selector)[attribute]
    return Image.open(BytesIO(guest.get(url).response.data))


def preview(owner, **typed):
    action, fields = owner.get("/staff/brand").form_for("#entry .primary")
    data = fields.to_dict() | typed | {"once": ""}
    return owner.request("POST", action, data=data, headers={"HX-Request": "true"})


def test_saving_changes_the_brand_and_nothing_else_of_the_shop(world):
    owner, rest = world.staff(), "SELECT name, seller, local_methods, tax_rate, languages FROM shop"
    before = world.sql(rest)
    page = save_brand(owner, colour="F80", headline="Mud", picture=drawn(), picture_shows="A pot")
    assert (SAVED in page.text, page.value("colour")) == (True, "#ff8800")
    home = world.visitor().get("/pricing")
    assert (home.text_of("h1"), home.html.select_one(".hero img")["alt"]) == ("Mud", "A pot")
    assert world.sql(rest) == before


def test_the_preview_follows_what_can_be_used_and_saves_nothing(world):
    owner = world.staff()
    before = world.sql("SELECT edition FROM shop")
    page = preview(owner, colour="#12", email="half@", headline="<i>Mud", type_style="rounded")
    assert page.all(".specimen .display") == ["<i>Mud", "<i>Mud"]
    assert page.html.select_one(".specimen")["data-type"] == "rounded"
    assert [text.partition(":")[0] for text in page.all(".problem")] == ["Colour", "Email"]
    link = preview(owner, colour="#1f5f8b").html.select_one("link")["href"]
    assert "--accent: #1f5f8b;" in owner.get(link).response.text
    assert world.sql("SELECT edition FROM shop") == before


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        ("colour", "red; x"),
        ("email", "nobody"),
        ("introduction", "x" * 2001),
        ("phone", "1" * 41),
        ("picture_shows", "x" * 201),
        ("icon", b"<svg/>"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_problem_is_beside_its_field_and_nothing_is_saved_or_lost(world, name, bad):
    before = stored(world)
    page = save_brand(world.staff(), headline="Mud", logo=drawn(), **{name: bad})
    assert (page.status, page.value("headline")) == (422, "Mud")
    assert page.html.select(f"#{name}-problem")
    assert "choose logo.png again" in page.text
    assert stored(world) == before
    assert "Mud" not in world.visitor().get("/pricing").text


def test_a_stale_tab_does_not_undo_a_later_change(world):
    owner = world.staff()
    old = owner.get("/staff/brand")
    save_brand(owner, headline="New")
    page = save_brand(owner, old, phone="123")
    assert ("has been changed since" in page.text, page.value("phone")) == (True, "123")
    assert world.visitor().get("/pricing").text_of("h1") == "New"


def test_a_replaced_or_removed_picture_leaves_no_files(world):
    owner, before = world.staff(), stored(world)
    save_brand(owner, logo=drawn())
    first = set(stored(world)) - set(before)
    save_brand(owner, headline="Mud")
    assert set(stored(world)) - set(before) == first
    save_brand(owner, logo=drawn(300, 300), remove_logo="y")
    second = set(stored(world)) - set(before)
    assert (len(first), len(second), first & second) == (2, 2, set())
    save_brand(owner, remove_logo="y")
    assert stored(world) == before
    assert not world.visitor().get("/pricing").html.select(".logo")


def test_a_logo_loses_its_empty_margins_and_a_white_one_gains_a_ground(world):
    save_brand(owner := world.staff(), logo=drawn(400, 100))
    dark = shown(world, ".logo.see-through")
    assert (dark.mode, dark.width < 210) == ("RGBA", True)
    save_brand(owner, logo=drawn(colour="white"))
    white = shown(world, ".logo").convert("L")
    assert white.getpixel((0, 0)) < 40
    assert white.getpixel((white.width // 2, white.height // 2)) > 240


@pytest.mark.parametrize("size", [(900, 300), (1, 1), (3, 2000)])
@pytest.mark.parametrize("colour", ["black", (0, 0, 0, 0)])
def test_an_icon_is_made_square_and_small(world, size, colour):
    save_brand(world.staff(), icon=drawn(*size, colour), logo=drawn(*size, colour))
    icon = shown(world, "link[rel=icon]", "href")
    assert icon.width == icon.height < 320
