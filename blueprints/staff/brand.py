"""Edit the brand, beside a preview."""

from dataclasses import replace
from typing import IO, Any

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from flask_wtf.file import FileField
from htmx_flask import request as htmx_request
from wtforms import BooleanField

from blueprints import fields
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.shop.brand import colour_rule
from blueprints.staff.access import actor
from blueprints.staff.catalogue_forms import EntryForm
from blueprints.uploads import takes_upload
from rules.catalogue import Catalogue
from rules.catalogue_change import BRAND_KEYS, plan
from rules.colours import palette
from rules.storefront import Brand, TypeStyle
from services.catalogue import brand, pictures

blueprint = Blueprint("brand", __name__, url_prefix="/brand")


class BrandForm(EntryForm):
    place = "shop"

    colour = fields.Text("Colour")
    type_style = fields.Radios(
        "Type style", choices={style.value: style.capitalize() for style in TypeStyle}
    )
    headline = fields.Text("Headline", longest=None)
    introduction = fields.Paragraphs("Introduction", longest=None)
    email = fields.Email("Email")
    phone = fields.Text("Phone", longest=None)
    postal_address = fields.Paragraphs("Postal address", longest=None)
    logo, remove_logo = FileField("Logo"), BooleanField("Remove the logo")
    icon, remove_icon = FileField("Icon"), BooleanField("Remove the icon")
    picture, remove_picture = FileField("Picture"), BooleanField("Remove the picture")
    picture_shows = fields.Text("What the picture shows", longest=200)

    def texts(self) -> dict[str, Any]:
        """The text fields that have no error."""
        return {key: self[key].data for key in BRAND_KEYS if not self[key].errors}

    def removals(self) -> dict[str, Any]:
        return {name: None for name in brand.PICTURES if self[f"remove_{name}"].data}

    def uploads(self) -> dict[str, IO[bytes]]:
        return {name: self[name].data.stream for name in brand.PICTURES if self[name].data}


@blueprint.route("", methods=["GET", "POST"])
@takes_upload(len(brand.PICTURES) * pictures.LARGEST_MEGABYTES)
def page() -> ResponseReturnValue:
    """An HTMX request asks only for the preview, and saves nothing."""
    saved = shop().brand
    form = BrandForm(edits=saved, data=_fields_of(saved))
    with form.answering():
        is_valid = form.validate_on_submit()
        wanted = _as_typed(form).brand  # this also raises if any other field is wrong
        if is_valid and not htmx_request.htmx:
            form.refuse_if_stale(None if form.uploads() else wanted)
            uploads = form.removals() | form.uploads()
            brand.save(form.texts(), uploads, form.picture_shows.data, actor())
            return done("The brand is saved.", request.path)
    return form.previewed(
        "staff/brand.html",
        preview=_as_typed(form),
        palette=palette,
        largest_megabytes=pictures.LARGEST_MEGABYTES,
    )


@blueprint.get("/preview.css")
def preview_sheet() -> Response:
    """Both palettes at once, since the content policy allows no style in the page itself."""
    document = brand.document_with({"colour": request.args.get("colour", "")})
    colour = plan(document, shop()).catalogue.brand.colour
    rules = (colour_rule(f".specimen.{it}", colour, dark=it == "dark") for it in ("light", "dark"))
    return Response("\n".join(rules), mimetype="text/css")


def _fields_of(saved: Brand) -> dict[str, Any]:
    shows = saved.picture.description if saved.picture else ""
    return {key: str(getattr(saved, key)) for key in BRAND_KEYS} | {"picture_shows": shows}


def _as_typed(form: BrandForm) -> Catalogue:
    planned = plan(brand.document_with(form.texts()), shop()).catalogue
    typed = replace(planned.brand, **form.removals())
    picture = typed.picture and replace(typed.picture, description=form.picture_shows.data)
    return replace(planned, brand=replace(typed, picture=picture))
