"""Live holds, recent lapses and late payments."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints.staff import lists
from blueprints.staff.access import actor, back
from blueprints.staff.orders import BUYER_COLUMNS
from services.orders import orders
from services.payments import deadlines
from services.reports import lists as queries

blueprint = Blueprint("holds", __name__, url_prefix="/holds")

_COLUMNS: lists.Columns = {
    **BUYER_COLUMNS,
    "Seats": lambda order: len(order.seats),
    "Held until": lambda order: order.hold_until,
    "Lapsed": lambda order: order.lapsed_at,
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "holds",
        queries.holds(lists.search(), lists.chosen()),
        _COLUMNS,
    )


@blueprint.post("/<order_id>/extend")
def extend(order_id: str) -> ResponseReturnValue:
    deadlines.extend_hold(orders.by_id(order_id), actor())
    return back(f"The hold on {order_id} is extended.")
