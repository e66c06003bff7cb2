"""A member's own password and two-step sign-in."""

from flask import Blueprint, Response, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from blueprints import forms
from blueprints.layout import shop_if_any
from blueprints.staff.access import check_password, let_in, me
from rules.errors import NotFound
from rules.qr import qr_png
from services import sign_ins
from services.staff import recovery_codes, sign_in, team

blueprint = Blueprint("profile", __name__)


@blueprint.route("/profile", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    new_codes = []
    with forms.showing_problems():
        action = request.form.get("action", "")
        if action in ("confirm", "codes"):
            new_codes = _new_recovery_codes(action)  # shown at once, since they are not kept
        elif forms.is_posted():
            flash(_act(action), "done")
            return redirect(url_for(".page"), 303)
    return forms.page(
        "staff/profile.html", new_codes=new_codes, digests=recovery_codes.digests(me())
    )


@blueprint.get("/profile/authenticator.png")
def authenticator() -> Response:
    if me().has_two_steps or not me().totp_secret:
        raise NotFound("There is no authenticator to set up.")
    shop = shop_if_any()
    link = sign_in.authenticator_link(me(), shop.name if shop else "Holdfirst")
    return Response(qr_png(link), mimetype="image/png")


@blueprint.post("/logout")
def sign_out() -> ResponseReturnValue:
    sign_ins.end(current_user.id)
    sign_ins.end(session.get("buyer", ""))
    session.clear()
    return redirect(url_for("staff.sign_in.page"), 303)


def _new_recovery_codes(action: str) -> list[str]:
    if action == "codes":
        if request.form.get("seen") != forms.version_of(recovery_codes.digests(me())):
            return []  # a reload must not end the codes that have just been written down
        check_password(me().email, "again")
    elif me().has_two_steps:  # a second tap, or a reload
        return []
    else:
        sign_in.with_code(me(), request.form.get("code", ""))
    return recovery_codes.issue(me())


def _act(action: str) -> str:
    check_password(me().email, "current" if action == "password" else "proof")
    if action == "password":
        team.set_password(me(), request.form.get("password", ""))
        let_in(me())
        return "Your password is changed, and you are signed out everywhere else."
    if action == "end":
        sign_in.end_two_steps(me())
        return "Two-step sign-in is off."
    sign_in.prepare_two_steps(me())
    return "Now scan the QR code."
