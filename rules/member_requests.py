"""The requests to Stripe that only a membership needs."""

from typing import Any

from rules.checkout_request import (
    SHOP_KEY,
    TAX_CODE_KEY,
    TAX_COUNTRY_KEY,
    TAX_KEY,
    TAX_RATE_KEY,
    Terms,
    cards_only,
    for_customer,
    metadata_of,
)
from rules.methods import CARD
from rules.stripe_facts import Calculation


def charge_body(
    attempt_id: int, terms: Terms, card: str, tax: Calculation | None
) -> dict[str, Any]:
    """The request that authorises a renewal on a saved card. It is captured later."""
    body: dict[str, Any] = {
        "amount": _total(terms),
        "currency": terms["currency"].lower(),
        "customer": terms["member"]["customer"],
        "payment_method": card,
        "allowed_payment_method_types": [CARD],
        "off_session": True,
        "confirm": True,
        "capture_method": "manual",
        "description": f"Order {terms['order']}",
        "metadata": metadata_of(attempt_id, terms),
    }
    if tax:
        body["hooks"] = {"inputs": {"tax": {"calculation": tax.id}}}
        # The tax goes in the metadata, so that the payment can be settled even after a restore.
        found = {TAX_KEY: str(tax.tax), TAX_RATE_KEY: tax.rate, TAX_COUNTRY_KEY: tax.country}
        found[TAX_CODE_KEY] = _tax_code(terms)
        body["metadata"] |= {key: value for key, value in found.items() if value}
    return body


def tax_body(terms: Terms) -> dict[str, Any]:
    line = {"amount": _total(terms), "reference": terms["order"], "tax_behavior": "inclusive"}
    if code := _tax_code(terms):
        line["tax_code"] = code
    customer = terms["member"]["customer"]
    return {"currency": terms["currency"].lower(), "customer": customer, "line_items": [line]}


def card_page_body(
    shop_id: str,
    customer: str | None,
    email: str,
    notice: str,
    back: str,
    *,
    for_tax: bool,
    locale: str | None = None,
) -> dict[str, Any]:
    """A page that saves a card, and charges nothing."""
    return {
        "mode": "setup",
        **for_customer(customer, email),
        **cards_only(notice),
        **({"billing_address_collection": "required"} if for_tax else {}),
        **({"locale": locale} if locale else {}),
        "managed_payments": {"enabled": False},
        "metadata": {SHOP_KEY: shop_id},
        "success_url": f"{back}?card=new",
        "cancel_url": back,
    }


def _tax_code(terms: Terms) -> str:
    return terms["lines"][0].get("tax_code", "")


def _total(terms: Terms) -> int:
    return sum(line["amount"] * line["quantity"] for line in terms["lines"])
