import json
from io import BytesIO
from urllib.robotparser import RobotFileParser
from xml.etree import ElementTree

import pytest

from rules.language import PSEUDO
from tests.support.brands import save_brand
from tests.support.clients import seats
from tests.support.languages import offer
from tests.support.pictures import plain
from tests.support.timetable import a_class, timetable

PUBLIC = ["/pricing", "/schedule", "/products/throwing", "/pages/terms"]
ELSEWHERE = {"Host": "other.example"}


@pytest.fixture
def world(world):
    pages = {
        "terms": {"title": "Terms", "body": "Be **kind**."},
        "draft": {"title": "Draft", "body": "Soon.", "published": False},
    }
    world.load(timetable() | {"pages": pages})
    return world


def home(world):
    return world.app.extensions["holdfirst"].settings.public_url


def data_in(page):
    return [json.loads(it.string) for it in page.html.select("[type='application/ld+json']")]


def tag(page, name):
    found = page.html.select(f"meta[name='{name}'], meta[property='{name}'], link[rel='{name}']")
    assert len(found) <= 1, name
    return found[0].get("content") or found[0]["href"] if found else None


def test_a_public_page_is_described_and_known_by_one_address(world):
    for path in PUBLIC:
        page = world.visitor().get(f"{path}?utm_source=x&code=Y&lang=de", headers=ELSEWHERE)
        assert (tag(page, "canonical"), tag(page, "og:url")) == (home(world) + path,) * 2
        assert (tag(page, "robots"), page.html.select("head [hreflang]")) == (None, [])
        assert tag(page, "description") == tag(page, "og:description") is not None
        assert tag(page, "og:title") in page.html.title.string
    assert tag(page, "description") == "Be kind."


def test_every_other_page_says_noindex_and_names_no_address(world):
    order, visitor = world.buy(seats(1, "throw-mon")), world.visitor()
    others = ["/cart", "/account", "/gone", "/staff/login", "/dates/throw-secret/waitlist"]
    for path in (order["url"], f"/passes/{order['passes'][0]}", "/pages/draft", *others):
        page = visitor.get(path)
        assert [tag(page, it) for it in ("robots", "canonical", "og:url")] == [
            "noindex",
            None,
            None,
        ]


def test_each_language_has_an_address_of_its_own_in_the_page_and_the_sitemap(world):
    offer(world, PSEUDO)
    sitemap = ElementTree.fromstring(world.visitor().get("/sitemap.xml").response.data)
    listed = {
        url[0].text: {it.get("hreflang"): it.get("href") for it in url[1:]} for url in sitemap
    }
    for url in (home(world) + path for path in PUBLIC):
        urls = {"x-default": url, "en": f"{url}?lang=en", PSEUDO: f"{url}?lang={PSEUDO}"}
        for each in urls.values():
            page = world.visitor().get(each)
            alternates = {it["hreflang"]: it["href"] for it in page.html.select("head [hreflang]")}
            assert (tag(page, "canonical"), alternates, listed[each]) == (each, urls, urls)


def test_robots_txt_leads_to_a_sitemap_of_all_that_is_public(world):
    visitor, robots = world.visitor(), RobotFileParser()
    robots.parse(visitor.get("/robots.txt", headers=ELSEWHERE).response.text.splitlines())
    assert robots.site_maps() == [f"{home(world)}/sitemap.xml"]
    sitemap = ElementTree.fromstring(visitor.get("/sitemap.xml", headers=ELSEWHERE).response.data)
    paths = {url[0].text.removeprefix(home(world)) for url in sitemap}
    assert paths >= set(PUBLIC)
    assert paths.isdisjoint({"/products/retired", "/pages/draft"})
    assert {(visitor.get(it).status, robots.can_fetch("*", it)) for it in paths} == {(200, True)}
    assert not robots.can_fetch("*", "/buy/throwing")


def test_each_listed_date_is_an_event_at_the_standard_price(world):
    document = timetable()
    document["products"]["throwing"]["regional"] = True
    world.load(document)
    world.buy(seats(4, "throw-wed"))
    page = world.visitor("IN").get("/products/throwing")
    product, events = data_in(page)
    assert "₹" in page.text_of("main")
    offers = [it["offers"] for it in (product, *events)]
    assert {(it["price"], it["priceCurrency"]) for it in offers} == {("20", "GBP")}
    assert [(it["startDate"], it["endDate"]) for it in events[::2]] == [
        ("2030-03-25T18:00:00+00:00", "2030-03-25T19:00:00+00:00"),
        ("2030-03-31T23:30:00+01:00", "2030-04-01T00:30:00+01:00"),
    ]
    assert [it["performer"]["name"] for it in events] == ["Zoë", "Ravi", "Zoë", "ZOE"]
    assert (events[1]["location"]["name"], events[1]["offers"]["availability"]) == (
        "Yard",
        "https://schema.org/SoldOut",
    )


def test_an_owners_text_stays_text_and_an_online_class_keeps_its_link(world):
    name = '</script><b>"Live"'
    entry = a_class(name, ("live-1", "03-26T10:00"), venue="Online")
    world.load({"products": {"live": entry | {"access_link": "https://meet.example/room"}}})
    page = world.visitor().get("/products/live")
    [event] = data_in(page)[1]
    assert (event["name"], tag(page, "og:title"), page.html.select("b")) == (name, name, [])
    assert event["location"]["@type"] == "VirtualLocation"
    assert "meet.example" not in page.response.text


def test_the_home_page_names_the_business_in_its_one_statement(world):
    visitor = world.visitor()
    visitor.get("/pricing")
    with world.statements() as run:
        [business] = data_in(visitor.get("/pricing"))
    assert (business["@type"], business["name"], len(run)) == ("Organization", "Kiln & Quiz", 1)


def test_the_share_image_is_the_products_or_else_the_brands_picture_or_logo(world):
    def shared():
        page = world.visitor().get("/products/throwing")
        if url := tag(page, "og:image"):
            assert url.startswith(home(world))
            assert world.visitor().get(url).response.mimetype.startswith("image/")
        return tag(page, "og:image:width"), tag(page, "twitter:card")

    owner = world.staff()
    assert shared() == (None, "summary")
    save_brand(owner, logo=(BytesIO(plain(300, 100)), "logo.png"))
    assert shared() == ("300", "summary")
    save_brand(owner, picture=(BytesIO(plain(800, 400)), "studio.png"))
    assert shared() == ("800", "summary_large_image")
    cover = [(BytesIO(plain(200, 300)), "cover.png")]
    gallery = "/staff/catalogue/products/throwing/gallery"
    owner.fill_in(gallery, "form:has(#pictures) .primary", pictures=cover)
    assert shared() == ("200", "summary")
