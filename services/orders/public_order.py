"""An order as the seller's app sees it, in the API and in events."""

from typing import Self

from pydantic import BaseModel

from models import Order
from models.states import OrderState
from rules.verdict import Reason
from services.orders import orders


class PublicOrder(BaseModel):
    id: str
    status: OrderState
    reason: Reason | None
    live: bool
    region: str
    currency: str
    total: int
    refunded: int
    reference: str | None
    url: str
    checkout_url: str | None
    method: str | None
    passes: list[str]
    products: list[str]
    revoked_products: list[str]

    @classmethod
    def of(cls, order: Order) -> Self:
        products = list(dict.fromkeys(line.product.slug for line in order.lines))
        in_force = {line.product.slug for line in order.lines if not line.is_void}
        # Like a refund on its way to Stripe, it has been decided on.
        cash_owed = sum(each.amount for each in order.refunds if each.by_hand and each.is_owed)
        return cls(
            id=order.public_id,
            status=order.state,
            reason=order.reason,
            live=order.live,
            region=order.region,
            currency=order.currency,
            total=order.total,
            refunded=order.refunded + cash_owed,
            reference=order.reference,
            url=orders.link_of(order),
            checkout_url=order.checkout_url,
            method=order.attempts[-1].method if order.attempts else None,
            passes=[line.pass_code or "" for line in order.passes],
            products=products,
            revoked_products=[slug for slug in products if slug not in in_force],
        )
