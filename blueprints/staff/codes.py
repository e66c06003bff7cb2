"""Nurture codes."""

from datetime import timedelta
from typing import Any

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from gateways import clock
from models.states import CodeState
from rules.errors import invalid
from rules.money import LARGEST_AMOUNT, to_major, to_minor
from rules.quote import Discount
from rules.wording import count, spaced
from services.grants import codes
from services.reports import figures
from services.reports import lists as queries
from services.reports.listing import Listing

blueprint = Blueprint("codes", __name__, url_prefix="/codes")

_LARGEST_BATCH = 1000

_VIEWS = {
    "": "Recent activity",
    "released": "Released",
    "available": "Available",
    "reserved": "Reserved",
    "redeemed": "Redeemed",
    "expired": "Expired",
}
_OF_ACTIVITY = ("", "released")
_ACTIVITY_COLUMNS: lists.Columns = {
    "Code": lambda row: row.code.code,
    "Order": lambda row: row.order.public_id,
    "Email": lambda row: row.order.email,
    "Reserved": lambda row: row.reserved_at,
    "Released": lambda row: row.released_at,
    "Why": lambda row: spaced(row.released_for),
    "Redeemed": lambda row: row.order.paid_at,
}
_CODE_COLUMNS: lists.Columns = {
    "Code": lambda code: code.code,
    "State": lambda code: code.state_at(clock.now()),
    "Percent": lambda code: code.percent,
    "Amount": lambda code: code.amount and lists.major(code.amount, code.currency),
    "Currency": lambda code: code.currency,
    "Email": lambda code: code.email,
    "Issued": lambda code: code.created_at,
    "Expires": lambda code: code.expires_at,
}


class DiscountForm(forms.Form):
    percent = fields.Whole("Percent off", (1, 100), "%")
    amount = fields.Amount("Or amount off")
    currency = fields.Choice("Its currency", default=lambda: shop().currency)

    def __init__(self, **more: Any) -> None:
        super().__init__(**more)
        self.currency.choices = fields.as_choices({*shop().currencies, self.currency.object_data})

    def discount(self, code: str | None = None) -> Discount:
        if self.amount.data is None:
            return Discount(code, self.percent.data)
        currency = self.currency.data
        try:
            amount = to_minor(min(self.amount.data, to_major(LARGEST_AMOUNT, currency)), currency)
        except ValueError as error:
            raise invalid("amount", str(error)) from None
        return Discount(code, self.percent.data, amount, currency)


class CodeForm(DiscountForm):
    copies = fields.Whole("How many", (1, _LARGEST_BATCH), default=1)
    days = fields.Whole("Days valid", (1, 3650))
    code = fields.Text("Code")
    email = fields.Email("Only for this email address")


@blueprint.get("")
def page() -> ResponseReturnValue:
    if lists.chosen() not in _OF_ACTIVITY:
        return lists.respond("codes", _VIEWS, _listing, _CODE_COLUMNS, of_activity=False)
    results = figures.code_results(clock.now() - timedelta(days=30))
    return lists.respond(
        "codes", _VIEWS, _listing, _ACTIVITY_COLUMNS, of_activity=True, results=results
    )


def _listing(view: str) -> Listing:
    if view in _OF_ACTIVITY:
        return queries.code_activity(lists.search(), releases_only=bool(view))
    return queries.codes(lists.search(), view)


@blueprint.route("/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    form = CodeForm()
    with form.answering():
        if form.validate_on_submit():
            made = codes.issue(
                form.discount(form.code.data),
                actor(),
                email=form.email.data or None,
                expires_at=form.days.data and clock.now() + timedelta(days=form.days.data),
                copies=form.copies.data,
            )
            issued = made[0].code if len(made) == 1 else count(len(made), "code")
            return done(f"Issued {issued}.", url_for(".page", view="available"))
    return form.page("staff/code_form.html")


@blueprint.post("/<code>/revoke")
def revoke(code: str) -> ResponseReturnValue:
    codes.revoke(found := codes.get(code), actor())
    if found.state is CodeState.RESERVED:
        return back(f"{code} is revoked, but is honoured in the checkout that has it now.")
    return back(f"{code} is revoked.")
