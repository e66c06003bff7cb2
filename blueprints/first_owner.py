"""The page behind a new shop's one-time link."""

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from wtforms import PasswordField

from blueprints import fields, forms
from blueprints.answers import done, not_done
from blueprints.staff.access import let_in
from services.set_up import first_owner
from services.staff import team

blueprint = Blueprint("first_owner", __name__)


class OwnerForm(forms.Form):
    name = fields.Text("Your name")
    email = fields.Email("Your email", required=True)
    password = PasswordField("Choose a password")


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
def page(token: str) -> ResponseReturnValue:
    if team.has_owner():
        going_on = url_for("staff.set_up.page")
        if current_user.is_authenticated:
            return redirect(going_on, 303)
        message = "This shop has an owner, so that link no longer works. Sign in to go on."
        return not_done(message, url_for("staff.sign_in.page", next=going_on))
    first_owner.require_good(token)
    form = OwnerForm()
    with form.answering():
        if form.validate_on_submit():
            let_in(
                first_owner.claim(token, form.email.data, form.name.data, form.password.data or "")
            )
            return done("You are the shop's owner.", url_for("staff.set_up.shop"))
    return form.page("staff/set_up/owner.html", is_signed_in=False)
