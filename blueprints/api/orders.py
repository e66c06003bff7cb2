"""Checkouts, orders and what they entitle a person to."""

import hashlib
from contextlib import suppress
from dataclasses import replace

from flask import g, request
from pydantic import BaseModel

from blueprints.api.bodies import CheckoutBody, OrdersQuery, PageBody, PersonQuery, RefundBody
from blueprints.api.endpoint import endpoint
from models import Order
from models.orders import Channel
from models.states import OrderState
from rules.billing import Billing
from rules.countries import known_country
from rules.errors import Invalid, MethodUnavailable, OrderClosed
from rules.language import speaking
from rules.methods import CARD
from services.checkout import checkout
from services.customers import purchases
from services.orders import consents, orders
from services.orders.placing import Buyer
from services.orders.public_order import PublicOrder
from services.payments import returns

_LONGEST_KEY = 255


class Orders(BaseModel):
    orders: list[PublicOrder]
    next: str | None


class Entitlements(BaseModel):
    products: list[str]


@endpoint("POST", "/checkouts", 201)
def start_checkout(body: CheckoutBody) -> PublicOrder:
    """Make an order and its payment page.

    A repeated Idempotency-Key header gives the same order.
    """
    order = _place(body, Channel.API)
    if order.state is OrderState.PENDING and not order.checkout_url:
        with suppress(OrderClosed):
            _open_page(order, body.method)
    return PublicOrder.of(order)


@endpoint("POST", "/payment-links", 201)
def make_payment_link(body: CheckoutBody) -> PublicOrder:
    """Make an order with the long hold. Its `url` is the link."""
    return PublicOrder.of(_place(body, Channel.LINK))


@endpoint("POST", "/orders/<order_id>/checkout")
def resume_checkout(order_id: str, body: PageBody) -> PublicOrder:
    """The order with a payable page: the same one while that is open."""
    order = orders.by_id(order_id)
    _open_page(order, body.method or (order.attempts[-1].method if order.attempts else CARD))
    return PublicOrder.of(order)


@endpoint("POST", "/orders/<order_id>/refunds")
def refund_order(order_id: str, body: RefundBody) -> PublicOrder:
    """Refund some passes or products, or everything."""
    order = orders.by_id(order_id)
    returns.refund(order, body.line_ids(order), g.actor)
    return PublicOrder.of(order)


@endpoint("GET", "/orders/<order_id>")
def get_order(order_id: str) -> PublicOrder:
    """An order."""
    return PublicOrder.of(orders.by_id(order_id))


@endpoint("GET", "/orders")
def list_orders(query: OrdersQuery) -> Orders:
    """Orders, newest first. For the next page, give `next` as `after`."""
    asked = (
        (Order.reference, query.reference),
        (Order.email, query.email),
        (Order.state, query.status),
    )
    after = orders.by_id(query.after) if query.after else None
    found = orders.page_of(
        [column == value for column, value in asked if value], after, query.limit + 1
    )
    shown = [PublicOrder.of(order) for order in found[: query.limit]]
    return Orders(orders=shown, next=shown[-1].id if len(found) > query.limit else None)


@endpoint("GET", "/entitlements")
def get_entitlements(query: PersonQuery) -> Entitlements:
    """What one person has paid for and still has."""
    query.require_one()
    return Entitlements(
        products=purchases.entitlements(email=query.email, reference=query.reference)
    )


def _place(body: CheckoutBody, channel: Channel) -> Order:
    buyer = _buyer(body, channel)
    if body.accepted_pages and (earlier := checkout.repeat_of(buyer)):
        return earlier  # even if one of those pages has gone since
    with speaking(body.offered_language):
        given = consents.given_in_app(body.accepted_pages, download=body.download_consent)
        return checkout.for_seller(
            body.cart(), replace(buyer, consents=given), body.method, g.actor
        )


def _open_page(order: Order, method: str) -> None:
    try:
        checkout.open_page(order, method, g.actor)
    except MethodUnavailable:
        checkout.open_page(order, CARD, g.actor)


def _buyer(body: CheckoutBody, channel: Channel) -> Buyer:
    key = request.headers.get("Idempotency-Key") or None
    if key and len(key) > _LONGEST_KEY:
        raise Invalid(f"An Idempotency-Key has at most {_LONGEST_KEY} characters.")
    return Buyer(
        email=body.email,
        channel=channel,
        name=body.name or None,
        country=known_country(body.country),
        reference=body.reference,
        billing=Billing(**dict(body.billing or {})).if_given(),
        language=body.offered_language,
        utm_source=body.utm_source,
        utm_campaign=body.utm_campaign,
        success_url=body.success_url,
        cancel_url=body.cancel_url,
        request_key=key and f"api:{key}",
        request_digest=hashlib.sha256(f"{channel}{body.model_dump_json()}".encode()).hexdigest(),
    )
