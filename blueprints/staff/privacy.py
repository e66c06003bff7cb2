"""Export or erase one person."""

import json

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.staff.access import actor
from rules.wording import count
from services.upkeep import privacy

blueprint = Blueprint("privacy", __name__)


class ExportForm(forms.Form):
    email = fields.Email("The person’s email address", required=True)


class EraseForm(forms.Form):
    erase = fields.Email("The address of the person to erase", required=True)


@blueprint.route("/privacy", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    is_erasing = "erase" in request.form
    export, erase = ExportForm(sent=not is_erasing), EraseForm(sent=is_erasing)
    form = erase if is_erasing else export
    with form.answering():
        if export.validate_on_submit():
            found = privacy.export(export.email.data, actor())
            return Response(
                json.dumps(found, indent=2, default=str, ensure_ascii=False),
                headers={"Content-Disposition": "attachment; filename=person.json"},
                mimetype="application/json",
            )
        if erase.validate_on_submit():
            erase.ask_first(
                privacy.consequences_of_erasing(erase.erase.data), "Erase them for good"
            )
            erased = privacy.erase(erase.erase.data, actor())
            return done(f"They are erased, from {count(erased, 'order')}.", request.path)
    return form.page("staff/privacy.html", export=export, erase=erase)
