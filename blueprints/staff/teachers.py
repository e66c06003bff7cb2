"""Classes, seats and attendance, by teacher."""

from datetime import timedelta

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue

from blueprints.layout import shop
from blueprints.staff import lists
from gateways import clock
from services.reports import by_teacher

blueprint = Blueprint("teachers", __name__, url_prefix="/dates/teachers")

_OPENS_ON = timedelta(days=30)  # a sum of every class would get slower year by year
_COLUMNS: lists.Columns = {
    "Teacher": lambda row: row.name,
    "Classes": lambda row: row.classes,
    "Classes to come": lambda row: row.to_come,
    "Capacity": lambda row: row.capacity,
    "Seats sold": lambda row: row.sold,
    "Full, %": lambda row: row.percent_full,
    "Arrived": lambda row: row.arrived,
    "No-shows": lambda row: row.no_shows,
    "Not recorded": lambda row: row.not_recorded,
    "Attendance, %": lambda row: row.percent_attended,
    "Cancelled classes": lambda row: row.cancelled,
    "Cancelled seats": lambda row: row.cancelled_seats,
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    if not request.args:
        return redirect(f"{request.path}?from={shop().day_of(clock.now() - _OPENS_ON)}")
    return lists.respond(
        "teachers", {}, lambda _: by_teacher.listing(lists.search()), _COLUMNS, uses_index=False
    )
