"""Customers: the list, each person's page, and merging two records."""

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.member_view import MembershipView
from blueprints.staff import lists
from blueprints.staff.access import actor
from rules.errors import invalid
from services.customers import customers, notes
from services.grants import gift_cards
from services.reports import people
from services.upkeep import merging

blueprint = Blueprint("customers", __name__, url_prefix="/customers")

_VIEWS = {"": "Everyone", "credits": "With credits", "unsubscribed": "Unsubscribed"}
_COLUMNS: lists.Columns = {
    "Email": lambda row: row.customer.email,
    "Name": lambda row: row.customer.name,
    "Since": lambda row: row.customer.created_at,
    "Orders": lambda row: row.orders,
    "Last order": lambda row: row.last_bought,
    "Credits": lambda row: row.credits,
    "Unsubscribed": lambda row: row.is_unsubscribed,
}


class NoteForm(forms.Form):
    text = fields.Paragraphs("A new note", longest=2000, required=True)


class MergeForm(forms.Form):
    email = fields.Email("The other record’s email address", required=True)
    keep = fields.Radios("The address to keep", default="this")


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "customers",
        {key: name for key, name in _VIEWS.items() if key != "credits" or shop().has_classes},
        lambda view: people.listing(lists.search(), view),
        _COLUMNS,
    )


@blueprint.route("/<id:customer_id>", methods=["GET", "POST"])
def person(customer_id: int) -> ResponseReturnValue:
    form = NoteForm()
    with form.answering():
        if form.validate_on_submit():
            notes.add(customer_id, form.text.data, actor())
            return done("The note is saved.", _url_of(customer_id))
    customer = customers.get(customer_id)
    if customer.id != customer_id and not forms.is_posted():
        return redirect(_url_of(customer.id))
    return form.page(
        "staff/customer.html",
        person=people.person(customer),
        view_of=MembershipView,
        most_shown=people.MOST_SHOWN,
        state_of=gift_cards.state_of,
    )


@blueprint.post("/<id:customer_id>/notes/<id:note_id>/remove")
def remove_note(customer_id: int, note_id: int) -> ResponseReturnValue:
    notes.remove(customers.get(customer_id), note_id, actor())
    return done("The note is removed.", _url_of(customer_id))


@blueprint.post("/<id:customer_id>/unsubscribe")
def unsubscribe(customer_id: int) -> ResponseReturnValue:
    notes.record_unsubscription(customer_id, actor())
    return done("They will get no more news or offers.", _url_of(customer_id))


@blueprint.route("/<id:customer_id>/merge", methods=["GET", "POST"])
def merge(customer_id: int) -> ResponseReturnValue:
    this, form = customers.get(customer_id), MergeForm()
    form.keep.choices = {"this": this.email, "other": "The other one"}
    with form.answering():
        if form.validate_on_submit():
            if (other := customers.by_email(form.email.data)) is None:
                raise invalid("email", "No customer has that address.")
            if other is this and (form.email.data != this.email or this.id != customer_id):
                return done("Those records have been merged already.", _url_of(this.id))
            old, kept = (other, this) if form.keep.data == "this" else (this, other)
            form.ask_first(merging.consequences(old, kept), "Merge them for good")
            merging.merge(old.email, kept.email, actor())
            return done("The two records are now one.", _url_of(kept.id))
    # Looked up again, since a refusal can mean that someone else has just merged this record.
    return form.page("staff/customer_merge.html", customer=customers.get(customer_id))


def _url_of(customer_id: int) -> str:
    return url_for(".person", customer_id=customer_id)
