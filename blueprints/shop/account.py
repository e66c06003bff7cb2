"""A buyer's purchases: those made in this browser, and after an emailed link, all of them."""

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import forms, visitor
from blueprints.answers import done, not_done
from blueprints.layout import shop
from blueprints.member_view import MembershipView
from rules.errors import Throttled
from rules.language import gettext
from services import sign_ins
from services.checkout import carts
from services.customers import purchases, sign_in_links
from services.grants import credits, membership_state
from services.payments import explanations, stages

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    shop()
    form = forms.EmailForm()
    with form.answering():
        if form.validate_on_submit():
            sign_in_links.ask_for_link(form.email.data, visitor.asker())
            message = gettext("If that address has any orders, a link to them is on its way.")
            return done(message, url_for(".page"), sends_mail=True)
    email = visitor.signed_in_email()
    return form.page(
        "shop/account.html",
        orders=purchases.orders_of(email, visitor.known_browser()),
        stages=stages,
        explain=explanations,
        coming=purchases.coming_seats(email, visitor.known_browser()),
        memberships=[MembershipView(each) for each in membership_state.held_by(email or "")],
        credits=[each for each in credits.of_customer(email) if each.balance] if email else [],
    )


def ask_to_sign_in(email: str, back: str) -> Response:
    """Email a sign-in link that leads back to a booking in progress."""
    try:
        sign_in_links.ask_for_link(email, visitor.asker(), back=back)
    except Throttled as refusal:
        return not_done(str(refusal), back)
    message = gettext(
        "If %(email)s has bought from us, a link to sign in is on its way. It leads back here.",
        email=email,
    )
    return done(message, back, sends_mail=True)


@blueprint.route("/sign-in/<token>", methods=["GET", "POST"])
def sign_in(token: str) -> ResponseReturnValue:
    to_book = request.args.get("to") == "book"
    if not forms.is_posted():  # a mail scanner opens the link too, and must not use it up
        if to_book:
            # Translators: an email address.
            heading, button = gettext("Your address"), gettext("Confirm it")
        else:
            heading, button = gettext("Sign in"), gettext("Sign me in")
        return render_template("shop/confirm.html", heading=heading, button=button)
    used = sign_in_links.use_link(token)
    session["buyer"] = used.sign_in.secret
    if used.asked_in and used.back == url_for("cart.page"):
        carts.take_over(visitor.cart(), used.asked_in)
        visitor.save_cart()
    if not to_book:
        return done(gettext("You are signed in."), used.back or url_for(".page"))
    if visitor.cart().size:
        message = gettext("Your address is confirmed, but nothing is ordered yet. Finish below.")
        return done(message, url_for("cart.page"))
    message = gettext("Your address is confirmed in this browser. Choose again here to finish.")
    return done(message, url_for("pricing.page"))


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    sign_ins.end(session.get("buyer", ""))
    carts.forget(visitor.known_browser() or "")
    for name in ("buyer", "browser", "cart", "refused"):
        session.pop(name, None)
    return redirect(url_for(".page"), 303)
