"""Joining a waitlist, and leaving it. A GET only ever shows a button."""

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from pydantic import Field
from werkzeug.wrappers import Response

from blueprints import forms, visitor
from blueprints.layout import shop
from models import WaitlistEntry
from models.access import Role
from rules.quote import MOST_SEATS_FOR_VISITORS
from rules.text import Name
from services.catalogue import dates
from services.classes import waitlist, waitlist_requests

blueprint = Blueprint("waitlist", __name__)


class PartyForm(forms.Form):
    name: Name | None = None
    seats: int = Field(1, ge=1, le=MOST_SEATS_FOR_VISITORS)


class WaitlistForm(PartyForm, forms.EmailForm):
    pass


@blueprint.route("/dates/<ref>/waitlist", methods=["GET", "POST"])
def join(ref: str) -> ResponseReturnValue:
    date = dates.get(ref)
    with forms.showing_problems():
        if forms.is_posted():
            form = forms.read(WaitlistForm)
            party = waitlist.Party(form.email, form.seats, form.name, _country())
            if current_user.is_authenticated and current_user.member.role.covers(Role.STAFF):
                return _to_place(waitlist.join(date, party))
            if party.email == visitor.signed_in_email():
                return _to_place(waitlist.join(date, party, from_network=visitor.network_digest()))
            waitlist_requests.ask(date, party, visitor.asker())
            flash(
                f"You are not on the list yet. Confirm the email on its way to {party.email}.",
                "done",
            )
            return redirect(url_for("pricing.page"), 303)
    return forms.page("shop/waitlist.html", date=date)


@blueprint.route("/waitlist/confirm/<token>", methods=["GET", "POST"])
def confirm(token: str) -> ResponseReturnValue:
    """A stranger may have asked, so only the address is taken as it was given."""
    asked = waitlist_requests.by_token(token)
    with forms.showing_problems():
        if forms.is_posted():
            form = forms.read(PartyForm)
            party = waitlist.Party(asked.email, form.seats, form.name, _country())
            return _to_place(
                waitlist.join(asked.date, party, from_network=visitor.network_digest())
            )
    return forms.page("shop/waitlist_confirm.html", asked=asked)


@blueprint.route("/waitlist/<token>", methods=["GET", "POST"])
def place(token: str) -> ResponseReturnValue:
    entry = waitlist.by_token(token)
    if forms.is_posted():
        waitlist.leave(entry)
        return _to_place(entry)
    return forms.page("shop/waitlist_place.html", entry=entry, position=waitlist.position(entry))


def _country() -> str | None:
    """None for one who has chosen standard prices, so that their offer is at those."""
    is_discounted = shop().is_discounted(shop().region_for(visitor.country()))
    return None if visitor.opted_out() and is_discounted else visitor.country()


def _to_place(entry: WaitlistEntry) -> Response:
    return redirect(url_for(".place", token=waitlist.token_of(entry)), 303)
