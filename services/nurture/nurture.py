"""Email offers to people who asked for them and have not bought. Each gets the series once."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Code, Job, MergedCustomer, NurtureStep, Order, Subscriber
from models.database import db, rows_changed, transaction, upsert
from models.jobs import JobKind
from models.states import AttemptState, OrderState
from rules.actors import Actor
from rules.errors import Invalid, NotFound, Throttled, invalid
from rules.language import gettext, spoken
from rules.quote import Discount
from services import jobs, limits, timeline, tokens
from services.catalogue import catalogue
from services.context import absolute_url, settings
from services.grants import codes
from services.limits import Asker
from services.live_mode import counts_as_real

_CONSENT_LINK_LASTS = timedelta(days=7)


def ask(
    email: str, asker: Asker, source: str = "pricing page", delay: timedelta = timedelta()
) -> None:
    """Email the address a link to confirm. No offer is sent before that."""
    limits.spend_on_mail("offers", email, asker)
    new = upsert(Subscriber).values(email=email, source=source, asked_at=clock.now())
    with transaction():
        db.session.execute(new.on_conflict_do_nothing(index_elements=["email"]))
        if person := _by_email(email):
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
            for step in steps():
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


def steps() -> Sequence[NurtureStep]:
    return db.session.scalars(
        sa.select(NurtureStep).order_by(NurtureStep.hours, NurtureStep.id)
    ).all()


def step(step_id: int) -> NurtureStep:
    if (found := db.session.get(NurtureStep, step_id)) is None:
        raise NotFound("That step has been removed.")
    return found


def save_step(row: NurtureStep, discount: Discount, actor: Actor, **values: object) -> None:
    if discount.percent or discount.amount:
        codes.check(discount)
    with transaction():
        catalogue.new_edition()  # the shop asks for addresses only while it has steps
        twin = sa.select(NurtureStep.id).filter_by(hours=values["hours"], subject=values["subject"])
        if db.session.scalar(twin.where(NurtureStep.id != row.id)):
            raise invalid("subject", "There is already a step with this subject and delay.")
        row.percent, row.amount, row.currency = discount.percent, discount.amount, discount.currency
        for name, value in values.items():
            setattr(row, name, value)
        db.session.add(row)
        timeline.note(actor, f"Saved the nurture step “{row.subject}”")


def remove_step(row: NurtureStep, actor: Actor) -> None:
    with transaction():
        catalogue.new_edition()
        timeline.note(actor, f"Removed the nurture step “{row.subject}”")
        db.session.delete(row)


def consent_url(person: Subscriber) -> str:
    token = tokens.make("consent", str(person.id), _CONSENT_LINK_LASTS)
    return absolute_url(f"/offers/confirm/{token}")


def unsubscribe_url(person: Subscriber) -> str:
    return absolute_url(f"/offers/stop/{tokens.make('unsubscribe', str(person.id), None)}")


def personal_code(job: Job, person: Subscriber, due: NurtureStep) -> Code:
    """The code for this job's email. A retry gives the same code, and restarts its validity."""
    with transaction():
        code = db.session.scalar(sa.select(Code).where(Code.sent_by == job.key))
        code = code or codes.add(
            Discount(None, due.percent, due.amount, due.currency), codes.Conditions(person.email)
        )
        code.sent_by, code.expires_at = job.key, clock.now() + timedelta(days=due.valid_days)
    return code


def has_bought(person: Subscriber) -> bool:
    paying = sa.or_(
        Order.state == OrderState.SETTLING, Order.attempts.any(state=AttemptState.PROCESSING)
    )
    bought = sa.exists().where(
        Order.email == person.email, sa.or_(Order.paid_at.is_not(None), paying), counts_as_real()
    )
    was_merged = sa.exists().where(MergedCustomer.email == person.email)  # its orders have moved
    return bool(db.session.scalar(sa.select(sa.or_(bought, was_merged))))


def _by_email(email: str) -> Subscriber | None:
    return db.session.scalar(sa.select(Subscriber).where(Subscriber.email == email))


def _by_token(purpose: str, token: str) -> Subscriber:
    if (person := db.session.get(Subscriber, int(tokens.read(purpose, token) or 0))) is None:
        raise NotFound(gettext("This link has expired, or we no longer have that address."))
    return person
