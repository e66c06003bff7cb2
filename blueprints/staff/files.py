"""A product's files, its image, and the links that sell it from another site."""

from flask import Blueprint, flash, redirect, request
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.staff.access import actor, back
from blueprints.uploads import takes_upload
from rules.errors import Invalid
from services.catalogue import catalogue, files
from services.context import absolute_url

blueprint = Blueprint("files", __name__, url_prefix="/catalogue/products/<slug>/files")


@blueprint.route("", methods=["GET", "POST"])
@takes_upload(files.LARGEST_MEGABYTES)
def page(slug: str) -> ResponseReturnValue:
    product = catalogue.product_row(slug)
    with forms.showing_problems():
        if forms.is_posted():
            if file := request.files.get("file"):
                files.add(product, file.filename or "", file.stream, actor())
            elif image := request.files.get("image"):
                files.set_image(product, image.stream, actor())
            else:
                raise Invalid("Choose a file first.")
            flash("It is uploaded.", "done")
            return redirect(request.path, 303)
    return forms.page(
        "staff/catalogue/files.html",
        product=product,
        files=files.of_product(product),
        origin=absolute_url(""),
    )


@blueprint.post("/<id:file_id>/remove")
def remove(slug: str, file_id: int) -> ResponseReturnValue:
    files.remove(catalogue.product_row(slug), file_id, actor())
    return back("The file is removed.")


@blueprint.post("/image/remove")
def remove_image(slug: str) -> ResponseReturnValue:
    files.set_image(catalogue.product_row(slug), None, actor())
    return back("The image is removed.")
