"""Parity's one switch, over a table of what every country would pay."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from babel.core import get_global
from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request
from wtforms import BooleanField

from blueprints import fields
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor
from blueprints.staff.catalogue_forms import EntryForm
from rules import price_levels
from rules.catalogue import Catalogue
from rules.catalogue_change import plan
from rules.catalogue_entries import entry_of_parity
from rules.countries import COUNTRIES
from rules.parity import Parity
from rules.price_levels import Level
from rules.products import Product
from rules.regions import Price, Region
from rules.wording import count
from services.catalogue import catalogue

blueprint = Blueprint("parity", __name__, url_prefix="/catalogue/parity")

_USUAL_DISCOUNT = 60


class ParityForm(EntryForm):
    place = "parity"

    home = fields.Choice("Your home country")
    max_discount = fields.Whole("Largest discount", (0, 99), "%", required=True)
    local_currencies = BooleanField(
        "Charge in local currencies, such as rupees with UPI and reais with Pix"
    )
    can_be_chosen = BooleanField("Let a visitor pick a cheaper country. Their card is checked.")
    left_out = fields.Ticks("Left out", name="except", choices=COUNTRIES)
    product = fields.Choice("Show the price of", validate_choice=False)

    def factor_of(self, code: str) -> Any:
        return self[f"factors.{code}"]

    def entry(self) -> dict[str, Any]:
        factors = {code: self.factor_of(code).data for code in COUNTRIES}
        return self.stated("product", *(f"factors.{code}" for code in COUNTRIES)) | {
            "factors": {code: factor for code, factor in factors.items() if factor is not None}
        }


_WholeForm = ParityForm.extended(
    {f"factors.{code}": fields.Rate(f"Factor for {name}") for code, name in COUNTRIES.items()}
)


@dataclass(frozen=True)
class Row:
    code: str
    level: Level | None
    factor_by_level: Decimal
    region: Region
    price: Price | None
    note: str


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    parity = shop().parity or Parity(_likely_home(), _USUAL_DISCOUNT, enabled=False)
    saved = entry_of_parity(parity)
    shown = saved | {f"factors.{code}": factor for code, factor in parity.factors.items()}
    form = _WholeForm(
        edits=saved,
        data=shown | {"left_out": parity.left_out, "product": request.args.get("product")},
    )
    form.home.choices = {code: COUNTRIES[code] for code in COUNTRIES if code in _levels(shop())}
    regional = {each.slug: each for each in shop().products.values() if each.regional}
    form.product.choices = {slug: each.name for slug, each in regional.items()}
    preview = replace(shop(), parity=replace(parity, enabled=True))
    with form.answering():
        if "turn_off" in request.form:  # whatever else has been typed
            catalogue.apply({"parity": saved | {"enabled": False}}, actor(), "Turned parity off")
            return done("Parity is off.", url_for("staff.catalogue.page"))
        if form.validate_on_submit():
            entry = form.entry()
            preview = plan({"parity": entry}, shop()).catalogue
            if not (htmx_request.htmx or "preview" in request.form):
                return _save(form, entry, preview)
    product = regional.get(form.product.data) or next(iter(regional.values()), None)
    return form.previewed(
        f"staff/catalogue/{'_parity_preview' if htmx_request.htmx else 'parity'}.html",
        is_on=parity.enabled,
        preview=preview,
        rows=list(_rows(preview, product)),
        year=price_levels.newest_year(shop().levels),
    )


def _save(form: ParityForm, entry: dict[str, Any], after: Catalogue) -> ResponseReturnValue:
    assert after.parity
    form.refuse_if_stale(entry_of_parity(after.parity))
    outcome = f"Parity is on. {effect_of_parity(after)}"
    catalogue.apply({"parity": entry}, actor(), f"Saved the prices for the world. {outcome}")
    return done(outcome, url_for("staff.catalogue.page"))


@blueprint.app_template_global()
def effect_of_parity(of: Catalogue) -> str:
    if not of.parity_regions:
        return "No country has a lower price, since a discount of a tenth or less is not given."
    if not any(product.regional for product in of.on_sale):
        return "It changes nothing yet, since no product on sale has regional prices."
    return f"{count(len(of.parity_regions), 'country has', 'countries have')} a lower price."


def _levels(of: Catalogue) -> price_levels.Levels:
    return price_levels.recent(of.levels)


def _likely_home() -> str:
    country = shop().country or str(get_global("zone_territories").get(shop().timezone.key))
    return country if country in _levels(shop()) else "US"


def _rows(preview: Catalogue, product: Product | None) -> Iterator[Row]:
    parity, levels = preview.parity, _levels(preview)
    assert parity
    for code in COUNTRIES:
        region = preview.region_for(code)
        price = preview.price(product, region) if product else None
        if region.slug in preview.regions:
            note = f"your region {region.name}"
        elif region is not preview.standard:
            note = ""
        elif code in parity.left_out:
            note = "left out"
        elif code in parity.factors:
            note = "standard, as any factor from 0.9 up"
        else:
            note = "standard" if code in levels else "standard: no recent figure"
        by_level = parity.factor_by_level(code, levels)
        yield Row(code, preview.levels.get(code), by_level, region, price, note)
