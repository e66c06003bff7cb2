"""The list of orders."""

from collections import Counter
from decimal import Decimal
from functools import partial

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints.layout import shop
from blueprints.staff import lists
from models import Order
from rules.wording import spaced
from services.payments import ledger
from services.reports import lists as queries

blueprint = Blueprint("orders", __name__, url_prefix="/orders")


@blueprint.app_template_filter()
def contents(order: Order) -> list[str]:
    chosen = (line for line in order.lines_by_family if line.is_add_on or not line.parent_id)
    titles = Counter(line.title(shop()) for line in chosen)
    return [f"{number} × {title}" if number > 1 else title for title, number in titles.items()]


def _tax(order: Order, *, credited: bool) -> Decimal | None:
    taxed = [each for each in order.receipts if each.tax is not None and each.stands]
    total = sum(each.tax or 0 for each in taxed if bool(each.refund) == credited)
    return lists.major(total, order.currency) if taxed else None


_VIEWS = {
    "": "All",
    "paid": "Paid",
    "pending": "Pending",
    "lapsed": "Lapsed",
    "refunded": "Refunded",
    "cancelled": "Cancelled",
}
BUYER_COLUMNS: lists.Columns = {
    "Order": lambda order: order.public_id,
    "Placed": lambda order: order.created_at,
    "Through": lambda order: order.channel,
    "Status": lambda order: order.state,
    "Reason": lambda order: (
        spaced(order.reason) or (order.outcome if order.outcome != order.state else "")
    ),
    "Name": lambda order: order.name,
    "Email": lambda order: order.email,
    "Items": lambda order: "; ".join(contents(order)),
}
_COLUMNS: lists.Columns = {
    **BUYER_COLUMNS,
    "Paid": lambda order: order.paid_at,
    "Currency": lambda order: order.currency,
    "Total": lambda order: lists.major(order.total, order.currency),
    "Refunded": lambda order: lists.major(ledger.refunded(order), order.currency),
    "Tax": lambda order: _tax(order, credited=False),
    "Tax refunded": lambda order: _tax(order, credited=True),
    "Receipts": lambda order: " ".join(each.number for each in order.receipts if each.stands),
    "Dispute": lambda order: "; ".join(
        dispute.status for payment in order.payments for dispute in payment.disputes
    ),
    "Region": lambda order: shop().region_name(order.region),
    "Visitor's country": lambda order: order.country,
    "Card's country": lambda order: order.stripe_tender and order.stripe_tender.card_country,
    "Paid by": lambda order: "; ".join(each.method or each.kind for each in order.tenders),
    "Stripe payment": lambda order: order.stripe_tender and order.stripe_tender.intent_id,
    "Reference": lambda order: order.reference,
    "Test order": lambda order: not order.live,
    "Lost in disputes": lambda order: lists.major(ledger.lost(order), order.currency),
    "Exchanged for credit": lambda order: lists.major(order.exchanged, order.currency),
    "Owed to the buyer": lambda order: lists.major(order.owed + order.refunding, order.currency),
    "Discount": lambda order: lists.major(order.discount, order.currency),
    "Discount code": lambda order: order.code if order.discount else None,
    "Paid by gift card": lambda order: lists.major(order.gift_amount, order.currency),
    "Source": lambda order: order.utm_source,
    "Campaign": lambda order: order.utm_campaign,
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond("orders", _VIEWS, partial(queries.orders, lists.search()), _COLUMNS)
