"""Payment methods, and the test cards."""

from dataclasses import dataclass

from babel import Locale

_CARD_DIGITS, _OTHER_DIGITS = 12, 8
_MORE_DIGITS = {"idr": 12, "cop": 10, "inr": 9}


@dataclass(frozen=True)
class Method:
    label: str
    currency: str | None = None
    can_be_authorised: bool = False
    delayed: bool = False
    voucher_days: int = 0  # how long the buyer has to pay it, at a till or a bank
    refundable: bool = True
    least: int = 0
    most: int | None = None


METHODS = {
    "card": Method("Card", can_be_authorised=True),
    "link": Method("Link", can_be_authorised=True),
    "upi": Method("UPI", "inr", least=100, most=10_000_000),
    "pix": Method("Pix", "brl"),
    "blik": Method("BLIK", "pln"),
    "ideal": Method("iDEAL", "eur"),
    "sepa_debit": Method("SEPA Direct Debit", "eur", delayed=True),
    "multibanco": Method("Multibanco", "eur", voucher_days=7),
    "oxxo": Method("OXXO", "mxn", voucher_days=3, refundable=False),
    "boleto": Method("Boleto", "brl", voucher_days=3, refundable=False),
}


def largest_total(name: str, currency: str) -> int:
    digits = _CARD_DIGITS if name == "card" else _MORE_DIGITS.get(currency, _OTHER_DIGITS)
    return METHODS[name].most or int("9" * digits)


@dataclass(frozen=True)
class Card:
    label: str
    country: str | None
    decline_code: str | None = None
    refund_fails: bool = False
    disputed: bool = False
    # How its bank answers a charge that its holder is not there for.
    unattended_decline: str | None = None


LISTED_CARDS = {
    "4000003560000008": Card("India", "IN"),
    "4000008260000000": Card("United Kingdom", "GB"),
    "4242424242424242": Card("United States", "US"),
    "4000000760000002": Card("Brazil", "BR"),
    "4000002760000016": Card("Germany", "DE"),
    "4000003920000003": Card("Japan", "JP"),
    "4000000000000002": Card("Declined", "US", "generic_decline"),
    "4000000000009995": Card("Insufficient funds", "US", "insufficient_funds"),
    "4000000000005126": Card("Refund fails", "US", refund_fails=True),
    "4000000000000259": Card("Disputed", "US", disputed=True),
    "4000000000000341": Card("Saved, then declined", "US", unattended_decline="generic_decline"),
    "4000002760003184": Card(
        "Asks for 3-D Secure", "DE", unattended_decline="authentication_required"
    ),
    # Stripe has no test numbers for these two, though real cards behave so.
    "4000003560009991": Card("India, declined", "IN", "transaction_not_allowed"),
    "4000009990000004": Card("Country unknown", None),
}


def number_for(country: str) -> str:
    """Of the sandbox's own card from that country. Stripe has none such."""
    return f"499900{ord(country[0])}{ord(country[1])}000000"


COUNTRY_CARDS = {
    number_for(code): Card(name, code)
    for code, name in sorted(Locale("en").territories.items(), key=lambda each: each[1])
    if code.isalpha() and code not in ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")
}
CARDS = LISTED_CARDS | COUNTRY_CARDS

# The test methods that the API takes in place of a card's number.
CARD_TOKENS = {
    "pm_card_in": "4000003560000008",
    "pm_card_gb": "4000008260000000",
    "pm_card_us": "4242424242424242",
}
