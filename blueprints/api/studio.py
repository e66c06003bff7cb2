"""Waitlists, and cancelling a date."""

from flask import g

from blueprints.api.bodies import CancelDateBody, WaitlistBody
from blueprints.api.catalogue import Date
from blueprints.api.endpoint import endpoint
from rules.countries import known_country
from services.catalogue import dates
from services.classes import cancellations, waitlist


@endpoint("POST", "/dates/<ref>/waitlist", 201)
def join_waitlist(ref: str, body: WaitlistBody) -> Date:
    """Put a party on a full date's waitlist."""
    party = waitlist.WaitingParty(body.email, body.seats, body.name, known_country(body.country))
    waitlist.join(dates.get(ref), party)
    return Date.of(ref)


@endpoint("POST", "/dates/<ref>/cancel")
def cancel_date(ref: str, body: CancelDateBody) -> Date:
    """Cancel a date. Everyone on it is refunded, or credited, and told."""
    cancellations.cancel(dates.get(ref), g.actor, as_credit=body.credit, note=body.note)
    return Date.of(ref)
