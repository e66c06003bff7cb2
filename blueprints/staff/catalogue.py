"""Edit the shop, its products and its regions."""

from collections.abc import Iterable
from typing import Any

from flask import Blueprint, g, render_template, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request
from werkzeug.wrappers import Response

from blueprints import forms, visitor
from blueprints.answers import done
from blueprints.layout import shop, shop_if_any
from blueprints.shop import pricing
from blueprints.staff import lists
from blueprints.staff.access import actor
from blueprints.staff.catalogue_forms import ShopForm, new_slug, region_form
from blueprints.staff.product_forms import ProductForm, product_form
from rules import small_prices
from rules.catalogue_change import plan
from rules.catalogue_entries import entry_of_product, entry_of_region, entry_of_shop
from rules.errors import NotFound, invalid
from rules.products import Kind, Product
from rules.regions import STANDARD, Region
from rules.search import matches
from rules.text import folded
from services.catalogue import catalogue, files, inventory, rates
from services.classes import notices, shop_changes

blueprint = Blueprint("catalogue", __name__, url_prefix="/catalogue")
blueprint.add_app_template_global(small_prices.warnings, "small_prices")


@blueprint.get("")
def page() -> str:
    found = [each for each in shop().products.values() if matches(lists.search(), each.name)]
    return render_template(
        "staff/catalogue/index.html",
        doubts=rates.doubts(shop()),
        bare=files.products_with_nothing_to_give(),
        **lists.page_of(found),
    )


@blueprint.get("/pricing")
def see_pricing() -> str:
    visitor.view_as(request.args.get("country", ""))
    g.previewing = True
    return pricing.page()


@blueprint.route("/shop", methods=["GET", "POST"])
def edit_shop() -> ResponseReturnValue:
    current = shop_if_any()
    saved = entry_of_shop(current) if current else {}
    form = ShopForm(edits=saved, data=saved)
    if not (current and current.has_classes):
        form.drop(["cancel_hours", "cancel_gives"])
    preview = None if forms.is_posted() else current
    with form.answering():
        if form.validate_on_submit():
            document, consequences = shop_changes.plan(
                form.entry(), keep_clock_times=form.keep.data == "clock"
            )
            preview = plan(document, current).catalogue
            if not htmx_request.htmx:
                form.refuse_if_stale(entry_of_shop(preview))
                form.ask_first(consequences, "Save it so")
                catalogue.apply(document, actor(), "Saved the shop's details")
                return done("The shop is saved.", url_for(".page"))
    return form.previewed("staff/catalogue/shop.html", saved=saved, preview=preview)


@blueprint.route("/products/new", methods=["GET", "POST"])
@blueprint.route("/products/<slug>/edit", methods=["GET", "POST"])
def edit_product(slug: str | None = None) -> ResponseReturnValue:
    if slug and slug not in shop().products:
        raise NotFound("There is no such product.")
    kind = Kind(asked) if (asked := request.args.get("kind", "")) in list(Kind) else Kind.DIGITAL
    blank = {"kind": kind, "regional": kind.is_regional_by_default, "on_sale": True}
    saved = entry_of_product(shop(), shop().products[slug]) if slug else blank
    form = product_form(slug, saved)
    if htmx_request.htmx and "delivery" in form:  # the preview of prices does not need that answer
        form.delivery.validate_choice = False
    key = slug or new_slug(form.name.data, shop().products, "product")
    form.place, preview = f"products.{key}", None if forms.is_posted() else shop()
    with form.answering():
        if form.validate_on_submit():
            entry = form.entry() | {"kind": saved["kind"]}
            preview = plan({"products": {key: entry}}, shop()).catalogue
            if not htmx_request.htmx:
                form.refuse_if_stale(entry_of_product(preview, preview.products[key]))
                return _save_product(form, preview.products[key], entry)
    return form.previewed(
        "staff/catalogue/product.html",
        saved=saved,
        slug=key,
        preview=preview,
        can_be_deleted=slug and not catalogue.why_not_deletable(slug),
    )


def _save_product(form: ProductForm, product: Product, entry: dict[str, Any]) -> Response:
    before = shop().products.get(product.slug)
    waits = "delivery" in form and _waits_for_file(form.delivery.data, product, before)
    told = notices.dates_in_a_new_place(product) if "tell" in form and form.tell.data else []
    emailed = notices.who_is_emailed(told, of_new_time=False)
    twin = _if_name_is_taken(product, before, shop().products.values())
    form.ask_first(emailed or twin, "Save, and tell them" if emailed else "Add a second")
    catalogue.apply(
        {"products": {product.slug: entry | ({"on_sale": False} if waits else {})}},
        actor(),
        f"Saved the product {product.name}",
        then=lambda: notices.queue_new_place(told),
    )
    if waits:
        message = "It is saved, and not on sale yet. Upload its file first."
        return done(message, url_for("staff.files.page", slug=product.slug))
    return done("The product is saved.", url_for(".page"), sends_mail=bool(emailed))


def _waits_for_file(delivery: str, product: Product, before: Product | None) -> bool:
    """Whether a new product must stay off sale until its file is uploaded.

    Raises if an existing one is being put on sale with nothing to deliver.
    """
    if delivery == "link" and not product.access_link:
        raise invalid("access_link", "Give the link that buyers get.")
    if product.default_variant.activations:  # a licence key is enough to deliver
        return False
    if delivery != "files" or (before and files.of_product(catalogue.product_row(before.slug))):
        return False
    is_so_already = before and before.on_sale and files.delivery_of(before) == "files"
    if before and product.on_sale and not is_so_already:
        raise invalid("delivery", "It has no file yet. Upload one first, or take it off sale.")
    return before is None


@blueprint.post("/products/<slug>/delete")
def delete_product(slug: str) -> ResponseReturnValue:
    inventory.delete_product(slug, actor())
    return done("The product is deleted.", url_for(".page"))


@blueprint.route("/regions/new", methods=["GET", "POST"])
@blueprint.route("/regions/<slug>/edit", methods=["GET", "POST"])
def edit_region(slug: str | None = None) -> ResponseReturnValue:
    if slug and slug not in shop().regions:
        raise NotFound("There is no such region.")
    saved = entry_of_region(shop(), shop().regions[slug]) if slug else {"currency": shop().currency}
    form = region_form(saved)
    key = slug or new_slug(form.name.data, {*shop().regions, STANDARD}, "region")
    form.place, preview = f"regions.{key}", None if forms.is_posted() else shop()
    with form.answering():
        if form.validate_on_submit():
            document = {"regions": {key: form.entry()}}
            preview = plan(document, shop()).catalogue
            if not htmx_request.htmx:
                form.refuse_if_stale(entry_of_region(preview, region := preview.regions[key]))
                twin = _if_name_is_taken(region, shop().regions.get(key), shop().regions.values())
                form.ask_first(twin, "Add a second")
                catalogue.apply(document, actor(), f"Saved the region {region.name}")
                return done("The region is saved.", url_for(".page"))
    return form.previewed("staff/catalogue/region.html", saved=saved, slug=key, preview=preview)


@blueprint.post("/rates")
def accept_rates() -> ResponseReturnValue:
    rates.accept_doubted(request.form.get("shown", ""), actor())
    return done("The new rates are accepted.", url_for(".page"))


def _if_name_is_taken(
    new: Product | Region, before: Product | Region | None, others: Iterable[Product | Region]
) -> list[str]:
    """A question about a second of one name.

    That may be next term's course, but is more often a form sent again after Back.
    """
    if before is None and any(folded(each.name) == folded(new.name) for each in others):
        return [f"The catalogue already has {new.name}. This adds a second of that name."]
    return []
