"""A staff member's own choice of emails, password and two-step sign-in."""

from flask import Blueprint, Response, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from wtforms import BooleanField, PasswordField

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop_if_any
from blueprints.staff.access import check_password, let_in, me
from gateways import clock
from rules.errors import NotFound
from rules.qr import qr_png
from services import sign_ins
from services.checkout import carts
from services.staff import mail_choices, recovery_codes, sign_in, team

blueprint = Blueprint("profile", __name__)


class EmailsForm(forms.Form):
    wants_sale_mail = BooleanField("An email for each sale")
    wants_summary = BooleanField("A summary of the day before, each morning at 7")


class PasswordForm(forms.Form):
    current = PasswordField("Current password")
    password = PasswordField("New password")


class FirstCodeForm(forms.Form):
    code = fields.Text("The code that it shows", required=True)


class RecoveryCodesForm(forms.Form):
    again = PasswordField("Your password")


@blueprint.route("/profile", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    """New recovery codes are shown in the answer itself, since they are not kept."""
    action, new_codes = request.form.get("action", "password"), []
    on_page = {
        "emails": EmailsForm(sent=action == "emails", obj=me()),
        "password": PasswordForm(sent=action == "password"),
        "steps": forms.ProofForm(sent=action in ("prepare", "end")),
        "confirm": FirstCodeForm(sent=action == "confirm"),
        "codes": RecoveryCodesForm(sent=action == "codes"),
    }
    form = on_page.get(action, on_page["steps"])
    with form.answering():
        if form.validate_on_submit():
            if action == "emails":
                return done(_choose_emails(form), url_for(".page"))
            if action not in ("confirm", "codes"):
                return done(_act(action, form), url_for(".page"))
            new_codes = _new_recovery_codes(action, form)
    digests = recovery_codes.digests(me())
    return form.page("staff/profile.html", forms=on_page, new_codes=new_codes, digests=digests)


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
    carts.forget(session.get("browser", ""))
    session.clear()
    return redirect(url_for("staff.sign_in.page"), 303)


def _choose_emails(form: forms.Form) -> str:
    shop, now = shop_if_any(), clock.now()
    today = shop.midnight_before(now) if shop else now
    each_sale, summary = form.wants_sale_mail.data, form.wants_summary.data
    mail_choices.choose(me().id, each_sale=each_sale, summary_from=today if summary else None)
    emails = {"an email for each sale": each_sale, "a summary each morning": summary}
    chosen = [name for name, is_wanted in emails.items() if is_wanted]
    if not chosen:
        return "You will get no emails about sales."
    when = "" if mail_choices.can_be_sent() else ", once the shop has Stripe and a mail server"
    return f"You will get {' and '.join(chosen)}{when}."


def _new_recovery_codes(action: str, form: forms.Form) -> list[str]:
    if action == "codes":
        if request.form.get("seen") != forms.version_of(recovery_codes.digests(me())):
            return []  # a reload must not end the codes that have just been written down
        check_password(me().email, form.again)
    elif me().has_two_steps:  # a second tap, or a reload
        return []
    else:
        sign_in.with_code(me(), form.code.data)
    return recovery_codes.issue(me())


def _act(action: str, form: forms.Form) -> str:
    check_password(me().email, form.current if action == "password" else form.proof)
    if action == "password":
        team.set_password(me(), form.password.data or "")
        let_in(me())
        return "Your password is changed, and you are signed out everywhere else."
    if action == "end":
        sign_in.end_two_steps(me())
        return "Two-step sign-in is off."
    sign_in.prepare_two_steps(me())
    return "Now scan the QR code."
