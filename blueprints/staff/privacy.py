"""Export or erase one person."""

import json

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.staff.access import actor
from rules.wording import count
from services.customers import customers
from services.upkeep import personal_data, privacy

blueprint = Blueprint("privacy", __name__)


class ExportForm(forms.Form):
    email = fields.Email("The person’s email address", required=True)


class EraseForm(forms.Form):
    erase = fields.Email("The address of the person to erase", required=True)


@blueprint.route("/privacy", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    is_erasing = "erase" in request.form
    export = ExportForm(sent=not is_erasing, email=(email := _email_of_chosen_customer()))
    erase = EraseForm(sent=is_erasing, erase=email)
    form = erase if is_erasing else export
    with form.answering():
        if export.validate_on_submit():
            found = personal_data.export(export.email.data, actor())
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


def _email_of_chosen_customer() -> str:
    """A customer's page links here by id, to keep their email out of the browser's history."""
    chosen = request.args.get("customer", "")
    found = customers.find(int(chosen)) if chosen.isdecimal() and len(chosen) < 10 else None
    return found.email if found else ""
