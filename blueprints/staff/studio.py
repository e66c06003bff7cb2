"""Add, change and cancel dates, and write to their attendees."""

import secrets
from datetime import date as date_type
from typing import Any

from flask import Blueprint, flash, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request
from werkzeug.wrappers import Response

from blueprints import fields, forms
from blueprints.answers import done, submission_key
from blueprints.layout import shop
from blueprints.staff.access import actor, back
from blueprints.staff.catalogue_forms import DateForm, NewDatesForm
from gateways import clock
from models import ClassDate
from models.states import SeatState
from rules.catalogue_change import DateChange, plan
from rules.catalogue_entries import entry_of_product
from rules.catalogue_file import WEEKDAYS
from rules.clashes import Slot
from rules.errors import Invalid
from rules.products import Product
from rules.repeats import ref_of
from rules.wording import count
from services.catalogue import catalogue, clashes, dates
from services.classes import cancellations, moves, notices, waitlist
from services.orders import orders

blueprint = Blueprint("studio", __name__, url_prefix="/dates")


class NoticeForm(forms.Form):
    subject = fields.Text("Subject", required=True)
    message = fields.Paragraphs("Message", longest=5000, required=True)


class CancelForm(forms.Form):
    note = fields.Paragraphs("A word for the email", longest=2000)


@blueprint.route("/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    """An HTMX request asks only for the preview."""
    form, preview = NewDatesForm(product=request.args.get("product")), None
    form.product.choices = {
        slug: each.name for slug, each in shop().products.items() if each.kind.has_dates
    }
    with form.answering():
        if form.validate_on_submit():
            product = shop().products[form.product.data]
            form.place = f"products.{product.slug}"
            preview = _new_dates(product, form)
            if not htmx_request.htmx:
                # Until it is saved, a new date's ref may be that of an older one.
                slots = [_slot(date, product, f"new {date.ref}") for date in preview]
                form.ask_first(clashes.as_warnings(clashes.caused_by(slots)), "Add them anyway")
                added = count(len(preview), "date")
                document = _document(product, dates=[_entry(date, product) for date in preview])
                catalogue.apply(document, actor(), f"Added {added} to {product.name}")
                if past := sum(date.starts_at < clock.now() for date in preview):
                    flash(f"That includes {past} in the past, which nobody can book.", "problem")
                return done(f"Added {added}.", url_for("staff.dates.page"))
    return form.page("staff/dates/add.html", preview=preview)


@blueprint.route("/<ref>/edit", methods=["GET", "POST"])
def edit(ref: str) -> ResponseReturnValue:
    date = dates.get(ref)
    saved = {
        "starts": fields.as_typed(date.starts_at, shop().timezone),
        "capacity": date.capacity,
        "venue": date.venue,
        "teacher": date.teacher,
        "unlisted": date.unlisted,
    }
    form = DateForm(edits=saved, data=saved)
    form.place = f"products.{date.product.slug}"
    with form.answering():
        if form.validate_on_submit():
            form.refuse_if_stale(entry := form.stated("tell"))
            product = shop().products[date.product.slug]
            document = _document(product, dates=[entry | {"ref": ref}])
            [changed] = plan(document, shop()).dates
            is_moved = changed.starts_at != date.starts_at
            place = entry["venue"] or product.venue, entry["teacher"] or product.teacher
            # The email about a new time names the place too.
            is_elsewhere = place != (date.where, date.who) and not date.is_off(clock.now())
            is_told = form.tell.data and is_elsewhere and not is_moved
            emailed = notices.who_is_emailed(
                [date] if is_moved or is_told else [], of_new_time=is_moved
            )
            slots = [] if date.cancelled_at else [_slot(changed, product, ref)]
            form.ask_first(
                [*clashes.as_warnings(clashes.caused_by(slots)), *emailed],
                "Save, and tell them" if emailed else "Save it anyway",
            )
            catalogue.apply(
                document,
                actor(),
                f"Saved the date {ref}",
                then=lambda: notices.queue_new_place([date] if is_told else []),
            )
            return _to_roster(date, "The date is saved.", sends_mail=bool(emailed))
    return form.page("staff/dates/edit.html", date=date)


@blueprint.route("/<ref>/cancel", methods=["GET", "POST"])
def cancel(ref: str) -> ResponseReturnValue:
    date, as_credit, form = dates.get(ref), "credit" in request.args, CancelForm()
    with form.answering():
        if form.validate_on_submit():
            if date.cancelled_at:
                raise Invalid("This date has been cancelled already.")
            cancellations.cancel(date, actor(), as_credit=as_credit, note=form.note.data)
            message = "The date is cancelled, and everyone on it with an address is being told."
            return _to_roster(date, message, sends_mail=True)
    return form.page(
        "staff/dates/cancel.html",
        date=date,
        dues=cancellations.preview(date, as_credit=as_credit),
        unpaid=len(notices.orders_on(date, SeatState.HELD)),
        as_credit=as_credit,
        others=[
            each
            for each in dates.booked_together(date)
            if each is not date and not each.is_off(clock.now())
        ],
    )


@blueprint.route("/<ref>/write", methods=["GET", "POST"])
def write(ref: str) -> ResponseReturnValue:
    date, form = dates.get(ref), NoticeForm()
    with form.answering():
        if form.validate_on_submit():
            subject, message = form.subject.data, form.message.data
            sent = notices.write_to(date, subject, message, submission_key(), actor())
            return _to_roster(date, f"It is on its way to {count(sent, 'buyer')}.", sends_mail=True)
    return form.page("staff/dates/write.html", date=date, buyers=notices.count_readers([date]))


@blueprint.route("/lines/<id:line_id>/move", methods=["GET", "POST"])
def move(line_id: int) -> ResponseReturnValue:
    line, form = orders.line(line_id), forms.MoveForm()
    with form.answering():
        if forms.is_posted():
            moves.move(line, to := dates.get(form.chosen()), actor())
            told = "Its buyer is being told" if line.order.email else "Tell its buyer yourself"
            return _to_roster(to, f"The seat is moved. {told}.", sends_mail=bool(line.order.email))
    form.date.choices = {
        date.ref: f"{date.when_and_where(shop())} ({date.free} free)"
        for date in moves.choices(line, unlisted_too=True)
        if date.free
    }
    return form.page("staff/dates/move.html", line=line)


@blueprint.post("/waitlist/<id:entry_id>/remove")
def remove_from_waitlist(entry_id: int) -> ResponseReturnValue:
    waitlist.remove(entry_id, actor())
    return back("They are off the waitlist.")


def _new_dates(product: Product, form: NewDatesForm) -> list[DateChange]:
    """With no weekday ticked, it takes the first day's. With no last day, it makes one date."""
    repeat = {"until": form.first.data} | form.stated("product")
    repeat["weekdays"] = form.weekdays.data or list(WEEKDAYS)
    made = plan(_document(product, repeats=[repeat]), shop()).dates
    if not form.weekdays.data:
        weekday = date_type.fromisoformat(form.first.data).weekday()
        made = [
            date for date in made if date.starts_at.astimezone(shop().timezone).weekday() == weekday
        ]
    existing = {date.starts_at for date in dates.of_product(product.slug)}
    if not (new := [date for date in made if date.starts_at not in existing]):
        raise Invalid("That makes no new dates: each exists already, or is skipped.")
    return new


def _slot(date: DateChange, product: Product, ref: str) -> Slot:
    venue, teacher = date.details.get("venue", ""), date.details.get("teacher", "")
    return clashes.slot_of(product, ref, date.starts_at, venue, teacher)


def _entry(date: DateChange, product: Product) -> dict[str, Any]:
    """The date's entry, with a ref that no date has yet, so that adding can never change one."""
    local = date.starts_at.astimezone(shop().timezone)
    refs = [ref_of(product.slug[:55], local, with_time=with_time) for with_time in (False, True)]
    taken = {each.ref for each in dates.availability(ClassDate.ref.in_(refs))}
    ref = next((each for each in refs if each not in taken), f"{refs[1]}-{secrets.token_hex(2)}")
    if date.details.get("unlisted"):  # its ref is its link, so nobody must be able to guess it
        ref = f"{refs[0]}-{secrets.token_hex(6)}"
    return {"ref": ref, "starts": date.starts_at, "capacity": date.capacity, **date.details}


def _document(product: Product, **more: Any) -> dict[str, Any]:
    return {"products": {product.slug: entry_of_product(shop(), product) | more}}


def _to_roster(date: ClassDate, message: str, *, sends_mail: bool) -> Response:
    return done(message, url_for("staff.dates.roster", ref=date.ref), sends_mail=sends_mail)
