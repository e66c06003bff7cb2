"""Every payment that we returned."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from models import Payment
from models.states import PaymentState
from rules.errors import NotFound
from rules.money import show
from rules.wording import spaced
from services.checkout import bookings
from services.orders import orders
from services.reports import lists as queries

blueprint = Blueprint("refusals", __name__, url_prefix="/refusals")


def money_is(payment: Payment) -> str:
    if payment.withheld or payment.lost:
        return "disputed"
    if payment.state is PaymentState.CAPTURED:
        return "not yet refunded" if payment.refundable or payment.owed else "refunded"
    return "released" if payment.state is PaymentState.RELEASED else "being released"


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
        "refusals", queries.refusals(lists.search(), lists.chosen()), _COLUMNS, money_is=money_is
    )


@blueprint.post("/<order_id>/link")
def send_link(order_id: str) -> ResponseReturnValue:
    if not (returned := [each for each in orders.by_id(order_id).payments if not each.kept]):
        raise NotFound("No payment of that order was returned.")
    link = bookings.offer_again(returned[-1], actor())
    return back(f"A link to pay {show(link.total, link.currency)} is on its way to {link.email}.")
