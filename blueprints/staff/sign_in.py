"""Signing in, and the emailed links that set a password. These pages are open to anyone."""

from datetime import timedelta

from flask import Blueprint, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from werkzeug.wrappers import Response
from wtforms import PasswordField
from wtforms.widgets import EmailInput

from blueprints import fields, forms, visitor
from blueprints.answers import done
from blueprints.staff.access import check_password, home, let_in, mark_browser
from models import StaffMember
from rules.return_urls import is_local_path
from rules.wording import count
from services import tokens
from services.staff import recovery_codes, sign_in, team

blueprint = Blueprint("sign_in", __name__)

_TIME_FOR_SECOND_STEP = timedelta(minutes=5)


class SignInForm(forms.Form):
    email = fields.Text("Email", longest=None, required=True, widget=EmailInput())
    password = PasswordField("Password")


class SecondStepForm(forms.Form):
    code = fields.Text("The code from your authenticator")
    recovery = fields.Text("A recovery code")


class NewPasswordForm(forms.Form):
    password = PasswordField("Password")


@blueprint.context_processor
def _for_templates() -> dict[str, bool]:
    return {"is_signed_in": current_user.is_authenticated}


@blueprint.route("/login", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    form = SignInForm()
    with form.answering():
        if form.validate_on_submit():
            member = check_password(form.email.data, form.password)
            if not member.has_two_steps:
                return _finish(member)
            session["second_step"] = tokens.make(
                "second step", member.link_key, _TIME_FOR_SECOND_STEP
            )
            return redirect(url_for(".second_step", next=request.args.get("next")), 303)
    return form.page("staff/sign_in/password.html")


@blueprint.route("/login/code", methods=["GET", "POST"])
def second_step() -> ResponseReturnValue:
    member = team.by_link_key(tokens.read("second step", session.get("second_step", "")) or "")
    if member is None:
        return redirect(home() if current_user.is_authenticated else url_for(".page"), 303)
    form = SecondStepForm()
    with form.answering():
        if form.validate_on_submit():
            code = form.recovery.data or form.code.data
            if "recovery" in request.form or recovery_codes.looks_like_one(code):
                recovery_codes.use(member, code)
                left = count(len(recovery_codes.digests(member)), "recovery code")
                flash(f"You have {left} left. You can make new ones under Your profile.", "done")
            else:
                sign_in.with_code(member, code)
            return _finish(member)
    return form.page("staff/sign_in/code.html")


@blueprint.route("/password", methods=["GET", "POST"])
def forgot() -> ResponseReturnValue:
    form = forms.EmailForm()
    with form.answering():
        if form.validate_on_submit():
            team.ask_for_reset(form.email.data, visitor.browser())
            message = "If that address is on the staff, a link is on its way."
            return done(message, url_for(".page"), sends_mail=True)
    return form.page("staff/sign_in/forgot.html")


@blueprint.route("/password/<token>", methods=["GET", "POST"])
def choose_password(token: str) -> ResponseReturnValue:
    member, form = team.by_password_link(token), NewPasswordForm()
    with form.answering():
        if form.validate_on_submit():
            team.set_password(member, form.password.data or "")
            mark_browser(member)
            return done("Your password is set. Sign in with it.", url_for(".page"))
    return form.page("staff/sign_in/choose.html", member=member)


def _finish(member: StaffMember) -> Response:
    session.pop("second_step", None)
    let_in(member)
    wanted = request.args.get("next", "")
    return redirect(wanted if is_local_path(wanted) else home(), 303)
