import re

import pypdfium2
import pytest

from rules.language import PSEUDO, gettext, speaking
from rules.tax import rate_label
from tests.support.books import attached, document, download, pdf_of, set_product, set_rate
from tests.support.clients import PACK, seats
from tests.support.languages import escaped, offer, speaker, text_in
from tests.support.letters import BILLING, BRAND, LOGO_INK, set_brand
from tests.support.pdfs import text_of
from tests.support.stripe_side import REFUND_FAILS
from tests.support.world import HOUR

TYPED = "Kiln Quiz Wheel throwing taster Numerical reasoning pack Asha", *BILLING.values()


def documents(world):
    return world.sql("SELECT number, language FROM receipts ORDER BY id")


def words_of(page):
    return page.all("main h1, .parties, main .card")


@pytest.mark.parametrize("is_taxed", [True, False])
def test_no_word_of_any_kind_of_document_escapes_translation(world, is_taxed):
    if is_taxed:
        set_rate(world)
        set_product(world, "numerical-pack", tax_rate="5.5")
    offer(world)
    code = world.api.issue_code(percent=10)
    order = world.buy(seats(2), PACK, code=code, name="Asha", language=PSEUDO)
    world.stripe.refund_in_dashboard(order["page"], amount=500)
    world.finish()
    speaker(world, "en").fill_in(f"{order['url']}/invoice", **BILLING)
    failing = world.buy(PACK, card=REFUND_FAILS, language=PSEUDO)
    world.api.refund(failing)
    for _ in range(2):
        world.finish()
        world.skip(HOUR)
    issued = {
        "R-000001 C-000001 R-000002 C-000002": order,
        "R-000003 C-000003 X-000001": failing,
    }
    assert [language for _, language in documents(world)] == [PSEUDO] * 7
    for numbers, of in issued.items():
        for number in numbers.split():
            assert escaped(text_in(document(world, of, number).html), *TYPED) == []
            # A line can break inside an address or a number.
            printed = re.sub(r"(?<=[-@.])\n", "", text_of(pdf_of(world, of, number)))
            assert escaped(printed, *TYPED) == []
    form = world.visitor().get(f"{order['url']}/invoice")
    assert escaped(text_in(form.html), *TYPED) == []


def test_a_german_order_that_staff_refund_gets_a_german_credit_note(world):
    set_rate(world, "5.5")
    offer(world)
    order = world.buy(PACK, language="de")
    owner = world.staff()
    page = f"/staff/orders/{order['id']}"
    line = owner.get(page).value("line")
    owner.fill_in(f"{page}/refund?line={line}", "main form[action$='/refund'] button")
    world.finish()
    assert documents(world) == [("TEST-R-000001", "de"), ("TEST-C-000001", "de")]
    [text] = attached(world.mail.messages[-1]).values()
    with speaking("de"):
        assert f"{gettext('Credit note')} TEST-C-000001" in text
    for words in ("15. Jan. 2030", "14,22 £ 5,5 % 0,78 £ 15,00 £"):
        assert words in " ".join(text.split())
    pdf = pdf_of(world, order, "C-000001")
    assert re.search(rb"/Lang ?\(de\)", pdf)
    assert download(owner)["documents/TEST-C-000001.pdf"] == pdf


def test_the_dashboard_calls_each_document_by_its_english_name(world):
    offer(world)
    order = world.buy(PACK, language=PSEUDO)
    world.visitor().fill_in(f"{order['url']}/invoice", address="Am Markt 1")
    world.api.refund(order)
    world.finish()
    page = world.staff().get(f"/staff/orders/{order['id']}").text
    for title in ("Receipt TEST-R-000001", "Invoice TEST-R-000002", "Credit note TEST-C-000001"):
        assert title in page


@pytest.mark.parametrize(("issued_in", "read_in"), [(PSEUDO, "en"), ("en", PSEUDO)])
def test_a_document_keeps_its_language_whoever_reads_it(world, issued_in, read_in):
    offer(world)
    order = world.buy(PACK, language=issued_in)
    url = f"{order['url']}/receipts/TEST-R-000001"
    words, pdf = words_of(world.visitor().get(url)), pdf_of(world, order, "R-000001")
    offer(world, read_in, language=read_in)
    reader = speaker(world, read_in)
    page = reader.get(url)
    assert (page.html.html["lang"], page.html.h1["lang"]) == (read_in, issued_in)
    assert (words_of(page), reader.get(f"{url}.pdf").response.data) == (words, pdf)
    reader.fill_in(f"{order['url']}/invoice", **BILLING)
    assert [language for _, language in documents(world)] == [issued_in] * 2


def test_the_brand_is_the_paper_and_changes_nothing_that_a_document_says(world):
    order = world.buy(PACK)
    words = words_of(document(world, order, "R-000001"))
    lines = text_of(pdf_of(world, order, "R-000001")).splitlines()
    set_brand(world, world.staff())
    page, pdf = document(world, order, "R-000001"), pdf_of(world, order, "R-000001")
    contact = f"The Old Dairy, 4 Mill Lane · {BRAND['phone']} · {BRAND['email']}"
    assert (words_of(page), contact in page.text_of("main")) == (words, True)
    assert sorted(text_of(pdf).splitlines()) == sorted([*lines, contact])
    with pypdfium2.PdfDocument(pdf) as opened:
        image = opened[0].render().to_pil().convert("RGB")
    colours = {colour for count, colour in image.getcolors(1 << 24) if count > 1000}
    assert colours >= {(0x1F, 0x5F, 0x8B), LOGO_INK}


@pytest.mark.parametrize(
    ("language", "labels"),
    [("en", ["0%", "20%", "8.875%"]), ("de", ["0\xa0%", "20\xa0%", "8,875\xa0%"])],
)
def test_a_rate_is_written_as_its_language_writes_it(language, labels):
    with speaking(language):
        assert [rate_label(rate) for rate in ("0", "20", "8.875")] == labels
