"""Live holds, recent lapses and late payments."""

from functools import partial

from flask import Blueprint
from flask.typing import ResponseReturnValue

from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from blueprints.staff.orders import BUYER_COLUMNS
from services.orders import orders
from services.payments import deadlines
from services.reports import lists as queries

blueprint = Blueprint("holds", __name__, url_prefix="/holds")

_VIEWS = {
    "": "All live",
    "checkouts": "Checkouts",
    "links": "Staff links",
    "lapsed": "Lapsed this week",
    "late": "Late payments",
}
_COLUMNS: lists.Columns = {
    **BUYER_COLUMNS,
    "Seats": lambda order: len(order.seats),
    "Held until": lambda order: order.hold_until,
    "Lapsed": lambda order: order.lapsed_at,
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond("holds", _VIEWS, partial(queries.holds, lists.search()), _COLUMNS)


@blueprint.post("/<order_id>/extend")
def extend(order_id: str) -> ResponseReturnValue:
    deadlines.extend_hold(order := orders.by_id(order_id), actor())
    return back(f"The hold of {order.buyer} is extended, until {shop().when(order.hold_until)}.")
