"""Find refunds and disputes that the shop has not heard of, and have their payments read."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from models import Attempt, Dispute, Refund
from models.database import db
from models.jobs import JobKind
from models.states import RefundState
from rules.stripe_facts import DisputeFact, RefundFact
from services import jobs

# Staff may since have made up for one that failed, or let it go.
_AFTER_FAILING = (RefundState.FAILED, RefundState.UNNEEDED, RefundState.WAIVED)


def check_refunds(facts: Sequence[RefundFact]) -> None:
    query = sa.select(Refund.stripe_id, Refund.state)
    known = dict(db.session.execute(query.where(Refund.stripe_id.in_(it.id for it in facts))).all())

    def is_known(fact: RefundFact) -> bool:
        state = known.get(fact.id)
        return state in _AFTER_FAILING if fact.outcome == "failed" else state == fact.outcome

    _read_again({fact.intent_id for fact in facts if not is_known(fact)})


def check_disputes(facts: Sequence[DisputeFact]) -> None:
    query = sa.select(Dispute).where(Dispute.stripe_id.in_(fact.id for fact in facts))
    known = {row.stripe_id: row for row in db.session.scalars(query)}

    def is_known(fact: DisputeFact) -> bool:
        row = known.get(fact.id)
        return row is not None and row.agrees_with(fact.status) and row.amount == fact.amount

    _read_again({fact.intent_id for fact in facts if not is_known(fact)})


def _read_again(intent_ids: Collection[str | None]) -> None:
    """A payment with no attempt belongs to another user of the account, and is ignored."""
    for attempt in db.session.scalars(sa.select(Attempt).where(Attempt.intent_id.in_(intent_ids))):
        jobs.enqueue(JobKind.READ_PAYMENT, attempt.id, attempt.order, occasion=jobs.this_minute())
