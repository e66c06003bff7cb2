"""Export or erase one person."""

import json

from flask import Blueprint, Response, flash, redirect, request
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.staff.access import actor
from rules.emails import normalised
from rules.errors import invalid
from rules.wording import count
from services.upkeep import privacy

blueprint = Blueprint("privacy", __name__)


@blueprint.route("/privacy", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    with forms.showing_problems():
        if forms.is_posted():
            email = forms.read(forms.EmailForm).email
            if "erase" not in request.form:
                text = json.dumps(
                    privacy.export(email, actor()), indent=2, default=str, ensure_ascii=False
                )
                return Response(
                    text,
                    headers={"Content-Disposition": "attachment; filename=person.json"},
                    mimetype="application/json",
                )
            if normalised(request.form.get("again", "")) != email:
                raise invalid("again", "To erase someone, type the same address here.")
            if erased := privacy.erase(email, actor()):
                flash(f"Erased, from {count(erased, 'order')}.", "done")
            else:
                flash("No order has that address. Anything else under it is erased.", "problem")
            return redirect(request.path, 303)
    return forms.page("staff/privacy.html")
