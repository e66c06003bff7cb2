"""The series of offers that subscribers get. Each step is one email, perhaps with a code."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Code, Job, NurtureStep, Subscriber
from models.database import db, transaction
from rules.actors import Actor
from rules.errors import NotFound, invalid
from rules.quote import Discount
from services import timeline
from services.catalogue import catalogue
from services.grants import codes


def in_order() -> Sequence[NurtureStep]:
    return db.session.scalars(
        sa.select(NurtureStep).order_by(NurtureStep.hours, NurtureStep.id)
    ).all()


def get(step_id: int) -> NurtureStep:
    if (found := db.session.get(NurtureStep, step_id)) is None:
        raise NotFound("That step has been removed.")
    return found


def save(row: NurtureStep, discount: Discount, actor: Actor, **values: object) -> None:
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


def remove(row: NurtureStep, actor: Actor) -> None:
    with transaction():
        catalogue.new_edition()
        timeline.note(actor, f"Removed the nurture step “{row.subject}”")
        db.session.delete(row)


def personal_code(job: Job, person: Subscriber, due: NurtureStep) -> Code:
    """The code for this job's email. A retry gives the same code, and restarts its validity."""
    with transaction():
        code = db.session.scalar(sa.select(Code).where(Code.sent_by == job.key))
        code = code or codes.add(
            Discount(None, due.percent, due.amount, due.currency), codes.Conditions(person.email)
        )
        code.sent_by, code.expires_at = job.key, clock.now() + timedelta(days=due.valid_days)
    return code
