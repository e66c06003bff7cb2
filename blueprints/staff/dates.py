"""Dates and their rosters."""

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import back, who
from models import ClassDate
from rules.catalogue import Kind
from rules.catalogue_entries import entry_of_product
from rules.errors import NotFound, invalid
from services import catalogue, dates, desk, orders, rosters
from services.reports import lists as queries
from services.reports.listing import InMemory

blueprint = Blueprint("dates", __name__, url_prefix="/dates")

_ROSTER_PAGE = 500  # so that nearly any roster prints whole

_DATE_COLUMNS: lists.Columns = {
    "Class": lambda date: shop().products[date.product].name,
    "Ref": lambda date: date.ref,
    "Starts": lambda date: date.starts_at,
    "Capacity": lambda date: date.capacity,
    "Sold": lambda date: date.sold,
    "Held": lambda date: date.held,
    "Free": lambda date: date.free,
}
_ROSTER_COLUMNS: lists.Columns = {
    "Name": lambda row: row.label,
    "Unnamed": lambda row: not row.line.attendee,
    "Buyer": lambda row: row.order.name,
    "Email": lambda row: row.order.email,
    "Order": lambda row: row.order.public_id,
    "Pass": lambda row: row.line.pass_code,
    "Arrived": lambda row: bool(row.arrival),
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "dates", queries.class_dates(lists.search(), past=lists.chosen() == "past"), _DATE_COLUMNS
    )


@blueprint.get("/<ref>/roster")
def roster(ref: str) -> ResponseReturnValue:
    date = dates.get(ref)
    parties = rosters.parties(date)
    return lists.respond(
        "roster",
        _rows(parties),
        _ROSTER_COLUMNS,
        size=_ROSTER_PAGE,
        date=date,
        seats=dates.availability_of(ref),
        parties=parties,
    )


@blueprint.get("/<ref>/roster.csv")
def roster_csv(ref: str) -> ResponseReturnValue:
    return lists.as_csv(ref, _rows(rosters.parties(dates.get(ref))), _ROSTER_COLUMNS)


@blueprint.post("/lines/<id:line_id>/name")
def rename(line_id: int) -> ResponseReturnValue:
    desk.rename(orders.line(line_id), forms.read(forms.NameForm).name, who())
    return back("The name is saved.")


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<ref>/edit", methods=["GET", "POST"])
def edit(ref: str | None = None) -> ResponseReturnValue:
    date = dates.get(ref) if ref else None
    product = shop().products.get(date.product.slug if date else request.values.get("product", ""))
    with forms.showing_problems(f"products.{product and product.slug}.dates[0]."):
        if forms.is_posted():
            if product is None or product.kind is not Kind.CLASS:
                raise NotFound("Choose a class.")
            entry = _entry(date, product.slug)
            document = {
                "products": {product.slug: entry_of_product(shop(), product) | {"dates": [entry]}}
            }
            catalogue.apply(document, who(), f"Saved the date {entry['ref']}")
            flash("The date is saved.", "done")
            return redirect(url_for(".roster", ref=entry["ref"]), 303)
    return forms.page("staff/date_form.html", date=date, product=product)


def _entry(date: ClassDate | None, slug: str) -> dict[str, str]:
    entry = forms.filled_in("starts", "capacity")
    digits = "".join(each for each in entry.get("starts", "") if each.isdigit())
    ref = (
        date.ref if date else f"{slug[:60]}-{digits[:4]}-{digits[4:6]}-{digits[6:8]}-{digits[8:12]}"
    )
    if not date and dates.availability(ClassDate.ref == ref):
        raise invalid("starts", "This class already has a date that was made for that time.")
    return entry | {"ref": ref}


def _rows(parties: list[rosters.Party]) -> InMemory:
    rows = [row for party in parties if party.matches(lists.search()) for row in party.rows]
    wanted = {"unnamed": lambda row: not row.line.attendee, "absent": lambda row: not row.arrival}
    return InMemory(list(filter(wanted.get(lists.chosen()), rows)))
