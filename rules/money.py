"""Money is an integer of minor units, counted as Stripe counts them, beside a currency."""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import floor

from babel.numbers import format_currency

from rules.language import ENGLISH, language, locale_of

NO_DECIMALS = frozenset("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF".split())

# UGX and the three-decimal currencies are left out: Stripe's rules for them are unclear.
CURRENCIES = NO_DECIMALS | frozenset(
    """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BMD BND BOB BRL BSD BWP BYN BZD CAD CDF CHF
    CNY COP CRC CVE CZK DKK DOP DZD EGP ETB EUR FJD FKP GBP GEL GIP GMD GTQ GYD HKD HNL HTG HUF IDR
    ILS INR ISK JMD KES KGS KHR KYD KZT LAK LBP LKR LRD LSL MAD MDL MKD MMK MNT MOP MUR MVR MWK MXN
    MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SEK SGD SHP
    SLE SOS SRD SZL THB TJS TOP TRY TTD TWD TZS UAH USD UYU UZS WST XCD XCG YER ZAR ZMW
    """.split()
)

# Stripe's limit on one payment by card is twelve digits.
LARGEST_AMOUNT = 999_999_999_999

# The least that Stripe takes, by the currency that an account settles in.
LEAST_PAYMENTS = {
    **dict.fromkeys("AUD BRL CAD CHF EUR INR JPY NZD SGD USD".split(), 50),
    **dict.fromkeys("AED MYR PLN RON".split(), 200),
    **{"CZK": 1500, "DKK": 250, "GBP": 30, "HKD": 400, "HUF": 17500},
    **{"MXN": 1000, "NOK": 300, "SEK": 300, "THB": 1000},
}


def minor_per_major(currency: str) -> int:
    return 1 if currency in NO_DECIMALS else 100


def smallest_amount(currency: str) -> int:
    """Stripe wants ISK multiplied by 100, and refuses fractions of a króna."""
    return 100 if currency == "ISK" else 1


def unit_of(currency: str, *amounts: int) -> int:
    """The currency's smallest amount, or 1 if Stripe gave an amount that is no multiple of that."""
    unit = smallest_amount(currency)
    return 1 if any(amount % unit for amount in amounts) else unit


def to_major(amount: int, currency: str) -> Decimal:
    return Decimal(amount) / minor_per_major(currency)


def to_minor(major: Decimal, currency: str) -> int:
    amount = major * minor_per_major(currency)
    if amount % smallest_amount(currency):
        raise ValueError(f"{major} has more decimal places than {currency} allows")
    return int(amount)


def round_half_up(value: Fraction, unit: int) -> int:
    return floor(value / unit + Fraction(1, 2)) * unit


def spread(total: int, weights: Sequence[int], unit: int = 1) -> list[int]:
    """Split `total` in proportion to `weights` by largest remainder. Ties go to the earliest."""
    whole = sum(weights) or 1
    exact = [divmod(total // unit * weight, whole) for weight in weights]
    left_over = total // unit - sum(share for share, _ in exact)
    rounded_up = sorted(range(len(exact)), key=lambda index: -exact[index][1])[:left_over]
    return [(share + (index in rounded_up)) * unit for index, (share, _) in enumerate(exact)]


def show(amount: int, currency: str) -> str:
    """£15, £41.67, ₹1,00,000."""
    return _formatted(amount, currency, bool(amount % minor_per_major(currency)), language())


def in_full(amount: int, currency: str) -> str:
    """£15.00, for a column of figures."""
    has_decimals = minor_per_major(currency) > smallest_amount(currency)
    is_odd = bool(amount % minor_per_major(currency))
    return _formatted(amount, currency, has_decimals or is_odd, language())


@lru_cache(maxsize=8192)
def _formatted(amount: int, currency: str, with_decimals: bool, code: str) -> str:
    locale = locale_of(code)
    pattern = locale.currency_formats["standard"].pattern
    if code == ENGLISH and currency == "INR":
        pattern = "¤#,##,##0.00"
    pattern = pattern if with_decimals else pattern.replace(".00", "")
    text = format_currency(
        to_major(amount, currency), currency, pattern, locale, currency_digits=False
    )
    return re.sub(rf"{currency}(?=\d)", f"{currency}\N{NO-BREAK SPACE}", text)
