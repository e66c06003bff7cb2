"""Files of customers as people keep them. What has two meanings is asked about."""

from dataclasses import replace
from datetime import date, datetime
from io import BytesIO

import openpyxl
import pytest

from commands.questions import answers_from, ask
from rules.catalogue_change import plan
from rules.importing.customer_layout import customer_layout
from rules.importing.customers import entries_of
from rules.importing.review import review
from rules.importing.tables import find_table
from rules.sheets import read_sheets
from tests.support.importing import CUSTOMER_COLUMNS, customers_file
from tests.support.price_list import price_list
from tests.support.studio import studio
from tests.support.world import START, sample

STUDIO = plan(studio(), plan(sample(), None).catalogue).catalogue
TWO_PACKS = plan(price_list(), STUDIO).catalogue
APRIL = date(2031, 4, 3)


def read(*rows, shop=STUDIO, content=None, **options):
    """What comes in, and what is asked."""
    table = find_table(read_sheets(content or customers_file(*rows)), customer_layout(shop))
    seen = review(table, answers_from(table, **options))
    entries = entries_of(seen, shop, START.date())
    held = [it for entry in entries if entry.row.comes_in for it in entry.holdings]
    return [(it.key, it.number, it.last_day) for it in held], "\n".join(ask(seen))


@pytest.mark.parametrize(
    "text",
    [
        *("2031-04-03", "2031/4/3", "20310403", "2031-04-03 00:00:00", "2031-04-03T23:59:59Z"),
        *("3 April 2031", "3rd of April, 2031", "03-Apr-31", "Thu, Apr 3, 2031 6:00 PM", "47941"),
    ],
)
def test_a_day_with_one_meaning_is_read(text):
    assert read(f'a@x.org,,,2,"{text}",') == ([("three-pack", 2, APRIL)], "")


def test_day_and_month_are_asked_about_once_unless_the_column_settles_them():
    def days(*texts, **options):
        held, asked = read(*(f"p{n}@x.org,,,2,{it}," for n, it in enumerate(texts)), **options)
        return [day for *_, day in held], asked

    held, asked = days("03/04/2031", "5/6/31", "07/07/2031")
    assert (held, asked.count("Rows 2-3: a date such as")) == ([date(2031, 7, 7)], 1)
    assert "--value 'dates:like 03/04=day-first'" in asked
    assert days("03/04/2031", value=["dates:like 03/04=day-first"]) == ([APRIL], "")
    assert days("03.04.2031", "30.04.2031")[0][0] == APRIL
    assert days("4/3/31", "4/30/31")[0][0] == APRIL
    assert "Row 2: a date such as" in days("03/04/2031", "30/04/2031", "04/30/2031")[1]


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        *((each, 1250) for each in ("12.5", "£12.50", "12,50", "12.50 GBP", "12.499999999999998")),
        *((each, 125_000) for each in ("1,250.00", "1.250,00", "1 250")),
        *((each, 0) for each in ("0", "-0.00", "£ -", "n/a")),
    ],
)
def test_an_amount_is_read_as_it_was_meant(text, amount):
    assert read(f'a@x.org,,,,,"{text}"') == ([("", amount, None)] * bool(amount), "")


@pytest.mark.parametrize(
    ("row", "question"),
    [
        ("a@x.org,,,,,€12", "Give an amount in GBP"),
        ("a@x.org,,,,,1.250", "Do you mean 1250 or 1.25?"),
        ("a@x.org,,,,,-£5", "gift balance is below zero"),
        ("a@x.org,,,,,(5.00)", "gift balance is below zero"),
        (f"a@x.org,,,,,{'9' * 20}", "more than a gift card can hold"),
        ("a@x.org,,,,,12,50", "more cells than the header"),
        ("a@x.org,,,-2,,", "credits are below zero"),
        ("a@x.org,,,2.5,,", "no whole number"),
        ("a@x.org,,,unlimited,,", "no whole number"),
        ("a@x.org,,,2,31/02/2031,", "is no day"),
        ("a@x.org,,,2,9999-12-31,", "is no day"),
        ("a@x.org,,,2,never,", "Credits always expire"),
        (",Ann,,2,,", "it has no email address"),
        (",,,,,20", "it has no email address"),
        ("ann@,,,2,,", "no email address"),
        ("a@x.org,,three-pack,,,", "does not say how many credits of Three drop-ins are left"),
        ("a@x.org,,drop-in,,,", "seats come in with the import of bookings"),
        ("a@x.org,,beginners,,,", "is a course, and seats come in with"),
        ("a@x.org,,verbal-pack,,2029-01-31,", "only credits expire here"),
    ],
)
def test_a_row_that_is_not_sure_is_asked_about_with_its_cause(row, question):
    held, asked = read(row)
    assert (held, question in asked) == ([], True), asked


def test_a_product_is_asked_about_once_for_all_its_rows():
    rows = "a@x.org,,Old card,2,,", "b@x.org,,old card,3,,5"
    held, asked = read(*rows)
    assert (held, asked.count("\n")) == ([], 1)
    assert asked.startswith("Rows 2-3: the shop has no product called “Old card”")
    assert [it[:2] for it in read(*rows, value=["product:Old card=drop-in"])[0]] == [
        ("drop-in", 2),
        ("drop-in", 3),
        ("", 500),
    ]
    assert read(*rows, value=["product:Old card=no"]) == ([], "")
    assert "Rows 2-3: the shop has no product" in read(*rows, take_anyway=["2"])[1]
    ticked = read(*rows, value=["product:Old card=no"], take_anyway=["2"])
    assert ticked == ([("three-pack", 2, None)], "")
    twin = replace(STUDIO.products["verbal-pack"], name="Three Drop-Ins")
    shop = replace(STUDIO, products={**STUDIO.products, twin.slug: twin})
    assert "several products called" in read("a@x.org,,Three drop-ins,2,,", shop=shop)[1]


def test_a_name_is_matched_loosely_but_never_to_another_product():
    names = {"Kit_1": "Ann’s kit 1.0", "other": "Kit 1"}
    entries = {slug: {"kind": "digital", "name": name, "price": 5} for slug, name in names.items()}
    shop, held = plan({"products": entries}, STUDIO).catalogue, ([("Kit_1", 1, None)], "")
    for text in ("Kit_1", "ANN'S KIT - 1.0"):
        assert read(f"a@x.org,,{text},,,", shop=shop) == held
    row = "a@x.org,,Ann’s kit 10,,,"
    assert "no product called" in read(row, shop=shop)[1]
    assert read(row, shop=shop, value=["product:Ann’s kit 10=Kit_1"]) == held


def test_a_kind_of_product_that_it_does_not_know_is_never_imported():
    class Kind(str):
        has_dates = False

    club = replace(STUDIO.products["verbal-pack"], slug="club", name="Club", kind=Kind("season"))
    shop, row = replace(STUDIO, products={**STUDIO.products, "club": club}), "a@x.org,,club,,,5"
    assert "Club is a season, and that cannot be imported" in read(row, shop=shop)[1]
    assert read(row, shop=shop, value=["product:club=none"]) == ([("", 500, None)], "")


def test_credits_with_no_pack_go_to_the_only_one_or_are_asked_about():
    rows = "a@x.org,,verbal-pack,2,,", "b@x.org,,,0,,", "c@x.org,,,4,,"
    expected = [("three-pack", 2, None), ("verbal-pack", 1, None), ("three-pack", 4, None)]
    assert read(*rows) == (expected, "")
    assert "Rows 2,4: we cannot tell which pack" in read(*rows, shop=TWO_PACKS)[1]
    assert read(*rows, shop=TWO_PACKS, value=["pack:not named=three-pack"]) == (expected, "")
    assert read("a@x.org,,three-pack,0,,") == ([], "")
    assert read("a@x.org,,three-pack,,,", take=["2"]) == ([("three-pack", 3, None)], "")


@pytest.mark.parametrize(
    ("cells", "each"),
    [("three-pack,2,,", 2), (",,,5", 2), ("glaze-app,,,", 2), ("verbal-pack,,,", 1)],
)
def test_what_is_repeated_for_one_person_counts_twice_only_if_staff_say_so(cells, each):
    def run(*answers):
        rows = [f"a@x.org,,{cells}"] * 2
        held, asked = read(*rows, shop=TWO_PACKS, value=answers)
        return len(held), "whether they have it twice" in asked

    assert run() == (1, each == 2)
    assert [run(f"repeats:for one person={it}") for it in ("once", "each")] == [
        (1, False),
        (each, False),
    ]


@pytest.mark.parametrize("last", ["Total,,,5,,12", ",TOTAL:,,5,,12", ",,,5,,12", CUSTOMER_COLUMNS])
def test_titles_and_totals_are_nobody(last):
    rows = customers_file("a@x.org,Ann & Al (VIP),,2,,5", "b@x.org,Total,,3,,7", last)
    held, asked = read(content=b"Clients, January\n\n" + rows)
    assert ([number for _, number, _ in held], asked) == ([2, 500, 3, 700], "")


@pytest.mark.parametrize(
    ("content", "question"),
    [
        ("Email,Gift balance (€)\na@x.org,5", "is in €, and the shop is in GBP"),
        ("Email,Gift balance,Currency\na@x.org,5,USD", "is in USD"),
        ("Email,Balance\na@x.org,50\nb@x.org,50", "Column 2 (Balance)"),
        ("Email,Gift balance (£),Currency,Newsletter\na@x.org,5,gbp,yes", ""),
    ],
)
def test_money_is_never_taken_for_another_currency_or_passed_over(content, question):
    held, asked = read(content=content.encode())
    assert (bool(held), bool(asked), question in asked) == (not question, bool(question), True)


def test_a_workbook_has_real_dates_and_numbers():
    book, file = openpyxl.Workbook(), BytesIO()
    book.active.append(CUSTOMER_COLUMNS.split(","))
    book.active.append(["a@x.org", "A", None, 2.0, datetime.fromisoformat("2031-04-03"), 0.1 + 0.2])
    book.save(file)
    assert read(content=file.getvalue()) == ([("three-pack", 2, APRIL), ("", 30, None)], "")
