from dataclasses import replace

import pytest

from rules.stripe_facts import Intent
from rules.verdict import Reason, objection

INDIAN_CARD = Intent("pi_1", "requires_capture", 63000, "INR", "card", "IN")


@pytest.mark.parametrize(
    ("paid", "page_for", "reason"),
    [
        ({}, "card", None),
        ({}, "upi", None),
        ({"method": "upi", "card_country": None}, "upi", None),
        ({"amount": 62999}, "card", Reason.AMOUNT_MISMATCH),
        ({"currency": "GBP"}, "card", Reason.AMOUNT_MISMATCH),
        ({"refunded": 1}, "card", Reason.PAYMENT_FAILED),
        ({"disputed": True}, "card", None),  # it may be a mere inquiry: its own row decides
        ({"card_country": "US"}, "card", Reason.CARD_COUNTRY),
        ({"card_country": None}, "card", Reason.CARD_COUNTRY),
        ({"method": "upi"}, "card", Reason.CARD_COUNTRY),
        ({"method": "pix"}, "pix", Reason.CARD_COUNTRY),
        ({"method": "link"}, "link", Reason.CARD_COUNTRY),
    ],
)
def test_a_regional_payment_is_kept_only_if_it_is_whole_and_proves_the_country(
    paid, page_for, reason
):
    intent = replace(INDIAN_CARD, **paid)
    terms = {"total": 63000, "currency": "INR", "method": page_for}
    assert objection(intent, card_countries=["IN"], **terms) is reason
    at_standard_prices = objection(intent, card_countries=[], **terms)
    assert at_standard_prices is (None if reason is Reason.CARD_COUNTRY else reason)
