"""Every payment that we returned."""

from functools import partial

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from models import Payment
from models.states import PaymentState, RefundState
from rules.errors import NotFound
from rules.money import show
from rules.wording import spaced
from services.checkout import second_tries
from services.orders import orders
from services.reports import lists as queries

blueprint = Blueprint("refusals", __name__, url_prefix="/refusals")


def money_is(payment: Payment) -> str:
    if payment.withheld or payment.lost:
        return "disputed"
    if payment.state is PaymentState.CAPTURED:
        is_sent = all(refund.state is not RefundState.REQUESTED for refund in payment.refunds)
        return (
            "refunded"
            if is_sent and not (payment.refundable or payment.owed)
            else "not yet refunded"
        )
    return "released" if payment.state is PaymentState.RELEASED else "being released"


_VIEWS = {
    "": "All",
    "card_country": "Card country",
    "sold_out": "Sold out",
    "order_closed": "Order closed",
    "amount_mismatch": "Wrong amount",
    "payment_failed": "Payment failed",
}
_COLUMNS: lists.Columns = {
    "When": lambda row: row[0].created_at,
    "Order": lambda row: row[0].order.public_id,
    "Name": lambda row: row[0].order.name,
    "Email": lambda row: row[0].order.email,
    "Reason": lambda row: spaced(row[0].returned_for),
    "Region": lambda row: shop().region_name(row[0].order.region),
    "Card country": lambda row: row[0].card_country,
    "Currency": lambda row: row[0].currency,
    "Amount": lambda row: lists.major(row[0].amount, row[0].currency),
    "Money": lambda row: money_is(row[0]),
    "Went on to buy": lambda row: row[1],
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "refusals",
        _VIEWS,
        partial(queries.refusals, lists.search()),
        _COLUMNS,
        money_is=money_is,
        can_change_price=second_tries.can_change_price,
    )


@blueprint.post("/<order_id>/link")
def send_link(order_id: str) -> ResponseReturnValue:
    if not (returned := [each for each in orders.by_id(order_id).payments if not each.kept]):
        raise NotFound("No payment of that order was returned.")
    link, code = second_tries.send_link(returned[-1], actor()), returned[-1].order.code
    message = f"A link to pay {show(link.total, link.currency)} is on its way to {link.email}."
    if code:
        message += " It has their code." if link.code else " Their code can no longer be used."
    return back(message, sends_mail=True)
