"""A product's pictures, and its free sample."""

from flask import Blueprint, flash, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.file import FileField, FileRequired, MultipleFileField
from werkzeug.datastructures import FileStorage
from werkzeug.wrappers import Response

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.staff.access import actor
from blueprints.uploads import takes_upload
from models import ProductRow
from rules.errors import FieldsInvalid, invalid
from rules.wording import count
from services.catalogue import catalogue, files, gallery, pictures

blueprint = Blueprint("gallery", __name__, url_prefix="/catalogue/products/<slug>/gallery")

_MEGABYTES_AT_ONCE = 100  # of pictures, or of a sample


class PicturesForm(forms.Form):
    pictures = MultipleFileField("Add pictures", [FileRequired("Choose a picture first.")])


class SampleForm(forms.Form):
    sample = FileField("File", [FileRequired("Choose a file first.")])


class DescriptionForm(forms.Form):
    description = fields.Text("Description", longest=gallery.LONGEST_DESCRIPTION)


@blueprint.route("", methods=["GET", "POST"])
@takes_upload(_MEGABYTES_AT_ONCE)
def page(slug: str) -> ResponseReturnValue:
    product, is_sample = catalogue.product_row(slug), request.form.get("form") == "sample"
    pictures_form, sample_form = PicturesForm(sent=not is_sample), SampleForm(sent=is_sample)
    form = sample_form if is_sample else pictures_form
    with form.answering():
        if form.validate_on_submit():
            if not is_sample:
                return _add(product, form.pictures.data)
            gallery.set_sample(product, form.sample.data.filename, form.sample.data.stream, actor())
            return _done("The sample is uploaded.", slug)
    return form.page(
        "staff/catalogue/gallery.html",
        pictures_form=pictures_form,
        sample_form=sample_form,
        product=product,
        most=gallery.MOST_PICTURES,
        longest=gallery.LONGEST_DESCRIPTION,
        megabytes_each=pictures.LARGEST_MEGABYTES,
        megabytes_at_once=_MEGABYTES_AT_ONCE,
    )


def _add(product: ProductRow, uploads: list[FileStorage]) -> Response:
    """A browser forgets which files were chosen, so one bad file does not stop the others."""
    gallery.require_room(product, len(uploads))
    problems = []
    for upload in uploads:
        try:
            gallery.add_picture(product, upload.stream, actor())
        except FieldsInvalid as error:
            name = files.plain_name(upload.filename or "")
            problems.append(f"“{name}” is not added. {error.problems[0][1]}")
    if not (added := len(uploads) - len(problems)):
        raise invalid("pictures", " ".join(problems))
    if problems:
        flash(" ".join(problems), "problem")
    return _done(f"Added {count(added, 'picture')}.", product.slug)


@blueprint.post("/<name>/describe")
def describe(slug: str, name: str) -> Response:
    (form := DescriptionForm()).require_valid()
    gallery.describe_picture(catalogue.product_row(slug), name, form.description.data, actor())
    return _done("The description is saved.", slug)


@blueprint.post("/<name>/before/<other>")
def move(slug: str, name: str, other: str) -> Response:
    gallery.move_picture(catalogue.product_row(slug), name, other, actor())
    return _done("The order is saved.", slug)


@blueprint.post("/<name>/remove")
def remove(slug: str, name: str) -> Response:
    gallery.remove_picture(catalogue.product_row(slug), name, actor())
    return _done("The picture is removed.", slug)


@blueprint.post("/<stored_as>/remove-sample")
def remove_sample(slug: str, stored_as: str) -> Response:
    gallery.remove_sample(catalogue.product_row(slug), stored_as, actor())
    return _done("The sample is removed.", slug)


def _done(message: str, slug: str) -> Response:
    return done(message, url_for(".page", slug=slug))
