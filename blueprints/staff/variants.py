"""A product's variants and add-ons."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request

from blueprints import forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor
from blueprints.staff.catalogue_forms import new_slug
from blueprints.staff.product_forms import variant_form
from rules.catalogue import Catalogue
from rules.catalogue_change import plan
from rules.catalogue_entries import entry_of_product, entry_of_variant
from rules.errors import NotFound, invalid
from rules.products import DEFAULT_VARIANT, Product, Variant
from rules.text import folded
from services.catalogue import catalogue

blueprint = Blueprint("variants", __name__, url_prefix="/catalogue/products/<slug>")


@blueprint.route("/<any(variants, add_ons):table>/new", methods=["GET", "POST"])
@blueprint.route("/<any(variants, add_ons):table>/<key>/edit", methods=["GET", "POST"])
def edit(slug: str, table: str, key: str | None = None) -> ResponseReturnValue:
    product, is_add_on = shop().products.get(slug), table == "add_ons"
    before = product.variant(key) if product and key and key != DEFAULT_VARIANT else None
    if product is None or (key and not (before and before.is_add_on == is_add_on)):
        raise NotFound("There is no such variant or add-on.")
    saved = _entry(shop(), before)
    form = variant_form(product, saved, is_add_on=is_add_on)
    key = key or new_slug(form.name.data, {each.slug for each in product.variants}, "choice")
    form.place, preview = f"products.{slug}.{table}.{key}", None if forms.is_posted() else shop()
    with form.answering():
        if form.validate_on_submit():
            _require_own_name(form.name.data, product, key)
            entry = entry_of_product(shop(), product)
            entry[table][key] = form.entry()
            preview = plan(document := {"products": {slug: entry}}, shop()).catalogue
            if not htmx_request.htmx:
                form.refuse_if_stale(_entry(preview, preview.products[slug].variant(key)))
                catalogue.apply(document, actor(), f"Saved {form.name.data}, of {product.name}")
                return done("It is saved.", url_for("staff.catalogue.edit_product", slug=slug))
    return form.previewed(
        "staff/catalogue/variant.html",
        product=product,
        key=key,
        saved=saved,
        is_add_on=is_add_on,
        preview=preview,
    )


def _entry(listed: Catalogue, variant: Variant | None) -> dict[str, object]:
    if variant is None:
        return {"on_sale": True}
    return entry_of_variant(listed, variant) | {"on_sale": variant.on_sale}


def _require_own_name(name: str, product: Product, key: str) -> None:
    if any(folded(each.name) == folded(name) and each.slug != key for each in product.variants):
        raise invalid("name", f"{product.name} already has one of that name.")
