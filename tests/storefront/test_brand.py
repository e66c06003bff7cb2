"""The brand on buyers' and staff's pages."""

from xml.etree import ElementTree

import pytest

from rules.colours import palette
from rules.errors import Unavailable
from services.catalogue import catalogue
from tests.support.brands import drawn, save_brand
from tests.support.clients import seats
from tests.support.languages import escaped, offer, speaker, text_in

BLUE = "#1f5f8b"
SHEET = "link[href^='/static/brand/'][rel=stylesheet]"


def href(page, selector):
    return page.html.select_one(selector)["href"]


def test_a_shop_with_no_brand_has_its_own_name_and_initial_and_nothing_of_ours(world):
    offer(world, "en", name="<ßeta> & co")
    page = (guest := world.visitor()).get("/pricing")
    assert page.text_of(".brand") == "<ßeta> & co"
    assert not page.html.select(f"{SHEET}, .logo, #languages, .to-languages, address")
    icon = guest.get(href(page, "link[rel=icon]")).response
    assert "".join(ElementTree.fromstring(icon.text).itertext()) == "S"
    assert "<script" not in guest.get("/static/brand/1f5f8b.svg?initial=<script>").response.text
    assert guest.get("/static/brand/red;x.svg").status == 404


def test_the_brand_reaches_every_kind_of_page(world):
    owner, guest, order = world.staff(), world.visitor(), world.buy(seats())
    save_brand(owner, colour=BLUE, type_style="modern", logo=drawn(), icon=drawn(90, 90))
    receipt = href(guest.get(order["url"]), "a[href*='/receipts/']")
    paths = ("/pricing", "/cart", f"/passes/{order['passes'][0]}", receipt, "/no", "/staff/login")
    pages = [*map(guest.get, paths), owner.get("/staff"), door := owner.get("/door")]
    for page in pages:
        assert f"--accent: {BLUE};" in guest.get(href(page, SHEET)).response.text, page.url
        assert page.html.html["data-type"] == "modern", page.url
        [touch] = page.html.select("link[rel=apple-touch-icon]")
        assert guest.get(touch["href"]).response.mimetype == "image/jpeg", page.url
        assert page is door or page.html.select(".brand img"), page.url


def test_the_style_sheet_needs_no_database_and_is_kept_until_the_colour_changes(world):
    owner, guest = world.staff(), world.visitor()
    save_brand(owner, colour=BLUE)
    first = href(guest.get("/pricing"), SHEET)
    with world.statements() as statements:
        sheet = guest.get(first)
    assert statements == []
    assert "immutable" in sheet.headers["Cache-Control"]
    assert "Cookie" not in sheet.headers.get("Vary", "")
    assert f"--accent: {palette(BLUE, dark=True).accent};" in sheet.response.text
    save_brand(owner, colour="#0a0")
    assert href(guest.get("/pricing"), SHEET) != first
    save_brand(owner, colour="")
    assert not guest.get("/pricing").html.select(SHEET)


def test_the_page_of_an_outage_keeps_the_brand(world, monkeypatch):
    def fail():
        raise Unavailable

    save_brand(world.staff(), colour=BLUE)
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "_latest", fail)
        page = (guest := world.visitor()).get("/cart")
        assert (page.status, guest.get(href(page, SHEET)).status) == (503, 200)


def test_a_wide_logo_stands_for_the_name_and_a_square_one_goes_beside_it(world):
    owner = world.staff()
    name = owner.get("/pricing").text_of(".brand")
    for size, text, alt in (((400, 100), "", name), ((100, 100), name, "")):
        save_brand(owner, logo=drawn(*size))
        page = world.visitor().get("/pricing")
        assert (page.text_of(".brand"), page.html.select_one(".logo")["alt"]) == (text, alt)


@pytest.mark.parametrize(
    ("phone", "link"),
    [("+44 (0)20 7946 0000", ["tel:+442079460000"]), ("020 7946 0000, mornings", [])],
)
def test_the_footer_has_the_contact_details_and_the_published_pages(world, phone, link):
    save_brand(world.staff(), email="hi@example.com", phone=phone, postal_address="<b>1 Lane")
    draft = {"title": "Draft", "body": "Soon", "published": False}
    world.load({"pages": {"terms": {"title": "Terms", "body": "Be kind"}, "draft": draft}})
    page = world.visitor().get("/pricing")
    assert page.text_of("footer address").endswith(f"<b>1 Lane hi@example.com {phone}")
    links = [each["href"] for each in page.html.select("footer :is(address, nav) a")]
    assert links == ["mailto:hi@example.com", *link, "/pages/terms"]


def test_the_switch_names_each_language_in_itself_and_stays_on_the_page(world):
    offer(world, "de", "hi")
    page = (guest := world.visitor()).get("/schedule?week=2")
    assert page.all("#languages a") == ["English", "Deutsch", "हिन्दी"]
    assert href(page, "#languages [hreflang=de]") == "/schedule?week=2&lang=de"
    guest.get(href(page, "#languages [hreflang=de]"))
    assert guest.get("/cart").all("#languages [aria-current]") == ["Deutsch"]
    assert not world.staff("door").get("/staff/brand").html.select("#languages")


def test_the_switch_on_a_page_that_answered_a_form_leads_to_a_page(world):
    offer(world, "de")
    refused = (guest := world.visitor()).request("POST", "/checkout")
    assert refused.status == 400
    page = guest.get(href(refused, "#languages [hreflang=de]"))
    assert (page.status, page.html.html["lang"]) == (200, "de")


def test_the_frame_and_the_pass_page_are_translated(world):
    order = world.buy(seats())
    offer(world, postal_address="1 Lane")
    page = speaker(world).get(f"/passes/{order['passes'][0]}")
    ours = page.html.select("title, .skip, .masthead, h1, .order > p, footer")
    text = text_in(f"<body>{''.join(map(str, ours))}</body>")
    typed = world.sql("SELECT name FROM shop UNION SELECT name FROM products")
    assert escaped(text, *typed) == []
