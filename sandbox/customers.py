"""Customers, and the cards that are saved for them."""

from dataclasses import replace
from typing import Literal, TypedDict

import stripe

from sandbox.account import Account
from sandbox.errors import ApiError, BadParameter
from sandbox.methods import Card
from sandbox.shapes import Json, blank


class UpdateParams(TypedDict, total=False):
    """Stripe clears an email address that is sent empty, though the SDK's own type does not say so.

    See github.com/stripe/stripe-node/pull/1834.
    """

    email: Literal[""] | str
    metadata: dict[str, str]


def create(account: Account, given: Json) -> Json:
    details = {name: given.get(name) for name in ("email", "description", "address")}
    return account.add(stripe.Customer, metadata=given.get("metadata", {}), **details)


def named_in(account: Account, given: Json) -> Json | None:
    if not given.get("customer"):
        return None
    found = account.objects.get(given["customer"])
    if found is None or found.get("deleted"):
        raise BadParameter("customer", "No such customer.", code="resource_missing")
    return found


def of_session(account: Account, session: Json) -> str | None:
    """Once its buyer has tried to pay, or to save a card."""
    if session["customer_creation"] == "always" and not session["customer"]:
        session["customer"] = create(account, {"email": session["customer_email"]})["id"]
    customer: str | None = session["customer"]
    return customer


def update(account: Account, given: Json, customer_id: str) -> Json:
    customer = named_in(account, {"customer": customer_id})
    assert customer
    customer["metadata"] |= given.get("metadata", {})
    customer["email"] = given.get("email", customer["email"]) or None
    return customer


def delete(account: Account, _given: Json, customer_id: str) -> Json:
    account.get("customer", customer_id)
    for method in account.all("payment_method"):
        if method["customer"] == customer_id:
            method["customer"] = None
    account.objects[customer_id] = {"id": customer_id, "object": "customer", "deleted": True}
    return account.objects[customer_id]


def details_of(card: Card, number: str) -> Json:
    return {"brand": "visa", "country": card.country, "last4": number[-4:] or "0000"}


def save_card(account: Account, customer: str | None, card: Card, number: str, **more: str) -> Json:
    shown = blank(stripe.PaymentMethod.Card, **details_of(card, number))
    method = account.add(stripe.PaymentMethod, type="card", customer=customer, card=shown, **more)
    account.hidden[method["id"]] = {"card": card, "number": number}
    return method


def change_card(account: Account, method: Json, **changes: str | None) -> Json:
    """Its bank will answer otherwise from now on, or has replaced it with one from elsewhere."""
    known = account.hidden[method["id"]]
    known["card"] = replace(known["card"], **changes)
    method["card"]["country"] = known["card"].country
    return method


def detach(account: Account, _given: Json, method_id: str) -> Json:
    method = account.get("payment_method", method_id)
    if not method["customer"]:
        raise ApiError("The payment method you provided is not attached to a customer.")
    method["customer"] = None
    return method
