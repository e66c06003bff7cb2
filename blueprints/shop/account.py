"""A buyer's purchases: those made in this browser, and after an emailed link, all of them."""

from flask import Blueprint, flash, redirect, render_template, session, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms, visitor
from blueprints.layout import shop
from services import sign_ins
from services.aftersale import accounts
from services.sale import standing

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    shop()
    with forms.showing_problems():
        if forms.is_posted():
            accounts.ask_for_link(forms.read(forms.AddressForm).email, visitor.address_digest())
            flash("If that address has any orders, a link to them is on its way.", "done")
            return redirect(url_for(".page"), 303)
    theirs = accounts.orders_of(visitor.signed_in_email(), visitor.known_browser())
    return forms.page("shop/account.html", orders=theirs, stage_of=standing.stage_of)


@blueprint.route("/sign-in/<token>", methods=["GET", "POST"])
def sign_in(token: str) -> ResponseReturnValue:
    if not forms.is_posted():  # a mail scanner opens the link too, and must not use it up
        return render_template("shop/confirm.html", heading="Your orders", button="Open my orders")
    session["buyer"] = accounts.use_link(token).secret
    return redirect(url_for(".page"), 303)


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    sign_ins.end(session.get("buyer", ""))
    for name in ("buyer", "browser", "cart", "last_order"):
        session.pop(name, None)
    return redirect(url_for(".page"), 303)
