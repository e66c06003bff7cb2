"""The orders of an import, which were paid for in another system."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from gateways import clock
from models import Order, Payment
from models.database import db
from models.inserts import insert_all
from models.orders import Channel
from models.payments import PaymentKind
from models.states import OrderState, PaymentState
from rules.codes import random_code
from rules.regions import STANDARD


def write(orders: Sequence[Mapping[str, Any]], currency: str) -> Sequence[int]:
    """Each mapping has one order's own values. The orders are left for `fulfil_imported`."""
    now = clock.now()
    alike = {
        "state": OrderState.SETTLING,
        "channel": Channel.IMPORT,
        "live": True,
        "region": STANDARD,
        "currency": currency,
        "total": 0,
        "fingerprint": "",
        "card_countries": [],
        "methods": [],
        **dict.fromkeys(("created_at", "hold_until", "closes_at"), now),
    }
    ids = insert_all(
        Order,
        [
            {"public_id": random_code(5, 5), "token": secrets.token_urlsafe(24), **alike, **each}
            for each in orders
        ],
    )
    # The money was taken elsewhere, so it is in no total here and cannot be refunded from here.
    paid = {
        "kind": PaymentKind.IMPORTED,
        "state": PaymentState.CAPTURED,
        "amount": 0,
        "currency": currency,
        "created_at": now,
    }
    db.session.execute(sa.insert(Payment), [paid | {"order_id": each} for each in ids])
    return ids
