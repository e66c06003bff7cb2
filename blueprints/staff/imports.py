"""Upload a file of bookings or of customers, look at its preview, and import it."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.file import FileField, FileRequired

from blueprints import forms
from blueprints.answers import done
from blueprints.staff.access import actor
from blueprints.staff.import_questions import Questions, answers_sent, page_to_show
from blueprints.uploads import takes_upload
from models import ClassDate, Upload
from rules.errors import Invalid, ShopError
from rules.importing.layout import Answers
from rules.importing.review import ranges
from rules.sheet_limits import LARGEST_MEGABYTES
from services.catalogue import catalogue, dates
from services.imports import uploads

blueprint = Blueprint("imports", __name__)


class UploadForm(forms.Form):
    file = FileField("File", [FileRequired("Choose a file.")])


@blueprint.route("/dates/<ref>/import", methods=["GET", "POST"])
@takes_upload(LARGEST_MEGABYTES)
def upload(ref: str) -> ResponseReturnValue:
    return _receive(dates.get(ref), "staff/import/upload.html")


@blueprint.route("/customers/import", methods=["GET", "POST"])
@takes_upload(LARGEST_MEGABYTES)
def customers() -> ResponseReturnValue:
    catalogue.current()  # the shop must be set up first
    return _receive(None, "staff/import/customers.html")


def _receive(date: ClassDate | None, template: str) -> ResponseReturnValue:
    form = UploadForm()
    with form.answering():
        if form.validate_on_submit():
            kept = uploads.receive(date, form.file.data.filename, form.file.data.read(), actor())
            return done("The file is read.", url_for(".preview", upload_id=kept.id))
    return form.page(template, date=date)


@blueprint.route("/imports/<id:upload_id>", methods=["GET", "POST"])
def preview(upload_id: int) -> ResponseReturnValue:
    kept = uploads.get(upload_id)
    if kept.progress is not None:
        if forms.is_posted():
            if answers_sent(uploads.layout_for(kept.date)) != Answers():
                raise Invalid("The import had already begun, so those answers were not used.")
            return redirect(request.path, 303)
        return render_template("staff/import/progress.html", upload=kept)
    if forms.is_posted():
        return _act(kept)
    planned, problem = uploads.plan(kept), ""
    try:
        planned.require_ready()
    except ShopError as error:
        problem = str(error)
    page = page_to_show(
        planned.review, request.args.get("page", type=int), request.args.get("from", 1, type=int)
    )
    return render_template(
        "staff/import/preview.html" if kept.date else "staff/import/customers_preview.html",
        upload=kept,
        plan=planned,
        problem=problem,
        questions=Questions(planned.review, page),
        ranges=ranges,
    )


def _act(kept: Upload) -> ResponseReturnValue:
    """Staff see what their answers do before anything is imported."""
    answers = answers_sent(uploads.layout_for(kept.date))
    page = request.form.get("page", type=int)
    if answers != Answers():
        uploads.add_answers(kept, answers)
        flash("The preview now follows your answers. Nothing is imported yet.", "done")
    elif agreed := request.form.get("import"):
        planned = uploads.plan(kept)
        planned.require_ready()
        if agreed != planned.fingerprint:
            raise Invalid("The preview has changed, so nothing is imported yet. Check it again.")
        uploads.start(kept, agreed, actor())
    where: dict[str, Any] = {"page": page} if page else {"from": request.form.get("from", type=int)}
    return redirect(url_for(".preview", upload_id=kept.id, **where), 303)
