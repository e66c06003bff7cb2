"""Upload a booking file, look at its preview, and import it."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.staff.access import actor
from blueprints.uploads import takes_upload
from rules.booking_columns import HEADINGS
from rules.errors import invalid
from rules.sheets import LARGEST_MEGABYTES
from services.catalogue import dates
from services.imports import imports, uploads

blueprint = Blueprint("imports", __name__)


@blueprint.route("/dates/<ref>/import", methods=["GET", "POST"])
@takes_upload(LARGEST_MEGABYTES)
def upload(ref: str) -> ResponseReturnValue:
    date = dates.get(ref)
    with forms.showing_problems():
        if forms.is_posted():
            if not (file := request.files.get("file")):
                raise invalid("file", "Choose a file.")
            kept = uploads.receive(date, file.filename or "", file.read(), actor())
            return redirect(url_for(".preview", upload_id=kept.id), 303)
    return forms.page("staff/import/upload.html", date=date)


@blueprint.route("/imports/<id:upload_id>", methods=["GET", "POST"])
def preview(upload_id: int) -> ResponseReturnValue:
    kept = uploads.get(upload_id)
    if forms.is_posted():
        uploads.start(kept, _chosen(), actor())
        return redirect(request.path, 303)
    if kept.progress is not None:
        return forms.page("staff/import/progress.html", upload=kept)
    table, planned, fits = uploads.table_of(kept), None, False
    with forms.showing_problems():
        planned = imports.plan(kept.date, table, _chosen())
        planned.require_room()
        fits = True
    columns = table.guess() if _chosen() is None else _chosen()
    return forms.page(
        "staff/import/preview.html",
        upload=kept,
        table=table,
        columns=columns,
        roles=HEADINGS,
        plan=planned,
        fits=fits,
    )


def _chosen() -> dict[str, int] | None:
    picked = {role: request.args.get(role, type=int) for role in HEADINGS if role in request.args}
    return {role: index for role, index in picked.items() if index is not None} if picked else None
