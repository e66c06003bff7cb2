"""Ask for offers, confirm, and stop them or news. A GET only ever shows a button."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms, visitor
from blueprints.answers import done
from blueprints.guards import csrf
from rules.language import gettext
from services.nurture import news, subscribers

blueprint = Blueprint("offers", __name__, url_prefix="/offers")


@blueprint.route("", methods=["GET", "POST"])
def ask() -> ResponseReturnValue:
    form = forms.EmailForm()
    with form.answering():
        if form.validate_on_submit():
            subscribers.ask(form.email.data, visitor.asker())
            # The same for every address, so that nobody learns who has bought.
            message = gettext(
                "Thank you. Our offers are for people who have neither bought from us nor had "
                "them before. If that is you, you will get an email to confirm."
            )
            return done(message, url_for("pricing.page"), sends_mail=True)
    return form.page("shop/offers.html")


@blueprint.route("/confirm/<token>", methods=["GET", "POST"])
def confirm(token: str) -> ResponseReturnValue:
    if not forms.is_posted():
        return _page(gettext("Offers by email"), gettext("Yes, send me offers"))
    subscribers.confirm(token)
    return done(gettext("That is confirmed."), url_for("pricing.page"))


@blueprint.route("/stop/<token>", methods=["GET", "POST"])
def stop(token: str) -> ResponseReturnValue:
    if not forms.is_posted():
        return _page(gettext("Stop our offers"), gettext("Unsubscribe"))
    subscribers.unsubscribe(token)
    # No redirect: one-click unsubscribing does not allow one.
    return _page(gettext("You will get no more offers"))


@blueprint.route("/stop/news/<token>", methods=["GET", "POST"])
def stop_news(token: str) -> ResponseReturnValue:
    if not forms.is_posted():
        return _page(gettext("Stop our news"), gettext("Unsubscribe"))
    news.unsubscribe(token)
    return _page(gettext("You will get no more news"))


def _page(heading: str, button: str | None = None) -> str:
    return render_template("shop/confirm.html", heading=heading, button=button)


# A mail program posts these, with no cookie. The token is the check.
csrf.exempt(stop)
csrf.exempt(stop_news)
