"""The owner's pages, in the shop and on the dashboard."""

import pytest

from rules.errors import FieldsInvalid
from tests.support.languages import offer, speaker

TERMS = {"title": "Terms", "body": "# Clay\n\nIt **shrinks**.", "must_accept": True}
EDIT, SAVE = "/staff/pages/terms/edit", "#entry .primary"


def test_a_page_is_markdown_that_cannot_run_and_is_shown_only_while_published(world):
    body = "# Clay\n\n<script>alert(1)</script> [x](javascript:alert(1))"
    world.load({"pages": {"terms": TERMS | {"body": body}, "draft": TERMS | {"published": False}}})
    visitor = world.visitor()
    page = visitor.get("/pages/terms")
    assert (page.all("main h1"), page.all(".prose h2")) == (["Terms"], ["Clay"])
    assert page.html.select(".prose script, .prose a") == []
    assert [visitor.get(f"/pages/{slug}").status for slug in ("draft", "none")] == [404, 404]


def test_a_page_says_which_language_its_text_is_in(world):
    world.load({"pages": {"terms": TERMS}})
    offer(world, "de", "fr")
    world.load({"translations": {"de": {"pages.terms.body": "Ton schrumpft."}}})
    texts = [
        speaker(world, code).get("/pages/terms").html.select_one("main .prose")
        for code in ("de", "fr")
    ]
    assert [(each["lang"], "Ton" in each.text) for each in texts] == [("de", True), ("en", False)]


def test_an_owner_starts_from_a_title_then_unpublishes_and_deletes(world):
    owner, visitor = world.staff(), world.visitor()
    start = owner.get(owner.get("/staff/pages").html.select_one("#to-start-with a")["href"])
    assert (start.value("title"), start.text_of("#body")) == ("Terms", "")
    empty = owner.press(start, SAVE, title="AGB")
    assert (empty.status, empty.value("title"), len(empty.all("#body-problem"))) == (422, "AGB", 1)
    listed = owner.press(empty, SAVE, body="No refunds on glaze.")
    assert listed.all("#pages li") == ["AGB accepted at checkout See it"]
    assert listed.all("#to-start-with a") == ["Add Privacy", "Add Imprint"]
    assert "No refunds on glaze." in visitor.get("/pages/terms").text

    assert owner.fill_in(EDIT, SAVE, published=[]).all("#pages li") == ["AGB not published"]
    assert visitor.get("/pages/terms").status == 404
    assert "AGB is deleted." in owner.fill_in("/staff/pages/terms/delete").text
    assert owner.get(EDIT).status == 404


def test_a_new_page_never_takes_the_place_of_another(world):
    owner = world.staff()
    new = owner.get("/staff/pages/new?start=terms")
    world.load({"pages": {"terms": TERMS}})
    assert len(owner.press(new, SAVE, body="Other").all("#pages li")) == 2
    assert "shrinks" in world.visitor().get("/pages/terms").text


def test_a_stale_tab_saves_and_deletes_nothing(world):
    world.load({"pages": {"terms": TERMS}})
    owner = world.staff()
    edit, delete, listed = map(owner.get, (EDIT, "/staff/pages/terms/delete", "/staff/pages"))
    owner.fill_in(EDIT, SAVE, body="Newer")
    owner.fill_in("/staff/pages", download_consent="everyone")
    answers = [
        owner.press(edit, SAVE, body="Older"),
        owner.press(delete, "main form .primary"),
        owner.press(listed, "main form .primary", download_consent="nobody"),
    ]
    assert all("changed since you opened the page" in each.text for each in answers)
    assert answers[0].text_of("#body") == "Older"
    assert world.visitor().get("/pages/terms").text_of("main .prose") == "Newer"
    assert world.sql("SELECT download_consent FROM shop") == [("everyone",)]


def test_the_preview_saves_nothing(world):
    owner = world.staff()
    action, typed = owner.get("/staff/pages/new").form_for(SAVE)
    typed["title"], typed["body"] = "Kiln", "**Hot**"
    del typed["once"]
    preview = owner.request("POST", action, data=typed, headers={"HX-Request": "true"})
    assert preview.all("#preview strong") == ["Hot"]
    assert owner.get("/staff/pages").all("#pages li") == []


def test_the_limits_of_length_and_number(world):
    owner = world.staff()
    long = owner.fill_in("/staff/pages/new", SAVE, title="Long", body="x" * 100_001)
    assert (long.status, "at most" in long.text_of("#body-problem")) == (422, True)
    world.load({"pages": {f"page-{number}": TERMS for number in range(50)}})
    assert "at most 50 pages" in owner.fill_in("/staff/pages/new", SAVE, title="A", body="B").text
    assert "is saved" in owner.fill_in("/staff/pages/page-1/edit", SAVE, body="B").text


def test_the_limit_on_pages_is_the_shop_s_and_not_each_file_s(world):
    world.load({"pages": {f"p{number}": {"title": "A", "body": "B"} for number in range(50)}})
    world.load({"pages": {"p0": {"title": "A", "body": "Edited"}}})
    with pytest.raises(FieldsInvalid, match="at most 50 pages"):
        world.load({"pages": {"more": {"title": "A", "body": "B"}}})
