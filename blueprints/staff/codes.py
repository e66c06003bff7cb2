"""Discount codes."""

from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from typing import Any

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue
from wtforms import BooleanField, widgets

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from gateways import clock
from rules.codes import MOST_USES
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
    "Starts": lambda code: code.starts_at,
    "Products": lambda code: "; ".join(code.products),
    "Uses allowed": lambda code: code.uses,
    "For each customer": lambda code: code.per_customer,
    "Used": lambda code: code.redeemed,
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
        amount = fields.in_minor_units(self.amount, self.currency.data)
        return Discount(code, self.percent.data, amount, self.currency.data)


class CodeForm(DiscountForm):
    copies = fields.Whole("How many codes", (1, _LARGEST_BATCH), default=1)
    days = fields.Whole("Days valid", (1, 3650))
    code = fields.Text("Code")
    email = fields.Email("Only for this email address")
    uses = fields.Whole("Uses of each code", (1, MOST_USES), default=1)
    unlimited = BooleanField("Any number of uses")
    per_customer = fields.Whole("Uses for each customer", (1, MOST_USES))
    starts = fields.TypedField("Starts", widget=widgets.DateTimeLocalInput())
    products = fields.Ticks("Only for")

    def promotion(self) -> Discount:
        off = self.discount(self.code.data)
        return replace(off, products=self.products.data or (), per_customer=self.per_customer.data)

    def conditions(self) -> codes.Conditions:
        starts = fields.as_moment(self.starts, shop().timezone)
        valid_from = max(starts or clock.now(), clock.now())
        ends = valid_from + timedelta(days=self.days.data) if self.days.data else None
        uses = None if self.unlimited.data else self.uses.data
        return codes.Conditions(self.email.data or None, uses, starts, ends)


@blueprint.get("")
def page() -> ResponseReturnValue:
    if lists.chosen() not in _OF_ACTIVITY:
        of_all = cache(partial(figures.revenue_of_codes, None))
        columns = {**_CODE_COLUMNS, "Revenue": lambda code: _in_words(of_all()[code.id])}
        revenue_of = figures.revenue_of_codes
        return lists.respond(
            "codes", _VIEWS, _listing, columns, of_activity=False, revenue_of=revenue_of
        )
    results = figures.code_results(clock.now() - timedelta(days=30))
    return lists.respond(
        "codes", _VIEWS, _listing, _ACTIVITY_COLUMNS, of_activity=True, results=results
    )


def _in_words(amounts: dict[str, int]) -> str:
    return "; ".join(f"{currency} {lists.major(n, currency)}" for currency, n in amounts.items())


def _listing(view: str) -> Listing:
    if view in _OF_ACTIVITY:
        return queries.code_activity(lists.search(), releases_only=bool(view))
    return queries.codes(lists.search(), view)


@blueprint.route("/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    form = CodeForm()
    goods = (each for each in shop().products.values() if not each.kind.is_money)
    form.products.choices = {each.slug: each.name for each in goods}
    with form.answering():
        if form.validate_on_submit():
            made = codes.issue(form.promotion(), actor(), form.conditions(), form.copies.data)
            issued = made[0].code if len(made) == 1 else count(len(made), "code")
            return done(f"Issued {issued}.", url_for(".page", view="available"))
    return form.page("staff/code_form.html")


@blueprint.post("/<code>/revoke")
def revoke(code: str) -> ResponseReturnValue:
    codes.revoke(found := codes.get(code), actor())
    if found.taken > found.redeemed:
        return back(f"{code} is revoked, but is honoured in the checkout that has it now.")
    return back(f"{code} is revoked.")
