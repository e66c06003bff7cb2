import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules.billing import clean_vat_number
from tests.support import members
from tests.support.books import (
    attached,
    document,
    download,
    go_to,
    pdf_of,
    set_product,
    set_rate,
    totals,
)
from tests.support.clients import PACK, seats
from tests.support.pdfs import text_of
from tests.support.stripe_side import REFUND_FAILS
from tests.support.world import MINUTE

BILLING = {
    "company": "Töpferei Łódź GmbH",
    "address": "Am Markt 1\n10115 Berlin",
    "vat_number": "DE136695976",
}


def ask_for_invoice(world, order, **details):
    return world.visitor().fill_in(f"{order['url']}/invoice", **BILLING | details)


@pytest.mark.parametrize(
    "typed", ["DE136695976", " de 136 695 976 ", "DE-136.695.976", "DE\u00a0136695976"]
)
def test_a_vat_number_is_read_as_people_type_it(typed):
    assert clean_vat_number(typed) == "DE136695976"


@given(
    st.sampled_from(["", "DE", "GB", "FR", "IN", "CHE", "EU", "NL", "ES", "__", "ID"]),
    st.text(max_size=15),
)
def test_any_text_is_a_vat_number_or_has_a_message(country, rest):
    try:
        said = clean_vat_number(country + rest)
    except ValueError as error:
        said = str(error)
        assert "VAT number" in said


def test_details_given_in_the_cart_are_on_the_invoice_that_is_emailed(world):
    set_rate(world, seller="Kiln & Quiz Ltd\nGB980780684")
    buyer = world.visitor()
    buyer.add()
    page = buyer.check_out(name="山田 花子", **BILLING | {"vat_number": "de 136695976"})
    world.stripe.pay(page.location)
    world.finish()
    [(name, text)] = attached(world.mail.messages[-1]).items()
    assert name == "TEST-R-000001.pdf"
    for words in (
        "Invoice TEST-R-000001",
        "GB980780684",
        "Töpferei Łódź GmbH",
        "山田 花子",
        "10115 Berlin",
    ):
        assert words in text
    assert "VAT number DE136695976" in text
    assert "Numerical reasoning pack £12.50 20% £2.50 £15.00" in text
    buyer.add("verbal-pack")
    assert buyer.get("/cart").value("company") == ""


@pytest.mark.parametrize(
    ("typed", "problem"), [("136695976", "country's two letters"), ("DE136695977", "a wrong digit")]
)
def test_a_wrong_vat_number_is_shown_in_the_cart_and_nothing_typed_is_lost(world, typed, problem):
    buyer = world.visitor()
    buyer.add()
    page = buyer.check_out(**BILLING | {"vat_number": typed})
    assert problem in page.text_of("#billing[open] #vat_number-problem")
    assert (page.value("company"), page.value("vat_number")) == (BILLING["company"], typed)
    assert world.sql("SELECT 1 FROM orders") == []


def test_details_that_are_mended_after_going_back_reach_the_same_order(world):
    buyer = world.visitor()
    buyer.book()
    first = buyer.check_out(company="Typo Ltd").location
    assert buyer.check_out(company="Right Ltd").location == first
    world.stripe.pay(first)
    world.finish()
    assert "Right Ltd" in attached(world.mail.messages[-1])["TEST-R-000001.pdf"]


def test_details_given_later_issue_corrected_documents_and_change_no_old_one(world):
    order = world.buy(seats(2))
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    before = [pdf_of(world, order, number) for number in ("R-000001", "C-000001")]
    assert "Invoice TEST-R-000002 replaces TEST-R-000001." in ask_for_invoice(world, order).text
    assert "nothing is changed" in ask_for_invoice(world, order).text
    world.finish()
    corrected = attached(world.mail.messages[-1])
    assert list(corrected) == ["TEST-R-000002.pdf", "TEST-C-000002.pdf"]
    assert all(
        BILLING["company"] in text and "corrects and replaces" in text
        for text in corrected.values()
    )
    assert [pdf_of(world, order, number) for number in ("R-000001", "C-000001")] == before
    assert "replaced by TEST-R-000002" in document(world, order, "R-000001").text
    [row] = world.staff().spreadsheet("/staff/orders?format=csv&q=topferei")
    assert (row["Tax"], row["Tax refunded"], row["Receipts"]) == (
        "15.00",
        "7.50",
        "TEST-R-000002 TEST-C-000002",
    )
    assert totals(world) == (9000, 4500, 750, 4500)


def test_an_invoice_can_be_corrected_only_a_few_times_in_a_day(world):
    order = world.buy(PACK)
    answers = [ask_for_invoice(world, order, company=f"Try {number}").status for number in range(6)]
    assert (answers, len(world.sql("SELECT 1 FROM receipts"))) == ([200] * 5 + [429], 6)


def test_nothing_that_happens_later_changes_a_document(world):
    order = world.buy(PACK, card=REFUND_FAILS, name="Ann")
    world.api.refund(order)
    world.finish()
    before = [pdf_of(world, order, number) for number in ("R-000001", "C-000001")]
    set_rate(world, 5, seller="New owners", timezone="Asia/Tokyo")
    set_product(world, "numerical-pack", name="Renamed", price=99)
    world.skip(MINUTE)
    world.finish()
    assert list(attached(world.mail.messages[-1])) == ["TEST-X-000001.pdf"]
    world.staff().fill_in(f"/staff/orders/{order['id']}", email="other@example.com")
    order = world.api.order(order)
    assert [pdf_of(world, order, number) for number in ("R-000001", "C-000001")] == before


def test_a_refunds_email_has_its_credit_note(world):
    world.api.refund(world.buy(PACK))
    world.finish()
    text = attached(world.mail.messages[-1])["TEST-C-000001.pdf"]
    assert "Credited (GBP) £12.50 £2.50 £15.00" in text
    assert "against receipt TEST-R-000001" in text


def test_a_business_is_sent_the_credit_note_for_a_cancelled_class(world):
    world.buy(seats(), billing=BILLING)
    world.api.post("/dates/wheel-march/cancel", {})
    world.finish()
    world.finish()
    assert [name for message in world.mail.messages for name in attached(message)] == [
        "TEST-R-000001.pdf",
        "TEST-C-000001.pdf",
    ]


def test_a_renewal_is_made_out_as_the_last_period_was(world):
    members.load_memberships(world)
    members.Member(world, billing=BILLING)
    members.go_to(world, "02-15")
    assert BILLING["company"] in attached(world.mail.messages[-1])["TEST-R-000002.pdf"]


def test_the_api_names_a_wrong_vat_number(world):
    answer = world.api.try_checkout(PACK, billing={"vat_number": "DE1"})
    assert (answer.status_code, "vat_number" in answer.text) == (422, True)


def test_a_document_needs_its_own_orders_token(world):
    world.buy(PACK)
    other = world.buy(seats(), email="other@example.com")
    assert world.visitor().get(f"{other['url']}/receipts/TEST-R-000001.pdf").status == 404


def test_markup_in_the_details_stays_text(world):
    company = "<b>#panic()</b> =1+1"
    order = world.buy(PACK, billing={"company": company})
    assert company in document(world, order, "R-000001").text
    assert company in text_of(pdf_of(world, order, "R-000001"))


def test_erasing_a_buyer_keeps_only_the_business_on_their_documents(world, owner):
    world.buy(PACK, name="Greta Private", billing=BILLING)
    world.buy(seats(), billing={"address": "7 Home Lane"})
    owner.fill_in("/staff/privacy", "#erasing .primary", erase="buyer@example.com")
    left = world.dump(but=("search_orders",))
    assert [words in left for words in ("Greta", "buyer@example", "Home Lane", "DE136695976")] == [
        False,
        False,
        False,
        True,
    ]


def test_a_corrected_invoice_keeps_its_seller_and_its_day_and_is_filed_apart(world):
    set_rate(world, seller="First Owners Ltd")
    world.api.refund(order := world.buy(PACK))
    world.finish()
    go_to(world, 2030, 4, 10)
    set_rate(world, seller="New Owners Ltd")
    ask_for_invoice(world, order)
    files = download(world.staff(), "2030-04")
    invoice, note = (text_of(files[f"documents/corrections/TEST-{it}-000002.pdf"]) for it in "RC")
    assert ("First Owners" in invoice, "sale was made on 15 January 2030" in invoice) == (
        True,
        True,
    )
    assert "against invoice TEST-R-000002" in note


def test_a_corrected_email_address_is_on_the_receipt_that_is_sent_to_it(world, owner):
    order = world.buy(PACK, email="stranger@example.com")
    owner.fill_in(f"/staff/orders/{order['id']}", email="ann@example.com")
    world.finish()
    [text] = attached(world.mail.messages[-1]).values()
    assert ("ann@example.com" in text, "stranger" in text) == (True, False)


def test_after_erasure_an_invoice_is_still_one_and_its_credit_note_names_the_business(world, owner):
    order = world.buy(PACK, billing=BILLING)
    world.buy(seats(), billing={"address": "7 Home Lane"})
    owner.fill_in("/staff/privacy", "#erasing .primary", erase="buyer@example.com")
    world.api.refund(order)
    world.finish()
    files = download(owner)
    assert "Invoice TEST-R-000002" in text_of(files["documents/TEST-R-000002.pdf"])
    assert BILLING["company"] in text_of(files["documents/TEST-C-000001.pdf"])
