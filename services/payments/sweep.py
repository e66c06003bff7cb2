"""The sweep: it acts on deadlines, and finishes what a lost webhook or a dead process left."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from gateways import clock
from models import Attempt, Order
from models.database import db
from rules.actors import SWEEP
from rules.errors import UpstreamError
from services import locks
from services.catalogue import catalogue
from services.jobs import LEASE
from services.locks import lock
from services.orders import attempts
from services.payments import charges, sessions
from services.payments.deadlines import Timekeeper

log = logging.getLogger(__name__)

Watched = TypeVar("Watched", Order, Attempt)
_BATCH = 200


def sweep_deadlines() -> None:
    timekeeper = Timekeeper(SWEEP)
    for order in _claim_due(Order, Order.id):
        with _logging_failure(order):
            timekeeper.act_on(order)


def sweep_attempts() -> None:
    for attempt in _claim_due(Attempt, Attempt.order_id):
        with _logging_failure(attempt.order):
            _check(attempt)


def _check(attempt: Attempt) -> None:
    lease = attempt.next_check_at
    try:
        if charges.is_in_doubt(attempt):
            charges.find(attempt, SWEEP)
        elif attempt.reached_stripe and not attempts.is_finished(attempt):
            sessions.settle_and_fulfil(attempt, SWEEP)
    except UpstreamError:
        pass  # the gateway has logged it, and the attempt is looked at again
    with lock(attempt.order) as order:
        if attempts.is_finished(attempt):
            attempt.next_check_at = None
        elif attempt.next_check_at == lease:  # or else an earlier check has been asked for
            attempts.look_later(order, attempt)


def _claim_due(model: type[Watched], order_id_column: Mapped[int]) -> Iterator[Watched]:
    """Claim each row by moving its next check on, so it falls due again if this process dies."""
    due = sa.select(model.id, order_id_column).where(model.next_check_at <= clock.now())
    for row_id, order_id in db.session.execute(
        due.order_by(model.next_check_at).limit(_BATCH)
    ).all():
        catalogue.look_again()
        with lock(locks.read_by_id(order_id)):
            row = db.session.get_one(model, row_id)
            if claimed := row.next_check_at and row.next_check_at <= clock.now():
                row.next_check_at = clock.now() + LEASE
        if claimed:
            yield row


@contextmanager
def _logging_failure(order: Order) -> Iterator[None]:
    """One order's failure must not hold up the others."""
    public_id = order.public_id
    try:
        yield
    except Exception:
        log.exception("The sweep failed on order %s", public_id)
