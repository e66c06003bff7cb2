"""Nurture codes."""

from datetime import timedelta
from typing import Annotated

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue
from pydantic import BeforeValidator, Field

from blueprints import forms
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from gateways import clock
from rules.catalogue_file import Currency, Positive
from rules.emails import Email
from rules.errors import invalid
from rules.money import LARGEST_AMOUNT, to_minor
from rules.quote import Discount
from rules.wording import count, spaced
from services.grants import codes
from services.reports import figures
from services.reports import lists as queries

blueprint = Blueprint("codes", __name__, url_prefix="/codes")

_LARGEST_BATCH = 1000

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
    percent: (
        Annotated[int, Field(ge=1, le=100), BeforeValidator(lambda typed: typed.rstrip("% "))]
        | None
    ) = None
    amount: Positive | None = None
    currency: Currency | None = None

    def discount(self, code: str | None = None) -> Discount:
        if self.amount is None:
            return Discount(code, self.percent)
        currency = self.currency or shop().currency
        try:
            return Discount(
                code, self.percent, min(to_minor(self.amount, currency), LARGEST_AMOUNT), currency
            )
        except ValueError as error:
            raise invalid("amount", str(error)) from None


class CodeForm(DiscountForm):
    code: str | None = None
    email: Email | None = None
    days: Annotated[int, Field(ge=1, le=3650)] | None = None
    copies: int = Field(1, ge=1, le=_LARGEST_BATCH)


@blueprint.get("")
def page() -> ResponseReturnValue:
    view = lists.chosen()
    if view in ("", "released"):
        activity = queries.code_activity(lists.search(), releases_only=bool(view))
        results = figures.code_results(clock.now() - timedelta(days=30))
        return lists.respond(
            "codes", activity, _ACTIVITY_COLUMNS, of_activity=True, results=results
        )
    return lists.respond(
        "codes", queries.codes(lists.search(), view), _CODE_COLUMNS, of_activity=False
    )


@blueprint.route("/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    shop()
    with forms.showing_problems():
        if forms.is_posted():
            form = forms.read(CodeForm)
            expires_at = clock.now() + timedelta(days=form.days) if form.days else None
            made = codes.issue(
                form.discount(form.code),
                actor(),
                email=form.email,
                expires_at=expires_at,
                copies=form.copies,
            )
            flash(f"Issued {made[0].code if len(made) == 1 else count(len(made), 'code')}.", "done")
            return redirect(url_for(".page", view="available"), 303)
    return forms.page("staff/code_form.html")


@blueprint.post("/<code>/revoke")
def revoke(code: str) -> ResponseReturnValue:
    codes.revoke(codes.get(code), actor())
    return back(f"{code} is revoked.")
