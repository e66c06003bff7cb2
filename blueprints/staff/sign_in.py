"""Signing in, and the emailed links that set a password. These pages are open to anyone."""

from datetime import timedelta

from flask import Blueprint, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import forms, visitor
from blueprints.staff.access import check_password, home, let_in, mark_browser
from models import StaffMember
from rules.return_urls import is_local_path
from rules.wording import count
from services import tokens
from services.staff import recovery_codes, sign_in, team

blueprint = Blueprint("sign_in", __name__)

_TIME_FOR_SECOND_STEP = timedelta(minutes=5)


@blueprint.route("/login", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    with forms.showing_problems():
        if forms.is_posted():
            member = check_password(request.form.get("email", ""), "password")
            if not member.has_two_steps:
                return _finish(member)
            session["second_step"] = tokens.make(
                "second step", member.link_key, _TIME_FOR_SECOND_STEP
            )
            return redirect(url_for(".second_step", next=request.args.get("next")), 303)
    return forms.page("staff/sign_in/password.html")


@blueprint.route("/login/code", methods=["GET", "POST"])
def second_step() -> ResponseReturnValue:
    member = team.by_link_key(tokens.read("second step", session.get("second_step", "")) or "")
    if member is None:
        return redirect(url_for(".page"), 303)
    with forms.showing_problems():
        if forms.is_posted():
            code = request.form.get("recovery") or request.form.get("code", "")
            if "recovery" in request.form or recovery_codes.looks_like_one(code):
                recovery_codes.use(member, code)
                left = count(len(recovery_codes.digests(member)), "recovery code")
                flash(f"You have {left} left. You can make new ones under Your sign-in.", "done")
            else:
                sign_in.with_code(member, code)
            return _finish(member)
    return forms.page("staff/sign_in/code.html")


@blueprint.route("/password", methods=["GET", "POST"])
def forgot() -> ResponseReturnValue:
    with forms.showing_problems():
        if forms.is_posted():
            team.ask_for_reset(forms.read(forms.EmailForm).email, visitor.browser())
            flash("If that address is on the staff, a link is on its way.", "done")
            return redirect(url_for(".page"), 303)
    return forms.page("staff/sign_in/forgot.html")


@blueprint.route("/password/<token>", methods=["GET", "POST"])
def choose_password(token: str) -> ResponseReturnValue:
    member = team.by_password_link(token)
    with forms.showing_problems():
        if forms.is_posted():
            team.set_password(member, request.form.get("password", ""))
            mark_browser(member)
            flash("Your password is set. Sign in with it.", "done")
            return redirect(url_for(".page"), 303)
    return forms.page("staff/sign_in/choose.html", member=member)


def _finish(member: StaffMember) -> Response:
    session.pop("second_step", None)
    let_in(member)
    wanted = request.args.get("next", "")
    return redirect(wanted if is_local_path(wanted) else home(), 303)
