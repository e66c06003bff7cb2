"""The numbers in a file of customers. Most come up again and again, so each is read once."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from rules.importing.layout import MOST_IN_A_ROW, whole_number
from rules.money import LARGEST_AMOUNT, to_minor
from rules.numbers import read_amount

_NEGATIVE = re.compile(r"\D{,4}[-−(]\D{,4}(?=[\d., ]*[1-9])[\d., ]+\D{,5}")
_ACCOUNTANTS_ZERO = re.compile(r"[£$€¥₹]? ?[-–] ?[£$€]?")
# What a formula leaves, such as 12.299999999999999, and a spreadsheet shows as 12.30.
_INEXACT = re.compile(r"\d{1,12}\.\d\d(0{8}|9{8})\d*")


class Read(NamedTuple):
    number: int = 0
    fault: str = ""


@lru_cache(maxsize=4096)
def credits_in(text: str) -> Read:
    if _NEGATIVE.fullmatch(text[:50]):
        return Read(fault="its credits are below zero, and the shop keeps no debts")
    number = whole_number(re.sub(r"(?i) ?(credits?|class(es)?)$", "", text) if text else "0")
    if number is None:
        return Read(fault=f"its credits, “{text[:40]}”, are no whole number up to {MOST_IN_A_ROW}")
    return Read(int(number))


@lru_cache(maxsize=65_536)
def gift_in(text: str, currency: str) -> Read:
    """In minor units."""
    if not text or _ACCOUNTANTS_ZERO.fullmatch(text):
        return Read()
    if _NEGATIVE.fullmatch(text[:50]):
        return Read(fault="its gift balance is below zero, and the shop keeps no debts")
    try:
        is_inexact = _INEXACT.fullmatch(text)
        major = round(Decimal(text), 2) if is_inexact else read_amount(text[:100], currency)
        amount = to_minor(major, currency)
    except ValueError as error:
        why = str(error).rstrip(".")
        return Read(fault=f"its gift balance, “{text[:40]}”, cannot be read. {why}")
    if not 0 <= amount <= LARGEST_AMOUNT:
        return Read(fault=f"its gift balance, “{text[:40]}”, is more than a gift card can hold")
    return Read(amount)
