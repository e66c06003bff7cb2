from io import BytesIO

import pytest
from bs4 import BeautifulSoup
from PIL import Image

from rules.colours import palette
from rules.language import PSEUDO
from rules.storefront import TypeStyle
from tests.support.books import attached, set_product
from tests.support.clients import PACK, seats
from tests.support.languages import offer
from tests.support.letters import BRAND, LOGO_INK, set_brand
from tests.support.mailbox import html_of, text_of
from tests.support.world import DAY, HOUR, sample

TASTER = "Wheel throwing taster"
NOTE = "- An **apron**\n- <script>alert(1)</script>\n\nSee [the map](/pages/map)."


def page_of(message):
    return BeautifulSoup(html_of(message), "html.parser")


def logos_in(message):
    return [part for part in message.walk() if part["Content-ID"] == "<logo@shop>"]


def test_a_shop_with_no_brand_has_no_reply_to_logo_or_footer(world):
    world.buy(PACK)
    [message] = world.mail.messages
    assert (message["Reply-To"], page_of(message).select("img, footer")) == (None, [])
    assert [part.get_content_type() for part in message.walk()] == [
        *("multipart/mixed", "multipart/alternative"),
        *("text/plain", "text/html", "application/pdf"),
    ]


def test_an_email_has_the_brand_and_is_answered_to_its_address(world):
    set_brand(world, world.staff(), colour="#ffd400")
    world.buy(PACK)
    [message] = world.mail.messages
    page, colours = page_of(message), palette("#ffd400")
    assert (message["Reply-To"], message["From"].addresses[0].addr_spec) == (
        "studio@kiln.example",
        "hello@shop.example",
    )
    assert f"background:#ffd400;color:{colours.on_button}" in page.select_one(".button")["style"]
    for detail in (BRAND["email"], BRAND["phone"], *BRAND["postal_address"].splitlines()):
        assert detail in page.footer.text
        assert detail in text_of(message)
    assert page.header.img["src"] == "cid:logo@shop"
    assert [each.get_filename() for each in message.iter_attachments()] == ["TEST-R-000001.pdf"]
    [logo] = logos_in(message)
    image = Image.open(BytesIO(logo.get_content())).convert("RGBA")
    middle = image.width // 2
    # It brings its own white ground, for dark mode.
    assert image.getpixel((middle, 2)) == (255, 255, 255, 255)
    assert image.getpixel((middle, image.height // 2)) == (*LOGO_INK, 255)
    assert int(page.header.img["width"]) <= 320 - 2 * 16


def test_each_type_style_has_headings_of_its_own(world):
    for style in TypeStyle:
        world.load({"shop": sample()["shop"] | {"type_style": style.value}})
        world.buy(PACK)
    assert len({page_of(each).h1["style"] for each in world.mail.messages}) == len(TypeStyle)


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("?")])
def test_a_lost_logo_stops_neither_an_email_nor_its_pdf(world, damage):
    set_brand(world, world.staff())
    for file in (world.rig.settings.data_dir / "files").glob("*.png"):
        damage(file)
    world.buy(PACK)
    [message] = world.mail.messages
    assert (logos_in(message), page_of(message).header.img) == ([], None)
    assert "Numerical reasoning pack" in attached(message)["TEST-R-000001.pdf"]


@pytest.mark.parametrize(
    ("items", "named"),
    [
        ([seats(2), seats(1, "wheel-april")], TASTER),
        ([seats(), PACK, {"product": "verbal-pack"}], f"{TASTER} and 2 more"),
    ],
)
def test_a_confirmations_subject_names_what_was_bought(world, items, named):
    order = world.buy(*items)
    assert world.mail.subjects == [f"Your order is confirmed: {named} (order {order['id']})"]


@pytest.mark.parametrize(
    ("name", "named"), [("Clay " * 19, "Clay " * 9 + "Clay…"), ("陶" * 90, "陶" * 49 + "…")]
)
def test_a_long_name_is_cut_short_in_a_subject(world, name, named):
    set_product(world, "numerical-pack", name=name.strip())
    order = world.buy(PACK)
    assert world.mail.subjects == [f"Your order is confirmed: {named} (order {order['id']})"]


def test_a_refunds_subject_names_only_what_it_ends(world):
    order = world.buy(PACK, seats())
    world.api.refund(order, passes=order["passes"])
    world.finish()
    assert world.mail.subjects[1:] == [f"A refund of £45: {TASTER} (order {order['id']})"]


def test_what_to_bring_is_said_once_in_the_confirmation_and_in_the_reminder(world):
    set_product(world, "wheel-taster", what_to_bring=NOTE)
    world.buy(seats(2), seats(1, "wheel-april"), seats(1, "interview-march"), PACK)
    world.wait(52 * DAY + 6 * HOUR)
    confirmation, reminder = world.mail.messages
    assert reminder["Subject"].startswith(f"Reminder: {TASTER}")
    for message in (confirmation, reminder):
        [note] = page_of(message).select(".note")
        assert (note.h2.text, note.strong.text) == (f"What to bring to {TASTER}", "apron")
        assert (note.a["href"], note.script) == ("http://localhost/pages/map", None)
        assert text_of(message).splitlines().count("• An apron") == 1
        assert "See the map (http://localhost/pages/map)." in text_of(message)


def test_the_owners_translations_are_in_the_subject_the_pass_and_the_note(world):
    offer(world)
    set_product(world, "wheel-taster", what_to_bring="An apron")
    texts = {"products": {"wheel-taster": {"name": "Drehkurs", "what_to_bring": "Eine Schürze"}}}
    world.load({"translations": {PSEUDO: texts}})
    world.buy(seats(), language=PSEUDO)
    [message] = world.mail.messages
    assert "Drehkurs" in message["Subject"]
    for body in (text_of(message), html_of(message)):
        assert ("Eine Schürze" in body, "apron" in body, TASTER in body) == (True, False, False)
