"""Upload a booking file, look at its preview, and import it."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.file import FileField, FileRequired

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.staff.access import actor
from blueprints.uploads import takes_upload
from rules.booking_columns import HEADINGS, Table
from rules.sheets import LARGEST_MEGABYTES
from rules.wording import spaced
from services.catalogue import dates
from services.imports import imports, uploads

blueprint = Blueprint("imports", __name__)


class UploadForm(forms.Form):
    file = FileField("File", [FileRequired("Choose a file.")])


@blueprint.route("/dates/<ref>/import", methods=["GET", "POST"])
@takes_upload(LARGEST_MEGABYTES)
def upload(ref: str) -> ResponseReturnValue:
    date, form = dates.get(ref), UploadForm()
    with form.answering():
        if form.validate_on_submit():
            kept = uploads.receive(date, form.file.data.filename, form.file.data.read(), actor())
            return done("The file is read.", url_for(".preview", upload_id=kept.id))
    return form.page("staff/import/upload.html", date=date)


@blueprint.route("/imports/<id:upload_id>", methods=["GET", "POST"])
def preview(upload_id: int) -> ResponseReturnValue:
    kept = uploads.get(upload_id)
    if forms.is_posted():
        uploads.start(kept, _chosen(), actor())
        return redirect(request.path, 303)
    if kept.progress is not None:
        return render_template("staff/import/progress.html", upload=kept)
    table, planned, fits = uploads.table_of(kept), None, False
    form = _columns_form(table)
    with form.answering():
        planned = imports.plan(kept.date, table, _chosen())
        planned.require_room()
        fits = True
    return form.page("staff/import/preview.html", upload=kept, plan=planned, fits=fits)


def _columns_form(table: Table) -> forms.Form:
    headings = {str(n): text or f"Column {n + 1}" for n, text in enumerate(table.headings)}
    choices = {"": "None"} | headings
    selects = {role: fields.Choice(spaced(role).capitalize(), choices=choices) for role in HEADINGS}
    chosen = _chosen()
    return forms.Form.extended(selects)(data=table.guess() if chosen is None else chosen)


def _chosen() -> dict[str, int] | None:
    picked = {role: request.args.get(role, type=int) for role in HEADINGS if role in request.args}
    return {role: index for role, index in picked.items() if index is not None} if picked else None
