"""Edit the shop, its products and its regions. Each form becomes a piece of a catalogue file."""

import re
from collections.abc import Container
from itertools import count
from typing import Any
from zoneinfo import available_timezones

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request

from blueprints import forms, visitor
from blueprints.layout import shop, shop_if_any
from blueprints.shop import pricing
from blueprints.staff import lists
from blueprints.staff.access import actor
from rules import small_prices
from rules.catalogue import Catalogue, Kind
from rules.catalogue_change import plan
from rules.catalogue_entries import entry_of_product, entry_of_region, entry_of_shop
from rules.errors import NotFound
from rules.methods import LOCAL_METHODS
from rules.money import CURRENCIES
from rules.text import folded
from services.catalogue import catalogue, files
from services.reports.listing import InMemory

blueprint = Blueprint("catalogue", __name__, url_prefix="/catalogue")
blueprint.add_app_template_global(small_prices.warnings, "small_prices")


@blueprint.get("")
def page() -> str:
    words = folded(lists.search()).split()
    found = [
        each
        for each in shop().products.values()
        if all(word in folded(each.name) for word in words)
    ]
    return render_template(
        "staff/catalogue/index.html",
        bare=files.products_with_nothing_to_give(),
        **lists.page_of(InMemory(found)),
    )


@blueprint.get("/pricing")
def see_pricing() -> str:
    visitor.view_as(request.args.get("country", ""))
    g.previewing = True
    return pricing.page()


@blueprint.route("/shop", methods=["GET", "POST"])
def edit_shop() -> ResponseReturnValue:
    current = shop_if_any()
    entry = forms.filled_in("name", "currency", "timezone") | _methods() | _texts("seller")
    entry |= {"cancel_hours": None} | forms.filled_in("cancel_hours", "cancel_gives")
    saved = entry_of_shop(current) if current else {}
    return _edit("shop", None, entry, saved, zones=sorted(available_timezones()))


@blueprint.route("/products/new", methods=["GET", "POST"])
@blueprint.route("/products/<slug>/edit", methods=["GET", "POST"])
def edit_product(slug: str | None = None) -> ResponseReturnValue:
    if slug and slug not in shop().products:
        raise NotFound("There is no such product.")
    kind = Kind(asked) if (asked := request.args.get("kind", "")) in list(Kind) else Kind.DIGITAL
    blank = {"kind": kind, "regional": kind is Kind.DIGITAL, "on_sale": True}
    saved = entry_of_product(shop(), shop().products[slug]) if slug else blank
    fixed = (
        forms.filled_in(*(f"prices.{region}" for region in shop().regions))
        if shop().regions
        else {}
    )
    entry = {
        **forms.filled_in("name", "price", "minutes", "credits", "valid_days"),
        **{
            name: [line.strip() for line in text.splitlines() if line.strip()]
            for name, text in _texts("questions", "waivers").items()
        },
        "cutoff_minutes": request.form.get("cutoff_minutes", "").strip() or 0,
        "classes": request.form.getlist("classes"),
        **_texts("description", "access_link", "venue", "teacher"),
        "kind": saved["kind"],
        "regional": "regional" in request.form,
        "on_sale": "on_sale" in request.form,
        "prices": {name.removeprefix("prices."): price for name, price in fixed.items()},
    }
    return _edit("product", slug or _new_slug(shop().products, "product"), entry, saved)


@blueprint.route("/regions/new", methods=["GET", "POST"])
@blueprint.route("/regions/<slug>/edit", methods=["GET", "POST"])
def edit_region(slug: str | None = None) -> ResponseReturnValue:
    if slug and slug not in shop().regions:
        raise NotFound("There is no such region.")
    saved = entry_of_region(shop(), shop().regions[slug]) if slug else {"currency": shop().currency}
    entry = forms.filled_in("name", "currency", "rate", "factor", "step", "round_to") | _methods()
    entry["can_be_chosen"] = "can_be_chosen" in request.form
    entry["countries"] = re.findall(r"[^\s,;]+", request.form.get("countries", ""))
    key = slug or _new_slug({*shop().regions, "standard"}, "region")
    return _edit("region", key, entry, saved)


def _edit(
    what: str, slug: str | None, entry: dict[str, Any], saved: dict[str, Any], **values: Any
) -> ResponseReturnValue:
    """Only the shop has no slug. An HTMX request asks only for the preview, and saves nothing."""
    place = f"{what}s.{slug}" if slug else what
    document = {f"{what}s": {slug: entry}} if slug else {what: entry}
    preview = None if forms.is_posted() else shop_if_any()
    with forms.showing_problems(f"{place}."):
        if forms.is_posted() and htmx_request.htmx:
            preview = plan(document, shop_if_any()).catalogue
        elif forms.is_posted():
            after = plan(document, shop_if_any()).catalogue
            forms.refuse_if_stale(saved, _entry_in(after, what, slug))
            catalogue.apply(document, actor(), f"Saved {place}")
            flash(f"The {what} is saved.", "done")
            return redirect(url_for(".page"), 303)
    choices = {"currencies": sorted(CURRENCIES), "methods": LOCAL_METHODS}
    text, status = forms.page(
        f"staff/catalogue/{what}.html", saved=saved, slug=slug, preview=preview, **choices, **values
    )
    return text, 200 if htmx_request.htmx else status


def _entry_in(shop: Catalogue, what: str, slug: str | None) -> dict[str, Any]:
    if slug is None:
        return entry_of_shop(shop)
    if what == "product":
        return entry_of_product(shop, shop.products[slug])
    return entry_of_region(shop, shop.regions[slug])


def _texts(*names: str) -> dict[str, Any]:
    """Stated even when blank, so that they can be cleared."""
    return {name: request.form.get(name, "").replace("\r\n", "\n") for name in names}


def _methods() -> dict[str, Any]:
    return {"local_methods": request.form.getlist("local_methods")}


def _new_slug(taken: Container[str], fallback: str) -> str:
    base = "-".join(re.findall("[a-z0-9]+", folded(request.form.get("name", ""))))[:50] or fallback
    return next(slug for n in count(1) if (slug := base if n == 1 else f"{base}-{n}") not in taken)
