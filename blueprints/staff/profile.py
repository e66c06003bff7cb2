"""A member's own password and two-step sign-in."""

from flask import Blueprint, Response, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from blueprints import forms, visitor
from blueprints.layout import shop_if_any
from blueprints.staff.access import let_in, me
from rules.errors import NotFound
from services import sign_ins
from services.aftersale import passes
from services.staff import sign_in, team

blueprint = Blueprint("profile", __name__)


@blueprint.route("/profile", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    with forms.showing_problems():
        if forms.is_posted():
            flash(_act(request.form.get("action", "")), "done")
            return redirect(url_for(".page"), 303)
    return forms.page("staff/profile.html")


@blueprint.get("/profile/authenticator.png")
def authenticator() -> Response:
    if me().has_two_steps or not me().totp_secret:
        raise NotFound("There is no authenticator to set up.")
    shop = shop_if_any()
    link = sign_in.authenticator_link(me(), shop.name if shop else "Holdfirst")
    return Response(passes.qr_png(link), mimetype="image/png")


@blueprint.post("/logout")
def sign_out() -> ResponseReturnValue:
    sign_ins.end(current_user.id)
    sign_ins.end(session.get("buyer", ""))
    session.clear()
    return redirect(url_for("staff.sign_in.page"), 303)


def _act(action: str) -> str:
    if action == "confirm":
        sign_in.with_code(me(), request.form.get("code", ""))
        return "Two-step sign-in is on."
    field = "current" if action == "password" else "proof"
    sign_in.with_password(
        me().email, request.form.get(field, ""), visitor.address_digest(), field=field
    )
    if action == "password":
        team.set_password(me(), request.form.get("password", ""))
        let_in(me())
        return "Your password is changed, and you are signed out everywhere else."
    if action == "end":
        sign_in.end_two_steps(me())
        return "Two-step sign-in is off."
    sign_in.prepare_two_steps(me())
    return "Now scan the QR code."
