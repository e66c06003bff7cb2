"""A buyer's purchases: those made in this browser, and after an emailed link, all of them."""

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms, visitor
from blueprints.answers import done
from blueprints.layout import shop
from services import sign_ins
from services.checkout import carts
from services.customers import purchases, sign_in_links
from services.payments import stages

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    shop()
    form = forms.EmailForm()
    with form.answering():
        if form.validate_on_submit():
            sign_in_links.ask_for_link(form.email.data, visitor.asker())
            message = "If that address has any orders, a link to them is on its way."
            return done(message, url_for(".page"), sends_mail=True)
    theirs = purchases.orders_of(visitor.signed_in_email(), visitor.known_browser())
    return form.page("shop/account.html", orders=theirs, stage_of=stages.stage_of)


@blueprint.route("/sign-in/<token>", methods=["GET", "POST"])
def sign_in(token: str) -> ResponseReturnValue:
    to_book = request.args.get("to") == "book"
    if not forms.is_posted():  # a mail scanner opens the link too, and must not use it up
        heading, button = (
            ("Your address", "Confirm it") if to_book else ("Your orders", "Open my orders")
        )
        return render_template("shop/confirm.html", heading=heading, button=button)
    session["buyer"] = sign_in_links.use_link(token).secret
    if not to_book:
        return done("You are signed in.", url_for(".page"))
    if visitor.cart().size:
        message = "Your address is confirmed, but nothing is booked yet. Finish below."
        return done(message, url_for("cart.page"))
    message = "Your address is confirmed in this browser. Choose again here to finish."
    return done(message, url_for("pricing.page"))


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    sign_ins.end(session.get("buyer", ""))
    carts.forget(visitor.known_browser() or "")
    for name in ("buyer", "browser", "cart", "refused"):
        session.pop(name, None)
    return redirect(url_for(".page"), 303)
