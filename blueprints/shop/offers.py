"""Ask for offers, confirm, and stop them. A GET only ever shows a button."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import forms, visitor
from blueprints.guards import csrf
from services.nurture import nurture

blueprint = Blueprint("offers", __name__, url_prefix="/offers")


@blueprint.route("", methods=["GET", "POST"])
def ask() -> ResponseReturnValue:
    with forms.showing_problems():
        if forms.is_posted():
            nurture.ask(forms.read(forms.EmailForm).email, visitor.asker())
            return _to_shop(
                "Thank you. Unless it has had our offers before, that address will get "
                "an email to confirm."
            )
    return forms.page("shop/offers.html")


@blueprint.route("/confirm/<token>", methods=["GET", "POST"])
def confirm(token: str) -> ResponseReturnValue:
    if not forms.is_posted():
        return render_template(
            "shop/confirm.html", heading="Offers by email", button="Yes, send me offers"
        )
    nurture.confirm(token)
    return _to_shop("That is confirmed.")


@blueprint.route("/stop/<token>", methods=["GET", "POST"])
def stop(token: str) -> ResponseReturnValue:
    if not forms.is_posted():
        return render_template("shop/confirm.html", heading="Stop our offers", button="Unsubscribe")
    nurture.unsubscribe(token)
    # No redirect: one-click unsubscribing does not allow one.
    return render_template("shop/confirm.html", heading="You will get no more offers", button=None)


csrf.exempt(stop)  # a mail program posts this, with no cookie. The token is the check.


def _to_shop(message: str) -> Response:
    flash(message, "done")
    return redirect(url_for("pricing.page"), 303)
