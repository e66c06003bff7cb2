from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

from rules.numbers import read_amount, read_rate, read_whole


@pytest.mark.parametrize(
    ("typed", "currency", "amount"),
    [
        ("18,50", "EUR", "18.50"),
        ("18,5 €", "EUR", "18.5"),
        ("£19", "GBP", "19"),
        (" £ 19.00 ", "GBP", "19"),
        ("19 gbp", "GBP", "19"),
        ("$19", "CAD", "19"),
        ("19,-", "EUR", "19"),
        (".5", "GBP", "0.5"),
        ("0,350", "GBP", "0.35"),
        ("1,500.50", "GBP", "1500.5"),
        ("1.500,50", "EUR", "1500.5"),
        ("1\u202f500,50", "EUR", "1500.5"),
        ("CHF 1’500.50", "CHF", "1500.5"),
        ("1,500,000", "GBP", "1500000"),
        ("Rs. 1,00,000", "INR", "100000"),
        ("¥1,500", "JPY", "1500"),
        ("１５００円", "JPY", "1500"),
        ("१९", "INR", "19"),
        ("−£2", "GBP", "-2"),
    ],
)
def test_an_amount_with_one_meaning_is_read(typed, currency, amount):
    assert read_amount(typed, currency) == Decimal(amount)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("1,500", "Do you mean 1500 or 1.5?"),
        ("£12.000", "Do you mean 12000 or 12?"),
        ("$19", "Give an amount in GBP."),
        ("19k", "Give an amount in GBP."),
        *((junk, "Give a number") for junk in ("free", "1e5", "NaN", "1,2,3", "18 50", "--1", ".")),
        ("9" * 400, "Give a number"),
    ],
)
def test_any_other_is_asked_about(typed, message):
    with pytest.raises(ValueError, match=message.replace("?", r"\?")):
        read_amount(typed, "GBP")


@given(st.integers(0, 10**10), st.sampled_from(["en", "de", "fr", "de_CH", "en_IN", "pt_BR", "sv"]))
def test_an_amount_as_any_of_these_countries_prints_it_is_read_back(cents, locale):
    amount = Decimal(cents) / 100
    assert read_amount(format_currency(amount, "EUR", locale=locale), "EUR") == amount


def test_a_count_has_no_decimals_so_its_thousands_have_one_meaning():
    assert [read_whole(typed, "%") for typed in ("1,000", "1.500", "12.0", "15 %")] == [
        1000,
        1500,
        12,
        15,
    ]
    with pytest.raises(ValueError, match="whole number"):
        read_whole("2.5")


def test_a_rate_is_read_as_it_is_shown():
    assert [read_rate(typed) for typed in ("1.175", "0,35")] == [Decimal("1.175"), Decimal("0.35")]
    with pytest.raises(ValueError, match=r"1175 or 1\.175"):
        read_rate("1,175")
    with pytest.raises(ValueError, match="20000 or 20"):
        read_rate("20.000")
