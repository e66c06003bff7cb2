"""The browser's language is the default, and the switch overrides it."""

from datetime import date

import pytest

from rules import money, wording
from rules.language import speaking
from tests.support.languages import offer


def language_of(visitor, url="/pricing", browser=""):
    return visitor.get(url, headers={"Accept-Language": browser}).html.html["lang"]


@pytest.mark.parametrize(
    ("browser", "expected"),
    [
        ("de-AT,de;q=0.9,en;q=0.8", "de"),
        ("it,pt-PT;q=0.8,de;q=0.5", "pt-BR"),
        ("fr,en;q=0.5", "en"),
        ("de;q=0,hi", "en"),
        ("*", "en"),
        ("", "en"),
        (";;,=,\xff" * 500, "en"),
    ],
    ids=range(7),
)
def test_a_visitor_gets_the_first_of_their_languages_that_is_offered(world, browser, expected):
    offer(world, "de", "pt")
    assert language_of(world.visitor(), browser=browser) == expected


def test_the_switch_lasts_and_only_an_offered_language_changes_it(world):
    offer(world, "de", "hi")
    visitor = world.visitor()
    assert language_of(visitor, "/pricing?lang=de", "hi") == "de"
    assert language_of(visitor, "/pricing?lang=fr", "hi") == "de"
    assert language_of(visitor, "/cart", "hi") == "de"
    offer(world, "hi")
    assert language_of(visitor, "/pricing", "hi") == "hi"


def test_a_shop_that_chooses_no_language_is_in_english_and_sets_no_cookie(world):
    visitor = world.visitor()
    for code in ("de", "en"):
        assert language_of(visitor, f"/pricing?lang={code}", "de") == "en"
    assert visitor.cookie("language") is None


def test_a_shop_can_be_in_german_alone_and_its_dashboard_is_not(world):
    offer(world, "de", language="de")
    assert language_of(world.visitor(), browser="en") == "de"
    assert language_of(world.staff(), "/staff?lang=de", "de") == "en"


def test_the_cached_page_names_a_language_only_to_those_who_did(world):
    offer(world, "de")
    for url in ("/pricing?lang=de", "/pricing", "/pricing?lang=de"):
        page = world.visitor().get(url, headers={"Accept-Language": "de"})
        assert page.html.select_one("[rel=canonical]")["href"].endswith(url)


def test_the_embed_links_to_a_language_only_if_its_page_named_one(world):
    offer(world, "de")
    plain, german = (
        world.app.test_client().get(f"/embed/timetable{it}") for it in ("", "?lang=de")
    )
    assert ("lang=" in plain.text, "lang=de" in german.text) == (False, True)


@pytest.mark.parametrize(
    ("language", "day", "amount"),
    [
        ("en", "9 March 2030", "€1,234.50"),
        ("de", "9. März 2030", "1.234,50 €"),
        ("fr", "9 mars 2030", "1 234,50 €"),
        ("es", "9 de marzo de 2030", "1.234,50 €"),
        ("pt-BR", "9 de março de 2030", "€ 1.234,50"),
        ("hi", "9 मार्च 2030", "€1,234.50"),
    ],
)
def test_each_language_has_its_own_dates_and_amounts(language, day, amount):
    with speaking(language):
        assert wording.day_in_words(date(2030, 3, 9)) == day
        assert money.show(123450, "EUR").split() == amount.split()
