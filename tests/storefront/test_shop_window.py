"""The home page, and each product's own."""

import re
from io import BytesIO

import pytest
from PIL import Image

from rules.catalogue_file import parse_toml
from tests.support.languages import escaped, offer, speaker, text_in
from tests.support.shop_window import add_pictures, add_sample, change, change_shop
from tests.support.studio import COURSE, FIRST, SECOND, THIRD, studio
from tests.support.world import ROOT

HOSTILE = (
    '"><script>alert(1)</script><img src=x onerror=alert(1)> [a](javascript:alert(1)) '
    "![b](https://elsewhere.example/b.png) <javascript:alert(1)> [c](data:text/html,x)"
)


def next_classes(page):
    return [each["id"] for each in page.html.select(".next-classes li")]


def shelves(page):
    found = page.html.select("section:has(.shelf)")
    return [(each.h2.text, [card["id"] for card in each.select("article")]) for each in found]


def books(number):
    book = {"kind": "digital", "price": 5}
    return {f"book-{n}": book | {"name": f"Book {n}", "group": "Books"} for n in range(number)}


def test_the_home_page_opens_with_the_headline_or_else_the_name(world):
    page = world.visitor().get("/")
    assert page.all("h1") == page.all("title") == ["Kiln & Quiz"]
    change_shop(world, headline="Make something", introduction="# Since 2019\nA **small** studio.")
    page = world.visitor().get("/")
    assert page.all(".hero :is(h1, h2, strong)") == ["Make something", "Since 2019", "small"]
    assert (page.all("h1"), page.all("title")) == (
        ["Make something"],
        ["Kiln & Quiz · Make something"],
    )


def test_the_next_five_of_all_classes_say_who_where_and_how_long_and_can_be_booked(world):
    world.load(studio())
    change(world, "drop-in", teacher="Petra")
    world.sql(f"UPDATE dates SET teacher = 'Quentin', venue = 'Yard' WHERE ref = '{SECOND}'")
    visitor = world.visitor()
    page = visitor.get("/pricing")
    assert next_classes(page) == ["wheel-march", "interview-march", FIRST, COURSE[0], SECOND]
    assert (
        "Evening drop-in £20 120 minutes · The Old Dairy · with Petra "
        "Tue 19 March 2030, 18:00 GMT 2 seats left"
    ) in page.text_of(f"#{FIRST}")
    assert "£100 for the whole course" in page.text_of(f"#{COURSE[0]}")
    for each in (page, visitor.get("/products/drop-in")):
        assert "120 minutes · Yard · with Quentin" in each.text_of(f"#{SECOND}")
    assert visitor.press(page, f"[value={FIRST}]", seats=2).text_of(".total") == "Total £40"
    assert visitor.book(1, THIRD).text_of(".total") == "Total £60"  # by way of its card


def test_dates_that_cannot_be_booked_take_no_place_among_the_next(world):
    document = studio()
    document["products"]["drop-in"]["repeats"][0] |= {"until": "2030-06-25", "skip": []}
    later = {"ref": "raku-july", "starts": "2030-07-01T10:00:00", "capacity": 4}
    raku = {"kind": "class", "name": "Raku", "price": 9, "minutes": 60, "dates": [later]}
    world.load(document | {"products": document["products"] | {"raku": raku}})
    for slug in ("wheel-taster", "interview-workshop", "beginners"):
        change(world, slug, on_sale=False)
    world.sql(f"UPDATE dates SET unlisted = true WHERE ref = '{FIRST}'")
    world.sql(f"UPDATE dates SET cancelled_at = starts_at WHERE ref = '{SECOND}'")
    page = world.visitor().get("/pricing")
    assert next_classes(page) == [f"drop-in-2030-04-{day:02}" for day in (2, 9, 16, 23, 30)]
    assert "Next: 1 Jul 2030, 10:00" in page.text_of("#raku")


def test_groups_are_in_the_order_of_their_first_products_and_the_rest_get_headings(world):
    world.load(studio())
    for slug in ("three-pack", "verbal-pack"):
        change(world, slug, group="Favourites")
    change(world, "drop-in", group="Classes")
    assert shelves(world.visitor().get("/pricing")) == [
        ("Yours straight away", ["numerical-pack"]),
        ("Classes", ["wheel-taster", "interview-workshop", "beginners", "drop-in"]),
        ("Favourites", ["verbal-pack", "three-pack"]),
    ]


def test_a_class_on_a_later_page_is_among_the_next_with_its_own_countrys_price(world):
    change(world, "numerical-pack", group="Books")
    world.load({"products": books(23)})
    first, second = (world.visitor("IN").get(url) for url in ("/pricing", "/pricing?page=2"))
    assert [heading for heading, _ in shelves(first)] == ["Books"]
    assert first.text_of("#interview-march .amount") == "₹840"
    assert second.text_of("#interview-workshop .price") == "₹840"
    assert next_classes(second) == []


def test_a_picture_states_its_shape_and_the_true_width_of_each_copy(world):
    add_pictures(world, "verbal-pack", (1200, 1800), (300, 200), description="A blue cover")
    visitor = world.visitor()
    [cover] = visitor.get("/pricing").html.select("#verbal-pack img")
    assert [cover[name] for name in ("width", "height", "alt", "loading")] == [
        *("1067", "1600", "A blue cover", "lazy")
    ]
    copies = re.findall(r"(\S+) (\d+)w", cover["srcset"])
    widths = [Image.open(BytesIO(visitor.get(url).response.data)).width for url, _ in copies]
    assert widths == [int(width) for _, width in copies] == [427, 1067]
    first, small = visitor.get("/products/verbal-pack").html.select(".gallery a img")
    assert (first.get("loading"), small.get("loading"), small.get("srcset")) == (None, "lazy", None)


def test_a_products_page_has_its_markdown_what_to_bring_and_its_sample(world):
    text = "Pull **pots**.\n\n# You will\n- centre"
    change(world, "wheel-taster", description=text, what_to_bring="An *old* towel")
    add_sample(world, "verbal-pack", b"x" * 2500)
    visitor = world.visitor()
    assert visitor.get("/products/wheel-taster").all(".description :is(strong, h2, li, em)") == [
        *("pots", "You will", "centre", "What to bring", "old")
    ]
    assert visitor.get("/pricing").text_of("#wheel-taster .summary") == "Pull pots."
    link = visitor.get("/products/verbal-pack").html.select_one(".offer a.button")
    assert link.text == "Download a free sample (2.5 kB)"
    assert visitor.get(link["href"]).response.data == b"x" * 2500


@pytest.mark.parametrize("language", ["en", "de"])
def test_an_owners_text_never_runs_as_script(world, language):
    offer(world, "de", headline=HOSTILE[:80], introduction=HOSTILE)
    short = dict.fromkeys(("name", "group", "venue", "teacher"), HOSTILE[:80])
    change(world, "wheel-taster", description=HOSTILE, what_to_bring=HOSTILE, **short)
    variants = {"other": {"name": HOSTILE[:55], "price": 3, "limit": 5}}
    change(world, "verbal-pack", name=HOSTILE[:80], variants=variants)
    pack = {"name": "Pack", "price": 9, "credits": 2, "valid_days": 9, "classes": ["wheel-taster"]}
    world.load({"products": {"pack": pack | {"kind": "pack"}}})
    add_pictures(world, "wheel-taster", (30, 20), (20, 30), description=HOSTILE[:80])
    visitor = speaker(world, language)
    for path in ("/pricing", "/products/wheel-taster", "/products/verbal-pack", "/products/pack"):
        page = visitor.get(path)
        assert "<script>alert(1)</script>" in page.text
        assert "&lt;" not in page.text
        assert page.html.select("script:not([src], [type='application/ld+json']), [onerror]") == []
        for each in page.html.select("main [href], main [src]"):
            url = each.get("href") or each["src"]
            assert url.startswith(("/", "#")) or (each.name, url[:6]) == ("a", "https:")


def test_each_language_takes_one_statement_and_nothing_of_a_visitor_reaches_the_next(world):
    offer(world)
    world.load({"products": books(30)})
    for language, other in (("en-XA", "en"), ("en", "en-XA")):
        first, second = (speaker(world, language, country) for country in ("IN", "US"))
        speaker(world, language).book(2)
        first.get("/pricing?code=SECRET")
        token = speaker(world, language).get("/pricing?utm_source=SECRET").value("csrf_token")
        speaker(world, other).get("/pricing")
        with world.statements() as statements:
            page = second.get("/pricing")
        assert (len(statements), page.html.html["lang"]) == (1, language)
        assert not any(each in page.response.text for each in ("SECRET", token, "₹"))
        assert page.text == second.get("/pricing?page=1").text  # which is never cached


def test_no_english_escapes(world):
    for name in ("studio", "price-list", "memberships"):
        world.load(parse_toml((ROOT / "examples" / f"{name}.toml").read_bytes()))
    offer(world)
    add_pictures(world, "verbal-pack", (30, 20), (20, 30))
    add_sample(world, "verbal-pack", b"x")
    change(world, "drop-in", what_to_bring="Clay", teacher="Petra")
    products = world.sql("SELECT slug, name, description, venue, teacher FROM products")
    typed = ["Kiln Quiz Stripe", *world.sql("SELECT name FROM variants"), *products]
    visitor = speaker(world, country="IN")
    visitor.book(2)
    for path in ("/pricing", "/pricing/country", *(f"/products/{it[0]}" for it in products)):
        assert escaped(text_in(visitor.get(path).html.main), *typed) == [], path


def test_a_shop_that_sells_one_thing_shows_it_large_with_its_sample(world):
    add_sample(world, "numerical-pack", b"Paper 1")
    assert not world.visitor().get("/pricing").html.select(".lone, .sample")
    for slug in ("verbal-pack", "wheel-taster", "interview-workshop"):
        change(world, slug, on_sale=False)
    link = world.visitor().get("/pricing").html.select_one(".lone #numerical-pack .sample")
    assert link.text == "Download a free sample (7 Bytes)"
