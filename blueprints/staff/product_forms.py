"""The forms for a product, and for its variants and add-ons."""

from typing import Any, Self

from wtforms import BooleanField, Field, widgets

from blueprints import fields
from blueprints.layout import shop
from blueprints.staff.catalogue_forms import EntryForm
from rules.errors import invalid
from rules.products import Kind, Product
from rules.questions import questions_of
from services.catalogue import files
from services.context import settings

_DELIVERIES = {
    "files": "As files, which I upload here",
    "link": "By the access link below",
    "elsewhere": "By my own app, or by hand",
}
_MOST_QUESTIONS = 10
_OF_GOODS = ("variant_name", "first_time_only", "regional", "tax_rate", "tax_code")
_OF_A_CLASS = (
    *_OF_GOODS,
    *("access_link", "minutes", "venue", "teacher", "tell", "cutoff_minutes", "waivers"),
    "what_to_bring",
)
# The fields that only some kinds have.
_OF_KIND = {
    Kind.DIGITAL: (*_OF_GOODS, "access_link", "delivery", "activations"),
    Kind.CLASS: _OF_A_CLASS,
    Kind.COURSE: _OF_A_CLASS,
    Kind.PACK: (*_OF_GOODS, "access_link", "credits", "valid_days", "classes"),
    Kind.BUNDLE: (*_OF_GOODS, "contains"),
    Kind.GIFT_CARD: (),
    Kind.MEMBERSHIP: (*_OF_GOODS, "access_link", "interval", "credits", "classes", "contains"),
}


class PricedForm(EntryForm):
    name = fields.Text("Name", longest=None, required=True)
    price = fields.Amount("Standard price", required=True)
    on_sale = BooleanField("On sale")

    @classmethod
    def with_prices(
        cls, saved: dict[str, Any], shown: dict[str, Any], more: dict[str, object], regional: bool
    ) -> Self:
        """The form, with a price field for each region if the product has regional prices."""
        prices = {
            f"prices.{region.slug}": fields.Amount(region.name, region.currency)
            for region in shop().regions.values()
            if regional
        }
        fixed = {f"prices.{key}": price for key, price in saved.get("prices", {}).items()}
        form = cls.extended(prices | more)(edits=saved, data=saved | fixed | shown)
        form.price.currency = shop().currency
        return form

    @property
    def fixed_prices(self) -> list[fields.Amount]:
        return [field for field in self if field.name.startswith("prices.")]

    def entry(self) -> dict[str, Any]:
        entry = {name: value for name, value in self.stated().items() if "." not in name}
        entry["prices"] = {
            field.name.removeprefix("prices."): field.data
            for field in self.fixed_prices
            if field.data is not None
        }
        return entry


class ProductForm(PricedForm):
    description = fields.Paragraphs("Description", longest=None)
    group = fields.Text("Group", longest=None)
    what_to_bring = fields.Paragraphs("What to bring", longest=None)
    variant_name = fields.Text("What that price is called", longest=None)
    minutes = fields.Whole("Minutes", default=60)
    venue = fields.Text("Venue", longest=None)
    teacher = fields.Text("Teacher", longest=None)
    tell = BooleanField("Email those who have booked about a new venue or teacher", default=True)
    cutoff_minutes = fields.Whole("Booking closes this many minutes before the start", default=0)
    waivers = fields.Lines("What each seat must accept")
    credits = fields.Whole("Classes in the pack", required=True, default=10)
    valid_days = fields.Whole("Days valid", required=True, default=180)
    interval = fields.Radios(
        "Paid", choices={"month": "Monthly", "year": "Yearly"}, default="month"
    )
    classes = fields.Ticks("Good for")
    contains = fields.Ticks("What is in it")
    delivery = fields.Radios("How do buyers get it?", choices=_DELIVERIES)
    activations = fields.Whole("Give a licence key, for this many devices", (1, 1000))
    access_link = fields.Text("Access link", longest=None, widget=widgets.URLInput())
    first_time_only = BooleanField("Only for first-time customers")
    regional = BooleanField("Regional prices apply")
    tax_rate = fields.Percentage("Tax rate, in percent")
    tax_code = fields.Text("Stripe Tax code")

    @property
    def question_rows(self) -> list[tuple[Field, Field, Field]]:
        """For each question, the fields of its text, its choices and whether it is required."""
        rows = (f"questions.{number}" for number in range(_MOST_QUESTIONS))
        return [
            (self[f"{row}.text"], self[f"{row}.choices"], self[f"{row}.required"])
            for row in rows
            if f"{row}.text" in self
        ]

    def entry(self) -> dict[str, Any]:
        entry = super().entry()
        entry.pop("tell", None)
        entry.setdefault("tax_rate", None)
        if "delivery" in self:
            entry["delivered_elsewhere"] = entry.pop("delivery", None) == "elsewhere"
            devices = entry.pop("activations", None)
            entry["licence"] = devices and {"activations": devices}
        for text, choices, required in self.question_rows:
            if choices.data and not text.data:
                raise invalid(text.name, "Give the question, or take out its choices.")
            asked = {"text": text.data, "choices": choices.data, "required": required.data}
            entry["questions"] = entry.get("questions", []) + ([asked] if text.data else [])
        return entry


def product_form(slug: str | None, saved: dict[str, Any]) -> ProductForm:
    """The form, with only the fields that this kind of product has."""
    kind, its_own = saved["kind"], _OF_KIND[saved["kind"]]
    shown, rows = _question_rows(saved) if kind.has_dates else ({}, {})
    shown["activations"] = (saved.get("licence") or {}).get("activations")
    if slug:
        shown["delivery"] = files.delivery_of(shop().products[slug])
    is_membership = kind is Kind.MEMBERSHIP
    if is_membership:
        rows["credits"] = fields.Whole("Classes in each period")
    form = ProductForm.with_prices(saved, shown, rows, "regional" in its_own)
    form.classes.choices = _names_of(Kind.CLASS)
    can_contain = [Kind.DIGITAL] if is_membership else [Kind.DIGITAL, Kind.PACK]
    form.contains.choices = _names_of(*can_contain)
    form.drop({name for names in _OF_KIND.values() for name in names} - set(its_own))
    if is_membership and not (shop().has_classes or saved.get("classes")):
        form.drop(["classes", "credits"])
    if "tax_code" in form and not settings().stripe_tax:
        form.drop(["tax_code"])
    return form


def _names_of(*kinds: Kind) -> dict[str, str]:
    return {each.slug: each.name for each in shop().products.values() if each.kind in kinds}


def _question_rows(saved: dict[str, Any]) -> tuple[dict[str, Any], dict[str, object]]:
    """The saved values of the questions' fields, and the fields themselves."""
    asked = questions_of(saved.get("questions", []))
    shown = {
        f"questions.{number}.{name}": value
        for number, question in enumerate(asked)
        for name, value in vars(question).items()
    }
    rows: dict[str, object] = {}
    for number in range(_MOST_QUESTIONS):
        rows[f"questions.{number}.text"] = fields.Text(f"Question {number + 1}", longest=1000)
        rows[f"questions.{number}.choices"] = fields.Lines("Its choices")
        rows[f"questions.{number}.required"] = BooleanField("It must be answered")
    return shown, rows


class VariantForm(PricedForm):
    first = fields.TypedField("On sale from", name="from", widget=widgets.DateTimeLocalInput())
    until = fields.TypedField("Until", widget=widgets.DateTimeLocalInput())
    limit = fields.Whole("At most this many")
    credits = fields.Whole("Classes in the pack")
    valid_days = fields.Whole("Days valid")
    activations = fields.Whole("Devices")


class AddOnForm(PricedForm):
    required = BooleanField("Required: it is part of the price that is first shown")


def variant_form(product: Product, saved: dict[str, Any], *, is_add_on: bool) -> PricedForm:
    if is_add_on:
        return AddOnForm.with_prices(saved, {}, {}, product.regional)
    shown = {
        "first": fields.as_typed(saved.get("from"), shop().timezone),
        "until": fields.as_typed(saved.get("until"), shop().timezone),
    }
    form = VariantForm.with_prices(saved, shown, {}, product.regional)
    if product.interval:
        form.credits.label.text = "Classes in each period"
    terms = "credits", "valid_days", "activations"
    form.drop(name for name in terms if not getattr(product.default_variant, name))
    return form
