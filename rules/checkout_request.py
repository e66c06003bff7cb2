"""The request that creates a Stripe Checkout page, and its idempotency key.

Stripe refuses a key that is sent again with another body. So the body depends only on the attempt's
frozen terms and on the hour (its "bucket"), and the key is derived from the finished body.
"""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NotRequired, TypedDict
from urllib.parse import urlencode

from rules.card_check import which_cards
from rules.catalogue import Catalogue
from rules.language import ENGLISH, gettext, speaking
from rules.methods import CARD, LOCAL_METHODS, NO_REFUNDS

_HOUR = 3600
# Stripe accepts 30 minutes to 24 hours. This is inside that whenever in the hour it is sent.
_PAGE_HOURS = 23
MOST_LINE_ITEMS = 100
_LONGEST_NAME = 250  # that Stripe takes for a product
# Stripe's locale for each of our language codes, including languages that an owner may add.
_STRIPES_LOCALES = {"hi": "hi-IN"} | {
    code: code
    for code in (
        "ar bg cs da de el en en-GB es es-419 et fi fil fr fr-CA he hr hu id it ja ko lt lv ms mt "
        "nb nl pl pt pt-BR ro ru sk sl sv th tr vi zh zh-HK zh-TW"
    ).split()
}

SHOP_KEY, ORDER_KEY, ATTEMPT_KEY = "holdfirst_shop", "holdfirst_order", "holdfirst_attempt"
PERIOD_KEY, TAX_CODE_KEY = "holdfirst_period", "holdfirst_tax_code"
# What Stripe Tax calculated for a renewal.
TAX_KEY, TAX_RATE_KEY, TAX_COUNTRY_KEY = "holdfirst_tax", "holdfirst_rate", "holdfirst_country"


class LineItem(TypedDict):
    name: str
    amount: int
    quantity: int
    tax_code: NotRequired[str]


class MemberTerms(TypedDict):
    customer: str | None  # Stripe's, once the member has one
    period: str | None  # of a renewal, as start/end
    # Tells the member about later charges. It is empty if no card is to be saved for them.
    notice: str


class Terms(TypedDict):
    """All that a page depends on, stored with its attempt."""

    shop: str
    order: str
    region: str
    email: str
    currency: str
    lines: list[LineItem]
    method: str
    card_countries: list[str]
    has_seats: bool
    stripe_tax: bool
    success_url: str
    cancel_url: str
    card_check_url: str
    member: NotRequired[MemberTerms]
    language: NotRequired[str]  # of our words on the page, unless that is English
    locale: NotRequired[str]  # of Stripe's own. Without one, it follows the browser.


def locale_for(shop: Catalogue, code: str | None) -> str | None:
    """None if Stripe has no such language, or the shop has none but English."""
    if code is None or shop.offered_languages == [ENGLISH]:
        return None
    return _STRIPES_LOCALES.get(shop.offered(code))


def bucket_of(now: datetime) -> int:
    return int(now.timestamp()) // _HOUR


def session_expiry(bucket: int) -> datetime:
    return datetime.fromtimestamp((bucket + _PAGE_HOURS) * _HOUR, UTC)


def metadata_of(attempt_id: int, terms: Terms) -> dict[str, str]:
    period = terms["member"]["period"] if "member" in terms else None
    return {
        SHOP_KEY: terms["shop"],
        ORDER_KEY: terms["order"],
        ATTEMPT_KEY: str(attempt_id),
        "price_region": terms["region"],
        **({PERIOD_KEY: period} if period else {}),
    }


def for_customer(customer: str | None, email: str) -> dict[str, Any]:
    """The parameters that tie a member's page to a Stripe Customer.

    The Customer keeps their billing address, for the tax of later periods.
    """
    if customer:
        return {"customer": customer, "customer_update": {"address": "auto"}}
    return {"customer_email": email, "customer_creation": "always"}


def session_body(attempt_id: int, terms: Terms, bucket: int) -> dict[str, Any]:
    metadata, member = metadata_of(attempt_id, terms), terms.get("member")
    buyer: dict[str, Any] = {"customer_email": terms["email"]} if terms["email"] else {}
    body: dict[str, Any] = {
        "mode": "payment",
        "line_items": [_line_item(line, terms["currency"]) for line in terms["lines"]],
        **(for_customer(member["customer"], terms["email"]) if member else buyer),
        "client_reference_id": terms["order"],
        "expires_at": int(session_expiry(bucket).timestamp()),
        "success_url": terms["success_url"],
        "cancel_url": terms["cancel_url"],
        "metadata": metadata,
        "payment_intent_data": {"description": f"Order {terms['order']}", "metadata": metadata},
        # Each of these would let Stripe charge a total, or open a page, that we never agreed to.
        "managed_payments": {"enabled": False},
        "adaptive_pricing": {"enabled": False},
        "allow_promotion_codes": False,
        "after_expiration": {"recovery": {"enabled": False}},
    }
    if "locale" in terms:
        body["locale"] = terms["locale"]
    if terms["stripe_tax"]:
        body["automatic_tax"] = {"enabled": True}
        for line, item in zip(terms["lines"], body["line_items"], strict=True):
            item["price_data"]["tax_behavior"] = "inclusive"  # so the total stays the one shown
            if code := line.get("tax_code"):
                item["price_data"]["product_data"]["tax_code"] = code
                item["metadata"] = {TAX_CODE_KEY: code}
    if terms["currency"] == LOCAL_METHODS["pix"].currency:
        # Otherwise the buyer's bank adds Brazil's IOF tax to the total that we showed.
        body["payment_method_options"] = {"pix": {"amount_includes_iof": "always"}}
    if terms["method"] != CARD:
        body["allowed_payment_method_types"] = [terms["method"]]
    elif terms["card_countries"] or terms["has_seats"] or member:
        body["payment_intent_data"]["capture_method"] = "manual"
        if member and member["notice"]:
            body["payment_intent_data"]["setup_future_usage"] = "off_session"
        if member or terms["card_countries"]:
            with speaking(terms.get("language")):  # the order's language, not the request's
                check = _card_check(terms["region"], terms["card_countries"])
            body |= cards_only(check, member["notice"] if member else "")
    else:
        return body | {"excluded_payment_method_types": list(NO_REFUNDS)}
    return body | {"success_url": terms["card_check_url"] + "?session_id={CHECKOUT_SESSION_ID}"}


def idempotency_key(attempt_id: int, bucket: int, body: Mapping[str, Any]) -> str:
    posted = "&".join(_encoded(field) for name in body for field in _fields(name, body[name]))
    digest = hashlib.sha256(posted.encode()).hexdigest()[:16]
    return f"holdfirst-checkout-{attempt_id}-{bucket}-{digest}"


@lru_cache(maxsize=256)  # most fields are the same for every order
def _encoded(field: tuple[str, str]) -> str:
    return urlencode([field], safe="[]")


def _line_item(line: LineItem, currency: str) -> dict[str, Any]:
    return {
        "quantity": line["quantity"],
        "price_data": {
            "currency": currency.lower(),
            "unit_amount": line["amount"],
            "product_data": {"name": line["name"][:_LONGEST_NAME]},
        },
    }


def cards_only(*notices: str) -> dict[str, Any]:
    message = " ".join(filter(None, notices))
    return {
        "allowed_payment_method_types": [CARD],
        # Link can pay with a US card in place of the buyer's own.
        "wallet_options": {"link": {"display": "never"}},
        **({"custom_text": {"submit": {"message": message}}} if message else {}),
    }


def _card_check(region: str, countries: list[str]) -> str:
    if not countries:
        return ""
    cards = which_cards(region, countries)
    return gettext(
        "This price needs %(cards)s. Any other card is released, not charged.", cards=cards
    )


def _fields(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Flatten as the SDK does, so that the bytes hashed are the bytes sent."""
    if isinstance(value, Mapping | list):
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _fields(f"{name}[{key}]", inner)
    else:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)
