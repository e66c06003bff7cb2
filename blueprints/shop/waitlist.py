"""Joining a waitlist, and leaving it. A GET only ever shows a button."""

from dataclasses import replace

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from werkzeug.wrappers import Response

from blueprints import fields, forms, languages, visitor
from blueprints.answers import done
from blueprints.layout import shop
from models import WaitlistEntry
from models.access import Role
from rules import placement
from rules.items import MOST_SEATS_FOR_VISITORS
from rules.language import gettext, lazy_gettext
from services.catalogue import dates
from services.classes import waitlist, waitlist_requests

blueprint = Blueprint("waitlist", __name__)


class PartyForm(forms.Form):
    name = fields.Text(lazy_gettext("Name"))
    seats = fields.Whole(lazy_gettext("Seats"), (1, MOST_SEATS_FOR_VISITORS), default=1)

    def party(self, email: str) -> waitlist.WaitingParty:
        """If the visitor has chosen another region's prices, any offer will be at those."""
        party = waitlist.WaitingParty(
            email, self.seats.data, self.name.data or None, visitor.country()
        )
        who = visitor.whereabouts()
        if (placed := placement.place(shop(), who)).region is shop().region_for(who.country):
            return party
        return replace(party, card_from=placed.country, region=placed.region.slug)


class WaitlistForm(PartyForm, forms.EmailForm):
    pass


@blueprint.route("/dates/<ref>/waitlist", methods=["GET", "POST"])
def join(ref: str) -> ResponseReturnValue:
    date, form = dates.get(ref), WaitlistForm(email=visitor.signed_in_email())
    with form.answering():
        if form.validate_on_submit():
            party = form.party(form.email.data)
            if current_user.is_authenticated and current_user.member.role.covers(Role.STAFF):
                return _to_place(waitlist.join(date, party))
            if party.email == visitor.signed_in_email():
                return _to_place(waitlist.join(date, party, from_network=visitor.network_digest()))
            waitlist_requests.ask(date, party, visitor.asker())
            message = gettext(
                "You are not on the list yet. Confirm the email on its way to %(email)s.",
                email=party.email,
            )
            return done(message, url_for("pricing.page"), sends_mail=True)
    return form.page("shop/waitlist.html", date=date)


@blueprint.route("/waitlist/confirm/<token>", methods=["GET", "POST"])
def confirm(token: str) -> ResponseReturnValue:
    """Anyone can ask for an address, so the person confirming can change the name and seats."""
    asked = waitlist_requests.by_token(token)
    languages.follow(asked.language)
    form = PartyForm(obj=asked)
    with form.answering():
        if form.validate_on_submit():
            party = form.party(asked.email)
            if asked.region and not party.region:  # a mail app opens links in its own browser
                party = replace(
                    party, country=asked.country, card_from=asked.card_from, region=asked.region
                )
            return _to_place(
                waitlist.join(asked.date, party, from_network=visitor.network_digest())
            )
    return form.page("shop/waitlist_confirm.html", asked=asked)


@blueprint.route("/waitlist/<token>", methods=["GET", "POST"])
def place(token: str) -> ResponseReturnValue:
    entry = waitlist.by_token(token)
    languages.follow(entry.language)
    if forms.is_posted():
        waitlist.leave(entry)
        return _to_place(entry)
    return render_template(
        "shop/waitlist_place.html", entry=entry, position=waitlist.position(entry)
    )


def _to_place(entry: WaitlistEntry) -> Response:
    return redirect(url_for(".place", token=waitlist.token_of(entry)), 303)
