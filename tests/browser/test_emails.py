"""Emails as a mail program shows them."""

import base64
import os
from datetime import UTC, datetime
from itertools import product

import pytest
from axe_playwright_python.sync_playwright import Axe

from models.jobs import STAFF_MAIL
from tests.support.books import set_product
from tests.support.clients import PACK, seats
from tests.support.languages import offer
from tests.support.letters import kind_of, set_brand
from tests.support.mailbox import html_of
from tests.support.staff_mail import choose, mail_to, watch
from tests.support.world import DAY

NOTE = """Clay washes out, but **wear old clothes**.

# If you have them

- An apron
- A towel

The door is [behind the bakery](https://maps.example/the-old-dairy).
"""


def with_its_pictures(message):
    html = html_of(message)
    for part in (part for part in message.walk() if part["Content-ID"]):
        embedded = f"data:image/png;base64,{base64.b64encode(part.get_content()).decode()}"
        html = html.replace(f"cid:{part['Content-ID'].strip('<>')}", embedded)
    return html


@pytest.mark.parametrize(("language", "colour"), [("de", "#1f5f8b"), ("hi", "#ffd400")])
def test_a_confirmation_can_be_read_on_any_screen(world, browser, language, colour):
    offer(world)
    set_brand(world, world.staff(), colour=colour)
    set_product(world, "wheel-taster", what_to_bring=NOTE)
    world.load({"pages": {"terms": {"title": "Terms", "body": "Be kind.", "must_accept": True}}})
    code = world.api.issue_code(percent=10)
    world.buy(seats(names=["Asha"]), PACK, code=code, language=language, accepted_pages=["terms"])
    with browser.new_context() as context:
        page = context.new_page()
        page.set_content(with_its_pictures(world.mail.messages[0]))
        assert page.evaluate("[...document.images].map(it => it.naturalWidth > 0)") == [True] * 2
        check_on_any_screen(page, language)


def test_staffs_emails_can_be_read_on_any_screen(world, browser):
    world.set_clock(datetime(2030, 3, 8, 12, tzinfo=UTC))
    owner = world.staff()
    set_brand(world, owner)
    choose(owner, sales=True, summary=True)
    party = world.buy(seats(2), PACK, name="Asha", email=f"{'long' * 12}@example.com")
    world.api.refund(party, passes=party["passes"][:1])
    for country in ("US", "US", "JP"):
        world.stripe.dispute(world.buy(PACK, country=country)["page"])
    world.finish()
    watch(world, DAY)
    emails = {kind_of(world, each): each for each in reversed(mail_to(world))}
    assert set(emails) == set(STAFF_MAIL)
    with browser.new_context() as context:
        for kind, message in emails.items():
            page = context.new_page()
            page.set_content(with_its_pictures(message))
            check_on_any_screen(page, kind)


def check_on_any_screen(page, name):
    for width, scheme in product((320, 1280), ("light", "dark")):
        page.set_viewport_size({"width": width, "height": 740})
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SCREENSHOTS"):
            path = f"{folder}/email-{name}-{width}-{scheme}.png"
            page.screenshot(path=path, full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        found = Axe().run(page).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
