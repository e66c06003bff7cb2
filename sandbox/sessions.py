"""Checkout Sessions: made, checked and expired."""

import re

import stripe
from babel.numbers import is_currency

from sandbox import customers, intents
from sandbox.account import Account
from sandbox.errors import ApiError, BadParameter
from sandbox.methods import METHODS, largest_total
from sandbox.shapes import Json, blank

_SHORTEST_LIFE, _LONGEST_LIFE = 30 * 60, 24 * 3600
# The account settles in pounds. Other minimums are 30p at a rough rate, or 50 minor units.
_LEAST_TOTAL = {"gbp": 30, "inr": 3600, "jpy": 50}
_ECHOED = (
    "after_expiration allow_promotion_codes allowed_payment_method_types cancel_url "
    "billing_address_collection client_reference_id customer customer_creation customer_email "
    "locale submit_type success_url wallet_options"
).split()


def create(account: Account, params: Json, page_base: str) -> Json:
    _check_limits(params)
    _check_customer(account, params)
    is_setup = params["mode"] == "setup"
    currency, total = (params.get("currency"), None) if is_setup else _total(params)
    managed = params.get("managed_payments", {}).get("enabled", account.switches.managed_payments)
    if managed and not is_setup:
        _require_tax_codes(params)
    expires_at = params.get("expires_at", account.now() + _LONGEST_LIFE)
    if not _SHORTEST_LIFE <= expires_at - account.now() <= _LONGEST_LIFE:
        raise BadParameter("expires_at", "expires_at must be from 30 minutes to 24 hours from now.")
    session = account.add(
        stripe.checkout.Session,
        **{name: params.get(name) for name in _ECHOED},
        payment_method_types=_methods(account, params, currency, total or 0),
        mode=params["mode"],
        ui_mode="hosted_page",
        status="open",
        payment_status="unpaid",
        currency=currency,
        amount_subtotal=total,
        amount_total=total,
        total_details={"amount_discount": 0, "amount_shipping": 0, "amount_tax": 0},
        expires_at=expires_at,
        metadata=params.get("metadata", {}),
        adaptive_pricing=params.get("adaptive_pricing", {"enabled": True}),
        managed_payments={"enabled": managed},
        automatic_tax=blank(stripe.checkout.Session.AutomaticTax, enabled=managed)
        | params.get("automatic_tax", {}),
        custom_fields=[],
        custom_text=blank(stripe.checkout.Session.CustomText, **params.get("custom_text", {})),
        customer_details=blank(
            stripe.checkout.Session.CustomerDetails, email=params.get("customer_email")
        ),
        discounts=[],
        payment_method_options=params.get("payment_method_options", {}),
        phone_number_collection={"enabled": False},
        shipping_options=[],
    )
    if is_setup:
        setup = account.add(
            stripe.SetupIntent, status="requires_payment_method", usage="off_session"
        )
        session["setup_intent"] = setup["id"]
    session["url"] = f"{page_base}/pay/{session['id']}"
    account.hidden[session["id"]] = params
    account.at(expires_at, lambda: _expire_if_open(account, session))
    return session


def expire(account: Account, session: Json) -> Json:
    if session["status"] != "open":
        raise ApiError(
            f"Only an open Checkout Session can be expired. This one is {session['status']}."
        )
    _expire_if_open(account, session)
    return session


def _expire_if_open(account: Account, session: Json) -> None:
    if session["status"] != "open":
        return
    session.update(status="expired", url=None)
    account.announce("checkout.session.expired", session)
    if intent := account.objects.get(session["payment_intent"]):
        survives = intent["status"] == "requires_action" and account.switches.approval_outlives_page
        if not survives:
            intents.end(account, intent, "expired")


def _check_limits(params: Json) -> None:
    is_setup = params.get("mode") == "setup"
    has_methods = "allowed_payment_method_types" in params
    for name in (
        "mode",
        "success_url",
        *(["currency"] * (not has_methods) if is_setup else ["line_items"]),
    ):
        if name not in params:
            raise BadParameter(name, f"Missing required param: {name}.", code="parameter_missing")
    if params["mode"] == "subscription":
        raise BadParameter("mode", "The sandbox has no subscriptions.")
    for name in ("line_items", "payment_intent_data", "automatic_tax") if is_setup else ():
        if name in params:
            raise BadParameter(name, f"A session in setup mode has no {name}.")
    for name, most in {
        "success_url": 5000,
        "cancel_url": 5000,
        "client_reference_id": 200,
        "line_items": 100,
    }.items():
        if len(params.get(name, "")) > most:
            raise BadParameter(name, f"{name} is longer than {most}.")
    for name in ("success_url", "cancel_url"):
        if name in params and not re.fullmatch(r"https?://[!-~]+", params[name]):
            raise BadParameter(name, "Not a valid URL", code="url_invalid")
    if not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", params.get("customer_email", "a@b.c")):
        raise BadParameter("customer_email", "Invalid email address", code="email_invalid")
    if len(params.get("custom_text", {}).get("submit", {}).get("message", "")) > 1200:
        raise BadParameter("custom_text[submit][message]", "The message is longer than 1200.")
    if _is_manual(params) and params.get("invoice_creation", {}).get("enabled"):
        raise BadParameter("invoice_creation", "An invoice cannot go with manual capture.")
    check_metadata(params.get("metadata", {}))
    check_metadata(params.get("payment_intent_data", {}).get("metadata", {}))


def _check_customer(account: Account, params: Json) -> None:
    customer = customers.named_in(account, params)
    for name in ("customer_email", "customer_creation") if customer else ("customer_update",):
        if name in params:
            raise BadParameter(name, f"{name} does not fit with what is given as the customer.")
    has_no_address = customer and not customer["address"] and "customer_update" not in params
    if has_no_address and params.get("automatic_tax", {}).get("enabled"):
        raise BadParameter("customer", "Automatic tax needs the customer's address.")


def _require_tax_codes(params: Json) -> None:
    for index, line in enumerate(params["line_items"]):
        if "tax_code" not in line["price_data"]["product_data"]:
            raise BadParameter(
                f"line_items[{index}]", "With Managed Payments, a product needs a tax code."
            )


def check_metadata(metadata: dict[str, str]) -> None:
    if len(metadata) > 50 or any(
        len(key) > 40 or len(value) > 500 for key, value in metadata.items()
    ):
        raise BadParameter(
            "metadata", "Metadata allows 50 keys of 40 characters, and values of 500."
        )


def _total(params: Json) -> tuple[str, int]:
    currencies, total = set(), 0
    for index, line in enumerate(params["line_items"]):
        price, name = line.get("price_data", {}), f"line_items[{index}]"
        if (
            line.get("quantity", 0) < 1
            or price.get("unit_amount", -1) < 0
            or "product_data" not in price
        ):
            raise BadParameter(name, "A line needs a quantity, a unit_amount and product_data.")
        if len(price["product_data"]["name"]) > 250:
            raise BadParameter(f"{name}[price_data][product_data][name]", "It is longer than 250.")
        if not is_currency(price["currency"].upper()):
            raise BadParameter(f"{name}[price_data][currency]", "Invalid currency.")
        if price["currency"].lower() == "isk" and price["unit_amount"] % 100:
            raise BadParameter(name, "An ISK amount must end in 00.")
        currencies.add(price["currency"].lower())
        total += price["unit_amount"] * line["quantity"]
    if len(currencies) != 1:
        raise BadParameter("line_items", "All line items must have one currency.")
    [currency] = currencies
    if 0 < total < _LEAST_TOTAL.get(currency, 50):
        raise BadParameter(
            "line_items", "The total must convert to at least £0.30.", code="amount_too_small"
        )
    if total > largest_total("card", currency):
        raise BadParameter("line_items", "The total is too large.", code="amount_too_large")
    return currency, total


def _methods(account: Account, params: Json, currency: str | None, total: int) -> list[str]:
    usable = [
        name
        for name, method in METHODS.items()
        if name in account.switches.methods
        and method.currency in (None, currency)
        and name not in params.get("excluded_payment_method_types", [])
        and method.least <= total <= largest_total(name, currency or "")
        and (method.can_be_authorised or not _is_manual(params))
    ]
    allowed = [
        name for name in usable if name in params.get("allowed_payment_method_types", usable)
    ]
    if not allowed and account.switches.missing_method_is_refused:
        raise BadParameter(
            "allowed_payment_method_types", "No allowed payment method is available."
        )
    return allowed or usable


def _is_manual(params: Json) -> bool:
    return bool(params.get("payment_intent_data", {}).get("capture_method") == "manual")
