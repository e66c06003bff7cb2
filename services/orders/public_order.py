"""An order as the seller's app sees it, in the API and in events."""

from collections import defaultdict
from typing import Self

from pydantic import BaseModel

from models import Order
from models.states import OrderState
from rules.verdict import Reason
from services.catalogue import catalogue
from services.grants.base import GrantKind
from services.grants.gift_cards import GIFT_CARDS
from services.grants.licences import LICENCES
from services.orders import orders


class PublicLine(BaseModel):
    product: str
    variant: str
    add_ons: list[str]
    valid: bool


class PublicOrder(BaseModel):
    id: str
    status: OrderState
    reason: Reason | None
    live: bool
    region: str
    currency: str
    total: int
    due: int
    tax: int
    refunded: int
    reference: str | None
    url: str
    checkout_url: str | None
    method: str | None
    passes: list[str]
    products: list[str]
    revoked_products: list[str]
    lines: list[PublicLine]
    gift_cards: list[str]
    licence_keys: list[str]
    membership: str | None
    language: str | None
    accepted_pages: list[str]
    download_consent: bool

    @classmethod
    def of(cls, order: Order) -> Self:
        products = list(dict.fromkeys(line.product.slug for line in order.lines))
        in_force = {line.product.slug for line in order.lines if not line.is_void}
        # A refund that staff have yet to hand over counts as made, like one queued for Stripe.
        owed_by_hand = sum(each.amount for each in order.refunds if each.by_hand and each.is_owed)
        return cls(
            id=order.public_id,
            status=order.state,
            reason=order.reason,
            live=order.live,
            region=order.region,
            currency=order.currency,
            total=order.total,
            due=order.due,
            tax=order.tax,
            refunded=order.refunded + owed_by_hand,
            reference=order.reference,
            url=orders.link_of(order),
            checkout_url=order.checkout_url,
            method=order.attempts[-1].method if order.attempts else None,
            passes=[line.pass_code or "" for line in order.passes],
            products=products,
            revoked_products=[slug for slug in products if slug not in in_force],
            lines=_lines(order),
            gift_cards=_codes(order, GIFT_CARDS),
            licence_keys=_codes(order, LICENCES),
            membership=order.membership.public_id if order.membership else None,
            language=order.language,
            accepted_pages=[each.subject for each in order.consents if each.is_of_a_page],
            download_consent=any(not each.is_of_a_page for each in order.consents),
        )


def _lines(order: Order) -> list[PublicLine]:
    shop, added = catalogue.current(), defaultdict(list)
    for line in order.lines:
        if line.is_add_on and not line.is_void:
            added[line.parent_id].append(line.variant_slug(shop))
    return [
        PublicLine(
            product=line.product.slug,
            variant=line.variant_slug(shop),
            add_ons=added[line.id],
            valid=line.is_valid,
        )
        for line in order.lines_by_family
        if not line.is_add_on
    ]


def _codes(order: Order, kind: GrantKind) -> list[str]:
    valid = (line for line in order.lines if line.gives == kind.name and line.is_valid)
    return [line.grants[0].code or "" for line in valid]
