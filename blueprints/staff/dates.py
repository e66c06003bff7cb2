"""Dates and their rosters."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from models import ClassDate
from rules.text import one_line
from services.catalogue import dates
from services.classes import cancellations, rosters, waitlist
from services.context import absolute_url
from services.orders import details, orders
from services.reports import lists as queries

blueprint = Blueprint("dates", __name__, url_prefix="/dates")

_ROSTER_PAGE = 500

_DATE_VIEWS = {"": "To come", "past": "Past", "all": "All"}
_DATE_COLUMNS: lists.Columns = {
    "Class": lambda date: shop().products[date.product].name,
    "Ref": lambda date: date.ref,
    "Starts": lambda date: date.starts_at,
    "Capacity": lambda date: date.capacity,
    "Sold": lambda date: date.sold,
    "Held": lambda date: date.held,
    "Free": lambda date: date.free,
}
_ROSTER_VIEWS = {"": "Everyone", "unnamed": "Unnamed", "absent": "Not arrived"}
_ROSTER_COLUMNS: lists.Columns = {
    "Name": lambda row: row.label,
    "Unnamed": lambda row: not row.line.attendee,
    "Buyer": lambda row: row.order.name,
    "Email": lambda row: row.order.email,
    "Order": lambda row: row.order.public_id,
    "Pass": lambda row: row.line.pass_code,
    "Arrived": lambda row: row.maybe_in or row.is_in,
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "dates",
        _DATE_VIEWS,
        partial(queries.class_dates, lists.search()),
        _DATE_COLUMNS,
    )


@blueprint.get("/<ref>/roster")
def roster(ref: str) -> ResponseReturnValue:
    date = dates.get(ref)
    parties, to_print = rosters.parties(date), "print" in request.args
    chosen = rosters.choices_on(date)
    return lists.respond(
        "roster",
        _ROSTER_VIEWS,
        partial(_rows, parties),
        _columns(date, parties, chosen),
        waitlist=waitlist.of(date),
        size=max(_ROSTER_PAGE, date.capacity if to_print else 0),
        to_print=to_print,
        date=date,
        seats=dates.availability_of(ref),
        parties=parties,
        chosen=chosen,
        totals=Counter(name for names in chosen.values() for name in names),
        link=absolute_url(url_for("cart.buy", name=date.ref)),
        had_booked=cancellations.who_had_paid(date) if date.cancelled_at else [],
    )


@blueprint.get("/<ref>/roster.csv")
def roster_csv(ref: str) -> ResponseReturnValue:
    parties = rosters.parties(date := dates.get(ref))
    columns = _columns(date, parties, rosters.choices_on(date))
    return lists.as_csv(ref, _rows(parties, lists.chosen()), columns)


@blueprint.post("/lines/<id:line_id>/name")
def rename(line_id: int) -> ResponseReturnValue:
    (form := forms.NameForm()).require_valid()
    details.rename(orders.line(line_id), form.name.data, actor())
    return back("The name is saved.")


def _columns(
    date: ClassDate, parties: list[rosters.Party], chosen: Mapping[int, list[str]]
) -> lists.Columns:
    """The roster's columns, with one for each question, including any that was reworded since."""
    answered = (
        question for party in parties for row in party.rows for question in row.line.answers
    )
    waivers = (waiver for party in parties for row in party.rows for waiver in row.line.waivers)
    asked = dict.fromkeys(
        [*(each.text for each in date.product.asked), *date.product.waivers, *waivers, *answered]
    )
    answers = {f"Q: {one_line(each)}": partial(_answer, each) for each in asked}
    choices = {"Chosen": lambda row: "; ".join(chosen.get(row.line.id, []))}
    return {**_ROSTER_COLUMNS, **answers, **choices}


def _answer(question: str, row: rosters.Row) -> str | None:
    return row.line.answers.get(question)


def _rows(parties: list[rosters.Party], view: str) -> list[rosters.Row]:
    rows = [row for party in parties if party.matches(lists.search()) for row in party.rows]
    wanted = {"unnamed": lambda row: not row.line.attendee, "absent": lambda row: not row.is_in}
    return list(filter(wanted.get(view), rows))
