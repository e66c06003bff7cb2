"""People who asked for offers by email. Each gets the series once, unless they have bought."""

from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import MergedCustomer, Order, Subscriber
from models.database import db, rows_changed, transaction, upsert
from models.jobs import JobKind
from models.states import AttemptState, OrderState
from rules.errors import Invalid, NotFound, Throttled
from rules.language import gettext, spoken
from services import jobs, limits, tokens
from services.context import absolute_url, settings
from services.limits import Asker
from services.live_mode import counts_as_real
from services.nurture import steps

_CONSENT_LINK_LASTS = timedelta(days=7)


def ask(
    email: str, asker: Asker, source: str = "pricing page", delay: timedelta = timedelta()
) -> None:
    """Email the address a link to confirm. No offer is sent before that."""
    limits.spend_on_mail("offers", email, asker)
    new = upsert(Subscriber).values(email=email, source=source, asked_at=clock.now())
    with transaction():
        db.session.execute(new.on_conflict_do_nothing(index_elements=["email"]))
        if person := db.session.scalar(sa.select(Subscriber).filter_by(email=email)):
            person.language = spoken() or person.language
        if person and not person.confirmed_at:
            person.asked_at = clock.now()
            jobs.enqueue(
                JobKind.MAIL_CONSENT, person.id, occasion=f"{clock.now():%Y%m%d}", delay=delay
            )


def ask_at_checkout(email: str, asker: Asker) -> None:
    """The email waits until the checkout's hold is over, and is dropped if they buy."""
    with suppress(Throttled):  # never a reason to stop a sale
        ask(email, asker, "checkout", timedelta(seconds=settings().hold_seconds))


def confirm(token: str) -> None:
    person = _by_token("consent", token)
    if person.unsubscribed_at:
        raise Invalid(gettext("This address has unsubscribed since, so it gets no more offers."))
    unconfirmed = sa.update(Subscriber).where(
        Subscriber.id == person.id, Subscriber.confirmed_at.is_(None)
    )
    with transaction():
        if rows_changed(unconfirmed.values(confirmed_at=clock.now())):
            for step in steps.in_order():
                details, delay = {"step": step.id}, timedelta(hours=step.hours)
                jobs.enqueue(
                    JobKind.MAIL_NURTURE,
                    person.id,
                    occasion=str(step.id),
                    delay=delay,
                    details=details,
                )


def unsubscribe(token: str) -> None:
    person = _by_token("unsubscribe", token)
    with transaction():
        person.unsubscribed_at = person.unsubscribed_at or clock.now()


def consent_url(person: Subscriber) -> str:
    token = tokens.make("consent", str(person.id), _CONSENT_LINK_LASTS)
    return absolute_url(f"/offers/confirm/{token}")


def unsubscribe_url(person: Subscriber) -> str:
    return absolute_url(f"/offers/stop/{tokens.make('unsubscribe', str(person.id), None)}")


def has_bought(person: Subscriber) -> bool:
    paying = sa.or_(
        Order.state == OrderState.SETTLING, Order.attempts.any(state=AttemptState.PROCESSING)
    )
    bought = sa.exists().where(
        Order.email == person.email, sa.or_(Order.paid_at.is_not(None), paying), counts_as_real()
    )
    was_merged = sa.exists().where(MergedCustomer.email == person.email)  # its orders have moved
    return bool(db.session.scalar(sa.select(sa.or_(bought, was_merged))))


def _by_token(purpose: str, token: str) -> Subscriber:
    if (person := db.session.get(Subscriber, int(tokens.read(purpose, token) or 0))) is None:
        raise NotFound(gettext("This link has expired, or we no longer have that address."))
    return person
