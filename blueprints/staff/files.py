"""A product's files, and the links that sell it from another site."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from flask_wtf.file import FileField, FileRequired

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor, back
from blueprints.uploads import takes_upload
from rules.catalogue_entries import entry_of_product
from rules.errors import Invalid
from services.catalogue import catalogue, files
from services.context import absolute_url

blueprint = Blueprint("files", __name__, url_prefix="/catalogue/products/<slug>/files")


class FileForm(forms.Form):
    file = FileField("Add a file", [FileRequired("Choose a file first.")])
    variant = fields.Choice("For those who buy", default="")


@blueprint.route("", methods=["GET", "POST"])
@takes_upload(files.LARGEST_MEGABYTES)
def page(slug: str) -> ResponseReturnValue:
    product, form = catalogue.product_row(slug), FileForm()
    variants = {str(each.row_id): each.label for each in shop().products[slug].variants}
    form.variant.choices = {"": "It, at any price"} | variants
    with form.answering():
        if form.validate_on_submit():
            file, variant_id = form.file.data, int(form.variant.data or 0) or None
            files.add(product, file.filename, file.stream, actor(), variant_id)
            return done("It is uploaded.", request.path)
    return form.page(
        "staff/catalogue/files.html",
        product=product,
        files=files.of_product(product),
        is_bare=slug in files.products_with_nothing_to_give(),
        origin=absolute_url(""),
    )


@blueprint.post("/sell")
def put_on_sale(slug: str) -> ResponseReturnValue:
    name = catalogue.product_row(slug).name
    if slug in files.products_with_nothing_to_give():
        raise Invalid("It has nothing to give its buyers yet.")
    entry = entry_of_product(shop(), shop().products[slug]) | {"on_sale": True}
    catalogue.apply({"products": {slug: entry}}, actor(), f"Put {name} on sale")
    return back(f"{name} is on sale.")


@blueprint.post("/<id:file_id>/remove")
def remove(slug: str, file_id: int) -> ResponseReturnValue:
    files.remove(catalogue.product_row(slug), file_id, actor())
    return back("The file is removed.")
