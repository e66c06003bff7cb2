"""Checkouts and orders."""

import hashlib
from contextlib import suppress
from typing import Any

from flask import Blueprint, g, request

from blueprints.api.bodies import CheckoutBody, PageBody, RefundBody, read
from models import Order
from models.orders import Channel
from models.states import OrderState
from rules.errors import Invalid, MethodUnavailable, OrderClosed
from rules.methods import CARD
from services import checkout, orders, pages, refunds
from services.placing import Buyer

blueprint = Blueprint("orders", __name__)

_LONGEST_KEY = 255


@blueprint.post("/checkouts")
def start() -> tuple[dict[str, Any], int]:
    body = read(CheckoutBody)
    order = checkout.for_seller(body.cart(), _buyer(body, Channel.API), body.method, g.who)
    if order.state is OrderState.PENDING and not order.checkout_url:
        with suppress(OrderClosed):
            _open_page(order, body.method)
    return as_json(order), 201


@blueprint.post("/payment-links")
def make_link() -> tuple[dict[str, Any], int]:
    body = read(CheckoutBody)
    order = checkout.for_seller(body.cart(), _buyer(body, Channel.LINK), body.method, g.who)
    return as_json(order), 201


@blueprint.post("/orders/<order_id>/refunds")
def refund(order_id: str) -> dict[str, Any]:
    order, body = orders.by_id(order_id), read(RefundBody)
    refunds.refund(order, body.line_ids(order), g.who)
    return as_json(order)


@blueprint.post("/orders/<order_id>/checkout")
def resume(order_id: str) -> dict[str, Any]:
    order = orders.by_id(order_id)
    last_method = order.attempts[-1].method if order.attempts else CARD
    _open_page(order, read(PageBody).method or last_method)
    return as_json(order)


@blueprint.get("/orders/<order_id>")
def get(order_id: str) -> dict[str, Any]:
    return as_json(orders.by_id(order_id))


def as_json(order: Order) -> dict[str, Any]:
    return {
        "id": order.public_id,
        "status": order.state,
        "reason": order.reason,
        "region": order.region,
        "currency": order.currency,
        "total": order.total,
        "refunded": order.refunded,
        "reference": order.reference,
        "url": orders.link_of(order),
        "checkout_url": order.checkout_url,
        "method": order.attempts[-1].method if order.attempts else None,
        "passes": [line.pass_code for line in order.passes],
    }


def _open_page(order: Order, method: str) -> None:
    try:
        pages.open_page(order, method, g.who)
    except MethodUnavailable:
        pages.open_page(order, CARD, g.who)


def _buyer(body: CheckoutBody, channel: Channel) -> Buyer:
    key = request.headers.get("Idempotency-Key") or None
    if key and len(key) > _LONGEST_KEY:
        raise Invalid(f"An Idempotency-Key has at most {_LONGEST_KEY} characters.")
    return Buyer(
        email=body.email,
        channel=channel,
        name=body.name or None,
        country=body.cart().country,
        reference=body.reference,
        success_url=body.success_url,
        cancel_url=body.cancel_url,
        request_key=key and f"api:{key}",
        request_digest=hashlib.sha256(f"{channel}{body.model_dump_json()}".encode()).hexdigest(),
    )
