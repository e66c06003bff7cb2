"""A buyer's purchases: those made in this browser, and after an emailed link, all of them."""

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms, visitor
from blueprints.cart_cookie import CartCookie
from blueprints.layout import shop
from services import sign_ins
from services.customers import purchases, sign_in_links
from services.payments import stages

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    shop()
    with forms.showing_problems():
        if forms.is_posted():
            sign_in_links.ask_for_link(forms.read(forms.EmailForm).email, visitor.asker())
            flash("If that address has any orders, a link to them is on its way.", "done")
            return redirect(url_for(".page"), 303)
    theirs = purchases.orders_of(visitor.signed_in_email(), visitor.known_browser())
    return forms.page("shop/account.html", orders=theirs, stage_of=stages.stage_of)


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
        return redirect(url_for(".page"), 303)
    if CartCookie.load().size:
        flash(
            "Your address is confirmed, but nothing is booked yet. Finish below, or in the tab "
            "where you began, which still has what you typed.",
            "done",
        )
        return redirect(url_for("cart.page"), 303)
    flash("Your address is confirmed in this browser. Choose again here to finish.", "done")
    return redirect(url_for("pricing.page"), 303)


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    sign_ins.end(session.get("buyer", ""))
    for name in ("buyer", "browser", "cart", "last_order"):
        session.pop(name, None)
    return redirect(url_for(".page"), 303)
