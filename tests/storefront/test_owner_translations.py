"""The owner chooses languages, and translates their own texts."""

from dataclasses import replace

import pytest

from rules.catalogue_file import LONGEST_PAGE, parse_toml
from rules.errors import FieldsInvalid
from rules.language import LANGUAGES, PSEUDO
from services.catalogue import catalogue
from tests.support.clients import seats
from tests.support.languages import offer, speaker
from tests.support.world import sample

LANGUAGES_PAGE, TERMS = "/staff/languages", "/staff/languages/de/pages.terms"
FILE = b"""
[translations.de.shop]
headline = "Ton und Tests"

[translations.de.groups]
"St. Ives" = "Am Meer"

[translations.de.products.wheel-taster]
name = "Drehen"
variants.child.name = "Kind"

[translations.de.pages.terms]
title = "AGB"
body = "Keine Erstattung."
"""


def shop(world):
    with world.app.app_context():
        return catalogue.current()


def terms(body="No refunds."):
    return {"pages": {"terms": {"title": "Terms", "body": body}}}


@pytest.fixture
def owner(world):
    document = sample() | terms()
    document["shop"] |= {"headline": "Clay and tests", "languages": ["de", "hi"]}
    variants = {"child": {"name": "Child", "price": 20}}
    document["products"]["wheel-taster"] |= {"group": "St. Ives", "variants": variants}
    world.load(document)
    return world.staff()


def translate(owner, page, **by_label):
    def name(label):
        return page.html.select_one(f"[aria-label^='{label}:'] [name]")["name"]

    typed = {name(label): text for label, text in by_label.items()}
    return owner.press(page, "main .primary", **typed)


def outdated(owner):
    return owner.get("/staff/catalogue").all("#outdated a")


def test_choosing_languages_changes_nothing_else(world):
    offer(world, "en", colour="#1f5f8b", seller="Kiln Ltd", cancel_hours=24, tax_rate=20)
    owner, before = world.staff(), shop(world)
    page = owner.get(LANGUAGES_PAGE)
    assert [each["value"] for each in page.html.select("[name=languages]")] == list(LANGUAGES)
    assert owner.press(page, "main .primary", languages=[PSEUDO]).status == 422
    owner.press(page, "main .primary", language="de", languages=["de", "hi", "en"])
    assert shop(world) == replace(before, language="de", languages=["en", "hi"])
    assert "has been changed" in owner.press(page, "main .primary", languages=["fr"]).text
    offer(world, PSEUDO)
    owner.fill_in(LANGUAGES_PAGE)
    assert shop(world).offered_languages == ["de", PSEUDO]


def test_a_text_is_translated_beside_its_original_counted_and_taken_away(world, owner):
    def missing():
        return int(owner.get(LANGUAGES_PAGE).text_of("#own-texts .tag").split()[0])

    before, page = missing(), owner.get("/staff/languages/de/products.wheel-taster")
    assert {shop(world).products["wheel-taster"].name, "Child"} <= set(page.all("[readonly]"))
    translate(owner, page, Name="Drehen <b>", Variant="Kind")
    translate(owner, owner.get("/staff/languages/de/groups"), Group="Am Meer")
    assert missing() == before - 3
    assert speaker(world, "de").get("/products/wheel-taster").text_of("h1") == "Drehen <b>"
    assert shop(world).in_language("de").products["wheel-taster"].group == "Am Meer"
    translate(owner, owner.get(page.url), Name="")
    assert missing() == before - 2
    assert (
        speaker(world, "de").get("/products/wheel-taster").text_of("h1")
        == page.all("[readonly]")[0]
    )


def test_a_problem_is_beside_its_text_and_nothing_typed_is_lost(world, owner):
    answer = translate(owner, owner.get(TERMS), Title="A" * 500, Text="Keine Erstattung.")
    assert "at most" in answer.text_of("[aria-label^='Title:'] .problem")
    assert (answer.status, answer.all("textarea[name]")) == (422, ["Keine Erstattung."])
    assert not any(shop(world).translations.values())


def test_the_longest_page_can_be_translated_into_hindi(world, owner):
    page = owner.get("/staff/languages/hi/pages.terms")
    action, fields = page.form_for("main .primary")
    fields[page.html.select_one("textarea[name]")["name"]] = text = "श" * LONGEST_PAGE
    encoding = page.html.select_one("main form")["enctype"]
    owner.request("POST", action, data=fields, content_type=encoding)
    assert shop(world).in_language("hi").pages["terms"].body == text


def test_a_catalogue_file_has_translations_in_tables(world, owner):
    world.load(parse_toml(FILE))
    world.load(sample())  # one that leaves them out keeps them
    german = shop(world).in_language("de")
    wheel = german.products["wheel-taster"]
    assert (wheel.name, wheel.group, wheel.variant("child").name) == ("Drehen", "Am Meer", "Kind")
    assert (german.brand.headline, german.pages["terms"].title) == ("Ton und Tests", "AGB")
    with pytest.raises(
        FieldsInvalid, match=r"translations\.de\.products\.wheel-taster\.nmae: .* no such"
    ):
        world.load(parse_toml(FILE.replace(b"\nname", b"\nnmae")))


def test_an_edited_original_is_pointed_out_until_its_translation_is_seen_to(world, owner):
    world.load(parse_toml(FILE))
    assert outdated(owner) == []
    world.load(parse_toml(FILE) | terms("Refunds for a week."))
    translate(owner, owner.get(TERMS), Title="Bedingungen")
    assert outdated(owner) == ["Terms, in German"]
    assert "1 to check" in owner.get(LANGUAGES_PAGE).text_of("#own-texts li")
    world.load(terms())
    assert outdated(owner) == []

    world.load(terms("Refunds for a month."))
    translate(owner, owner.get(TERMS), Text="Einen Monat lang.")
    assert outdated(owner) == []
    world.load(terms("Refunds for one month."))
    tick = (page := owner.get(TERMS)).html.select_one("[aria-label^='Text:'] [type=checkbox]")
    owner.press(page, "main .primary", **{tick["name"]: "y"})
    assert outdated(owner) == []
    assert shop(world).translations["de"]["pages.terms.body"] == "Einen Monat lang."


def test_an_original_that_is_edited_while_it_is_translated_is_shown_before_saving(world, owner):
    page = owner.get(TERMS)
    world.load(terms("Refunds for a week."))
    answer = translate(owner, page, Text="Keine Erstattung.")
    assert answer.all("textarea")[-2:] == ["Refunds for a week.", "Keine Erstattung."]
    assert (answer.status, any(shop(world).translations.values())) == (422, False)
    owner.press(answer, "main .primary")
    assert shop(world).translations["de"] == {"pages.terms.body": "Keine Erstattung."}


def test_a_new_product_or_page_does_not_inherit_a_deleted_ones_translations(world, owner):
    world.load(parse_toml(FILE))
    owner.act("/staff/catalogue/products/wheel-taster/edit", "/delete")
    owner.fill_in("/staff/pages/terms/delete")
    assert not {"wheel-taster", "terms"} & {*shop(world).products, *shop(world).pages}
    world.load(sample() | terms("Other terms."))
    assert shop(world).translations == {"de": {"shop.headline": "Ton und Tests"}}


def test_a_language_that_is_turned_off_keeps_its_translations(world, owner):
    world.load(parse_toml(FILE))
    owner.fill_in(LANGUAGES_PAGE, languages=[])
    assert [owner.get(url).status for url in (TERMS, "/staff/languages/xx")] == [404, 404]
    owner.fill_in(LANGUAGES_PAGE, languages=["de"])
    assert owner.get(TERMS).all("textarea[name]") == ["Keine Erstattung."]


def test_a_waiver_is_recorded_in_the_words_that_were_ticked_and_stays_so(world, owner):
    def translate(words):
        taster = sample()["products"]["wheel-taster"] | {"waivers": ["It is hot."]}
        texts = {"de": {"questions": {"It is hot.": words}}}
        world.load({"products": {"wheel-taster": taster}, "translations": texts})

    def tick(page):
        box = page.html.select_one("[type=checkbox][name*='-accept-']")["name"]
        buyer.press(page, "form[action$='/answers'] button", **{box: "on"})
        return owner.spreadsheet("/staff/dates/wheel-march/roster.csv")[0]["Q: It is hot."]

    translate("Warm.")
    buyer, url = speaker(world, "de"), world.buy(seats())["url"] + "?lang=de"
    stale = buyer.get(url)
    translate("Heiß.")
    assert tick(stale) == ""
    assert tick(buyer.get(url)) == "accepted as “Heiß.”"
    translate("Sehr heiß.")
    assert tick(buyer.get(url)) == "accepted as “Heiß.”"


def test_questions_and_waivers_are_shown_translated_and_filed_under_the_original(world, owner):
    asks = {"questions": [{"text": "Hand?", "choices": ["Left"]}], "waivers": ["It is hot."]}
    taster = sample()["products"]["wheel-taster"] | asks
    hot = "Es ist heiß. " * 20
    texts = {"Hand?": "Welche Hand?", "Left": "Links", "It is hot.": hot}
    world.load({"products": {"wheel-taster": taster}, "translations": {"de": {"questions": texts}}})
    buyer = speaker(world, "de")
    cart = buyer.get("/buy/wheel-march")
    assert all(each.strip() in cart.text for each in texts.values())
    assert cart.html.find("option", string="Links")["value"] == "Left"
    answers = {"wheel-march-0-ask-0": "Left", "wheel-march-0-accept-0": "on"}
    world.stripe.pay(buyer.check_out(cart, **answers).location)
    world.finish()
    [row] = owner.spreadsheet("/staff/dates/wheel-march/roster.csv")
    assert (row["Q: Hand?"], row["Q: It is hot."]) == ("Left", f"accepted as “{hot.strip()}”")
    assert "Links" in owner.get("/staff/languages/de/questions").html.decode()
    world.load({"products": {"wheel-taster": taster | {"waivers": ["It is very hot."]}}})
    assert "It is very hot." in speaker(world, "de").get("/buy/wheel-march").text
