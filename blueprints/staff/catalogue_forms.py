"""The catalogue's forms.

Each only reads what is typed, and turns it into a piece of a catalogue file. The rules for such a
file then check it.
"""

import re
from collections.abc import Container, Iterable
from itertools import count
from typing import Any
from zoneinfo import available_timezones

from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request
from wtforms import BooleanField, widgets

from blueprints import fields, forms
from blueprints.layout import shop
from rules.catalogue_file import ECB, WEEKDAYS
from rules.countries import COUNTRIES
from rules.methods import LOCAL_METHODS
from rules.money import CURRENCIES
from rules.text import folded

_UNLISTED = "Unlisted: only those who have its link can book it"

# One mistyped rate can be a problem for every product.
_MOST_PROBLEMS, _MORE_PROBLEMS = 5, "There are more problems besides these."


class EntryForm(forms.Form):
    # Where its entry is in a catalogue file, such as "products.wheel".
    place = ""

    def stated(self, *leaving_out: str) -> dict[str, Any]:
        return {
            field.name: field.data
            for field in self
            if field.data is not None and field.name not in leaving_out
        }

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            del self[name]

    def previewed(self, template: str, **values: Any) -> ResponseReturnValue:
        """Like `page`, but HTMX's request for a preview gets a 200 even if the form has errors."""
        text, status = self.page(template, **values)
        return text, 200 if htmx_request.htmx else status

    def add_problem(self, place: str, problem: str) -> None:
        """Put a problem beside its field, given its place in a catalogue file."""
        path = re.sub(r"\.(dates|repeats)\[\d+\]|\[\d+\]", "", place)
        table, _, slug = path.partition(".")
        if table not in ("products", "regions") or f"{path}.".startswith(f"{self.place}."):
            super().add_problem(path.removeprefix(f"{self.place}."), problem)
        elif len(self.form_errors) < _MOST_PROBLEMS:
            other = getattr(shop(), table)[slug.partition(".")[0]]
            super().add_problem("", f"{other.name}: {problem}")
        elif _MORE_PROBLEMS not in self.form_errors:
            self.form_errors.append(_MORE_PROBLEMS)


class ShopForm(EntryForm):
    place = "shop"

    name = fields.Text("Name", longest=None, required=True)
    country = fields.Choice("Country", choices={"": "Not given", **COUNTRIES}, default="")
    currency = fields.Choice("Currency", choices=fields.as_choices(CURRENCIES), default="GBP")
    timezone = fields.Choice(
        "Time zone",
        choices=lambda: fields.as_choices(available_timezones()),
        default="Europe/London",
    )
    keep = fields.Radios(
        "In the new time zone, the dates to come keep",
        choices={"clock": "Their time on the clock", "moment": "Their moment in time"},
        default="clock",
    )
    seller = fields.Paragraphs("Seller’s details", longest=None)
    tax_rate = fields.Percentage("Tax rate, in percent")
    cancel_hours = fields.Whole("Buyers can move or cancel until")
    cancel_gives = fields.Choice(
        "Cancelling gives", choices={"refund": "A refund", "credit": "A credit"}, default="refund"
    )
    local_methods = fields.Ticks(
        "Local methods at standard prices",
        choices={key: f"{each.label} ({each.currency})" for key, each in LOCAL_METHODS.items()},
    )

    def entry(self) -> dict[str, Any]:
        emptied = {name: None for name in ("cancel_hours", "tax_rate") if name in self}
        return emptied | self.stated("keep") | {"country": self.country.data or None}


class RegionForm(EntryForm):
    name = fields.Text("Name", longest=None, required=True)
    countries = fields.CommaList("Countries")
    currency = fields.Choice("Currency", choices=fields.as_choices(CURRENCIES))
    rate = fields.Rate("Rate")
    follows_ecb = BooleanField("Use the European Central Bank’s rate instead, refreshed daily")
    factor = fields.Rate("Factor", default=1)
    step = fields.Amount("Step", default=0, render_kw={"inputmode": "text"})  # for a minus sign
    round_to = fields.Amount("Round to")
    can_be_chosen = BooleanField(
        "If it is discounted, let a visitor pick it by hand. Their card is checked."
    )
    local_methods = fields.Ticks(
        "Local methods",
        choices={key: f"{it.label} ({COUNTRIES[it.country]})" for key, it in LOCAL_METHODS.items()},
    )

    def __init__(self, **more: Any) -> None:
        super().__init__(**more)
        self.step.currency = shop().currency

    def entry(self) -> dict[str, Any]:
        return self.stated("follows_ecb") | ({"rate": ECB} if self.follows_ecb.data else {})


def region_form(saved: dict[str, Any]) -> RegionForm:
    follows = {"rate": None, "follows_ecb": True} if saved.get("rate") == ECB else {}
    return RegionForm(edits=saved, data=saved | follows)


class NewDatesForm(EntryForm):
    product = fields.Choice("Class or course")
    first = fields.TypedField("First day", name="from", required=True, widget=widgets.DateInput())
    time = fields.TypedField("Time", required=True, widget=widgets.TimeInput())
    capacity = fields.Whole("Seats", required=True)
    until = fields.TypedField("Repeat weekly until", widget=widgets.DateInput())
    weekdays = fields.Ticks("On these days", choices={day: day.capitalize() for day in WEEKDAYS})
    skip = fields.CommaList("Days to skip")
    venue = fields.Text("Venue", longest=None)
    teacher = fields.Text("Teacher", longest=None)
    unlisted = BooleanField(_UNLISTED)


class DateForm(EntryForm):
    starts = fields.TypedField("Starts", required=True, widget=widgets.DateTimeLocalInput())
    capacity = fields.Whole("Seats", required=True)
    venue = fields.Text("Venue", longest=None)
    teacher = fields.Text("Teacher", longest=None)
    unlisted = BooleanField(_UNLISTED)
    tell = BooleanField("Email those who have booked about a new venue or teacher", default=True)


def new_slug(name: str | None, taken: Container[str], fallback: str) -> str:
    base = "-".join(re.findall("[a-z0-9]+", folded(name or "")))[:50] or fallback
    return next(slug for n in count(1) if (slug := base if n == 1 else f"{base}-{n}") not in taken)
