"""Add, change and cancel dates, and write to their attendees."""

import re
import secrets
from datetime import date as date_type
from typing import Annotated, Any

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request
from pydantic import Field
from werkzeug.wrappers import Response

from blueprints import forms
from blueprints.layout import shop
from blueprints.staff.access import actor, back
from gateways import clock
from models import ClassDate
from models.states import SeatState
from rules.catalogue import Product
from rules.catalogue_change import DateChange, plan
from rules.catalogue_entries import entry_of_product
from rules.catalogue_file import WEEKDAYS
from rules.errors import Invalid
from rules.repeats import ref_of
from rules.text import Name, one_line
from rules.wording import count
from services.catalogue import catalogue, dates
from services.classes import cancellations, moves, notices, waitlist
from services.orders import orders

blueprint = Blueprint("studio", __name__, url_prefix="/dates")


class NoticeForm(forms.Form):
    subject: Name
    message: Annotated[str, Field(max_length=5000)]
    once: Annotated[str, Field(max_length=64)]


class CancelForm(forms.Form):
    note: Annotated[str, Field(max_length=2000)] = ""


@blueprint.route("/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    """An HTMX request asks only for the preview."""
    product, preview = shop().products.get(request.values.get("product", "")), None
    with forms.showing_problems(f"products.{product and product.slug}.repeats[0]."):
        if forms.is_posted() and product:
            preview = _new_dates(product)
            if not htmx_request.htmx:
                entries = [_entry(date, product) for date in preview]
                catalogue.apply(
                    _document(product, dates=entries),
                    actor(),
                    f"Added {count(len(entries), 'date')} to {product.slug}",
                )
                flash(f"Added {count(len(entries), 'date')}.", "done")
                if past := sum(date.starts_at < clock.now() for date in preview):
                    flash(f"That includes {past} in the past, which nobody can book.", "problem")
                return redirect(url_for("staff.dates.page"), 303)
    return forms.page("staff/dates/add.html", product=product, preview=preview, weekdays=WEEKDAYS)


@blueprint.route("/<ref>/edit", methods=["GET", "POST"])
def edit(ref: str) -> ResponseReturnValue:
    date = dates.get(ref)
    saved = {
        "starts": f"{date.starts_at.astimezone(shop().timezone):%Y-%m-%dT%H:%M}",
        "capacity": str(date.capacity),
        "venue": date.venue,
        "teacher": date.teacher,
    }
    with forms.showing_problems(f"products.{date.product.slug}.dates[0]."):
        if forms.is_posted():
            entry = {name: one_line(request.form.get(name, "")) for name in saved}
            forms.refuse_if_stale(saved, entry)
            document = _document(shop().products[date.product.slug], dates=[entry | {"ref": ref}])
            catalogue.apply(document, actor(), f"Saved the date {ref}")
            return _to_roster(date, "The date is saved.")
    return forms.page("staff/dates/edit.html", date=date, saved=saved)


@blueprint.route("/<ref>/cancel", methods=["GET", "POST"])
def cancel(ref: str) -> ResponseReturnValue:
    date, as_credit = dates.get(ref), "credit" in request.args
    with forms.showing_problems():
        if forms.is_posted():
            cancellations.cancel(
                date, actor(), as_credit=as_credit, note=forms.read(CancelForm).note
            )
            return _to_roster(date, "The date is cancelled, and everyone on it is being told.")
    dues, unpaid = (
        cancellations.preview(date, as_credit=as_credit),
        notices.orders_on(date, SeatState.HELD),
    )
    return forms.page(
        "staff/dates/cancel.html", date=date, dues=dues, unpaid=len(unpaid), as_credit=as_credit
    )


@blueprint.route("/<ref>/write", methods=["GET", "POST"])
def write(ref: str) -> ResponseReturnValue:
    date = dates.get(ref)
    with forms.showing_problems():
        if forms.is_posted():
            form = forms.read(NoticeForm)
            sent = notices.write_to(date, form.subject, form.message, form.once, actor())
            return _to_roster(date, f"It is on its way to {count(sent, 'buyer')}.")
    return forms.page("staff/dates/write.html", date=date, once=secrets.token_hex(8))


@blueprint.route("/lines/<id:line_id>/move", methods=["GET", "POST"])
def move(line_id: int) -> ResponseReturnValue:
    line = orders.line(line_id)
    with forms.showing_problems():
        if forms.is_posted():
            moves.move(line, to := dates.get(request.form.get("date", "")), actor())
            told = "Its buyer is being told" if line.order.email else "Tell its buyer yourself"
            return _to_roster(to, f"The seat is moved. {told}.")
    return forms.page(
        "staff/dates/move.html",
        line=line,
        choices=[date for date in moves.choices(line) if date.free],
    )


@blueprint.post("/waitlist/<id:entry_id>/remove")
def remove_from_waitlist(entry_id: int) -> ResponseReturnValue:
    waitlist.remove(entry_id, actor())
    return back("They are off the waitlist.")


def _new_dates(product: Product) -> list[DateChange]:
    """With no weekday ticked, the first day's own. With no last day, just the one."""
    repeat = forms.filled_in("from", "time", "capacity", "venue", "teacher")
    repeat["until"] = request.form.get("until") or repeat.get("from", "")
    repeat["weekdays"] = request.form.getlist("weekdays") or list(WEEKDAYS)
    repeat["skip"] = re.findall(r"[^\s,;]+", request.form.get("skip", ""))
    made = plan(_document(product, repeats=[repeat]), shop()).dates
    if not request.form.getlist("weekdays"):
        weekday = date_type.fromisoformat(repeat["from"]).weekday()
        made = [
            date for date in made if date.starts_at.astimezone(shop().timezone).weekday() == weekday
        ]
    existing = {date.starts_at for date in dates.of_product(product.slug)}
    if not (new := [date for date in made if date.starts_at not in existing]):
        raise Invalid("That makes no new dates: each exists already, or is skipped.")
    return new


def _entry(date: DateChange, product: Product) -> dict[str, Any]:
    """Its ref is one that no date has, so that adding dates can never change one."""
    local = date.starts_at.astimezone(shop().timezone)
    refs = [ref_of(product.slug[:55], local, with_time=with_time) for with_time in (False, True)]
    taken = {each.ref for each in dates.availability(ClassDate.ref.in_(refs))}
    ref = next((each for each in refs if each not in taken), f"{refs[1]}-{secrets.token_hex(2)}")
    return {"ref": ref, "starts": date.starts_at, "capacity": date.capacity, **date.details}


def _document(product: Product, **more: Any) -> dict[str, Any]:
    return {"products": {product.slug: entry_of_product(shop(), product) | more}}


def _to_roster(date: ClassDate, message: str) -> Response:
    flash(message, "done")
    return redirect(url_for("staff.dates.roster", ref=date.ref), 303)
