"""The catalogue's forms. Each only reads what is typed, and becomes a piece of a catalogue file,
which the catalogue's own rules then check.
"""

import re
from typing import Any
from zoneinfo import available_timezones

from wtforms import BooleanField, widgets

from blueprints import fields, forms
from blueprints.layout import shop
from rules.catalogue import Kind
from rules.catalogue_file import ECB, WEEKDAYS
from rules.countries import COUNTRIES
from rules.methods import LOCAL_METHODS
from rules.money import CURRENCIES
from services.catalogue import files

_DELIVERIES = {
    "files": "As files, which I upload here",
    "link": "By the access link below",
    "elsewhere": "By my own app, or by hand",
}
_OF_A_CLASS = ("minutes", "venue", "teacher", "tell", "cutoff_minutes", "questions", "waivers")
_OF_A_PACK = ("credits", "valid_days", "classes")


class EntryForm(forms.Form):
    # Of what it edits, in the file: "products.wheel".
    place = ""

    def stated(self, *leaving_out: str) -> dict[str, Any]:
        return {
            field.name: field.data
            for field in self
            if field.data is not None and field.name not in leaving_out
        }

    def add_problem(self, place: str, problem: str) -> None:
        """The rules name a place in a file, which would only be jargon here."""
        path = re.sub(r"\.(dates|repeats)\[\d+\]|\[\d+\]", "", place)
        table, _, slug = path.partition(".")
        if table not in ("products", "regions") or f"{path}.".startswith(f"{self.place}."):
            super().add_problem(path.removeprefix(f"{self.place}."), problem)
        else:
            other = getattr(shop(), table)[slug.partition(".")[0]]
            super().add_problem("", f"{other.name}: {problem}")


class ShopForm(EntryForm):
    place = "shop"

    name = fields.Text("Name", longest=None, required=True)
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
    cancel_hours = fields.Whole("Buyers can move or cancel until")
    cancel_gives = fields.Choice(
        "Cancelling gives", choices={"refund": "A refund", "credit": "A credit"}, default="refund"
    )
    local_methods = fields.Ticks(
        "Local methods at standard prices",
        choices={key: f"{each.label} ({each.currency})" for key, each in LOCAL_METHODS.items()},
    )

    def entry(self) -> dict[str, Any]:
        return {"cancel_hours": None} | self.stated("keep")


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


class ProductForm(EntryForm):
    name = fields.Text("Name", longest=None, required=True)
    description = fields.Paragraphs("Description", longest=None)
    price = fields.Amount("Standard price", required=True)
    minutes = fields.Whole("Minutes", default=60)
    venue = fields.Text("Venue", longest=None)
    teacher = fields.Text("Teacher", longest=None)
    tell = BooleanField("Email those who have booked about a new venue or teacher", default=True)
    cutoff_minutes = fields.Whole("Booking closes this many minutes before the start", default=0)
    questions = fields.Lines("Questions for each seat")
    waivers = fields.Lines("What each seat must accept")
    credits = fields.Whole("Classes in the pack", required=True, default=10)
    valid_days = fields.Whole("Days valid", required=True, default=180)
    classes = fields.Ticks("Good for")
    delivery = fields.Radios("How do buyers get it?", choices=_DELIVERIES)
    access_link = fields.Text("Access link", longest=None, widget=widgets.URLInput())
    on_sale = BooleanField("On sale")
    regional = BooleanField("Regional prices apply")

    @property
    def fixed_prices(self) -> list[fields.Amount]:
        return [field for field in self if field.name.startswith("prices.")]

    def entry(self) -> dict[str, Any]:
        entry = self.stated("tell", "delivery", *(field.name for field in self.fixed_prices))
        entry["prices"] = {
            field.name.removeprefix("prices."): field.data
            for field in self.fixed_prices
            if field.data is not None
        }
        if "delivery" in self:
            entry["delivered_elsewhere"] = self.delivery.data == "elsewhere"
        return entry


def product_form(slug: str | None, saved: dict[str, Any]) -> ProductForm:
    """With the fields of its kind, and a price for each region."""
    prices = {
        f"prices.{region.slug}": fields.Amount(region.name, region.currency)
        for region in shop().regions.values()
    }
    shown = saved | {f"prices.{key}": price for key, price in saved.get("prices", {}).items()}
    if slug:
        shown["delivery"] = files.delivery_of(shop().products[slug])
    form = ProductForm.extended(prices)(edits=saved, data=shown)
    form.price.currency = shop().currency
    form.classes.choices = {
        each.slug: each.name for each in shop().products.values() if each.kind is Kind.CLASS
    }
    its_own = {Kind.DIGITAL: ("delivery",), Kind.PACK: _OF_A_PACK}.get(saved["kind"], _OF_A_CLASS)
    for name in {"delivery", *_OF_A_PACK, *_OF_A_CLASS} - set(its_own):
        del form[name]
    return form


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


class DateForm(EntryForm):
    starts = fields.TypedField("Starts", required=True, widget=widgets.DateTimeLocalInput())
    capacity = fields.Whole("Seats", required=True)
    venue = fields.Text("Venue", longest=None)
    teacher = fields.Text("Teacher", longest=None)
    tell = BooleanField("Email those who have booked about a new venue or teacher", default=True)
