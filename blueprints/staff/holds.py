"""Live holds, recent lapses and late payments."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints.staff import lists
from blueprints.staff.access import back, who
from blueprints.staff.orders import BUYER_COLUMNS
from services.aftersale import desk
from services.reports import lists as queries
from services.sale import orders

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
    desk.extend_hold(orders.by_id(order_id), who())
    return back(f"The hold on {order_id} is extended.")
