"""A visitor's request to join a waitlist, which waits until they confirm their email address."""

import secrets
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, WaitlistRequest
from models.database import db, id_of, transaction
from models.jobs import JobKind
from rules.errors import NotFound
from rules.language import gettext
from services import jobs, limits, tokens
from services.classes import waitlist
from services.classes.waitlist import WaitingParty
from services.limits import Asker

LASTS = timedelta(days=2)


def ask(date: ClassDate, party: WaitingParty, asker: Asker) -> None:
    date = waitlist.date_to_wait_for(date, party.seats)
    limits.spend_on_mail("waitlist", party.email, asker, about=date.ref)
    request = WaitlistRequest(date=date, **vars(party))
    request.secret, request.created_at = secrets.token_urlsafe(16), clock.now()
    with transaction():
        db.session.add(request)
        jobs.enqueue(JobKind.MAIL_WAIT_REQUEST, id_of(request), occasion=request.secret)


def by_secret(secret: str) -> WaitlistRequest | None:
    return db.session.scalar(sa.select(WaitlistRequest).filter_by(secret=secret))


def token_of(request: WaitlistRequest) -> str:
    return tokens.make("waitlist request", request.secret, LASTS)


def by_token(token: str) -> WaitlistRequest:
    if (request := by_secret(tokens.read("waitlist request", token) or "")) is None:
        raise NotFound(gettext("This link has expired. You can ask to join the waitlist again."))
    return request
