"""Every state machine: its states, its allowed moves, and the one way to make a move."""

from collections.abc import Mapping, Sequence, Set
from enum import StrEnum
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import InstanceState, Mapper
from sqlalchemy.orm.attributes import set_committed_value

from models.base import Base
from models.database import db, id_of, rows_changed
from rules.stripe_facts import DisputeStatus


class OrderState(StrEnum):
    PENDING = "pending"  # seats held, code reserved
    LAPSED = "lapsed"  # seats went back, but a payment may still come
    SETTLING = "settling"  # a payment is being captured, and the seats cannot lapse
    PAID = "paid"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"


class SeatState(StrEnum):
    HELD = "held"
    CONFIRMED = "confirmed"
    RELEASED = "released"


class GrantState(StrEnum):
    VALID = "valid"
    REVOKED = "revoked"


class BalanceState(StrEnum):
    OPEN = "open"
    VOID = "void"  # a gift card that staff, or a refund, has ended
    CLOSED = "closed"  # its money has gone back, so even what returns to it is worth nothing


class WaitlistState(StrEnum):
    WAITING = "waiting"
    OFFERED = "offered"  # its order's state tells whether the offer was taken
    CLOSED = "closed"
    LEFT = "left"  # by their own wish, so they may join again


class AttemptState(StrEnum):
    CREATING = "creating"  # Stripe has been asked for the page, and nobody has seen it
    OPEN = "open"
    CLOSING = "closing"  # we no longer want the page, but Stripe has yet to expire it
    PROCESSING = "processing"  # a bank debit is on its way, or a voucher has yet to be paid
    DECIDED = "decided"  # paid, and the payment has its verdict
    CLOSED = "closed"


class PaymentState(StrEnum):
    AUTHORISED = "authorised"
    CAPTURED = "captured"
    RELEASED = "released"


class RefundState(StrEnum):
    # Staff must decide whether to refund: a lost dispute was won after all, or a gift card is void.
    IN_QUESTION = "in_question"
    WAIVED = "waived"  # staff decided not to refund it
    OWED = "owed"  # money taken by hand, until staff have handed it back
    WITHHELD = "withheld"  # owed, but a dispute keeps Stripe from sending it
    REQUESTED = "requested"  # written here, not yet known to Stripe
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNNEEDED = "unneeded"  # other money has taken its place


class MembershipState(StrEnum):
    ACTIVE = "active"
    PAST_DUE = "past_due"  # a period is unpaid, and its member keeps access for now
    PAUSED = "paused"
    ENDING = "ending"  # cancelled, with paid time left
    ENDED = "ended"


class JobState(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"


UNPAID = (OrderState.PENDING, OrderState.LAPSED)
IN_CHECKOUT = (*UNPAID, OrderState.SETTLING)
SOLD = (OrderState.PAID, OrderState.REFUNDED)
ACTIVE_ATTEMPTS = (
    AttemptState.CREATING,
    AttemptState.OPEN,
    AttemptState.CLOSING,
    AttemptState.PROCESSING,
)
RENEWING = (MembershipState.ACTIVE, MembershipState.PAST_DUE)
SENT_REFUNDS = (RefundState.PENDING, RefundState.SUCCEEDED)
OWED_REFUNDS = (RefundState.OWED, RefundState.WITHHELD, RefundState.FAILED)
REFUNDS_FOR_STAFF = (*OWED_REFUNDS, RefundState.IN_QUESTION)

MOVES: Mapping[type[StrEnum], Mapping[str, Set[str]]] = {
    OrderState: {
        "pending": {"lapsed", "settling", "cancelled"},
        "lapsed": {"settling", "cancelled"},
        "settling": {"paid", "cancelled"},
        "paid": {"refunded"},
    },
    SeatState: {
        "held": {"confirmed", "released"},
        "confirmed": {"released"},
        "released": {"held"},  # a late payment takes its seat again
    },
    GrantState: {"valid": {"revoked"}},
    BalanceState: {"open": {"void", "closed"}, "void": {"closed"}},
    WaitlistState: {"waiting": {"offered", "closed", "left"}, "offered": {"waiting"}},
    AttemptState: {
        "creating": {"open", "processing", "decided", "closed"},
        "open": {"closing", "processing", "decided", "closed"},
        "closing": {"processing", "decided", "closed"},
        "processing": {"decided", "closed"},
        "closed": {"decided"},  # an approval that was under way may outlive its page
    },
    PaymentState: {"authorised": {"captured", "released"}},
    RefundState: {
        "in_question": {"waived", "unneeded"},
        "waived": {"unneeded"},
        "owed": {"succeeded", "unneeded"},
        "withheld": {"requested", "unneeded"},
        "requested": {"pending", "succeeded", "failed", "unneeded"},
        "pending": {"succeeded", "failed"},
        "succeeded": {"failed"},  # a bank can bounce a refund weeks later
        "failed": {"unneeded"},
    },
    # A copy of Stripe's, which can move any way. During an appeal, lost money stays lost.
    DisputeStatus: {
        old: {new for new in DisputeStatus if new != old and (old, new) != ("lost", "open")}
        for old in DisputeStatus
    },
    MembershipState: {
        "active": {"past_due", "paused", "ending", "ended"},
        "past_due": {"active", "paused", "ended"},
        "paused": {"active", "ending", "ended"},
        "ending": {"active", "ended"},
    },
    JobState: {"waiting": {"done", "failed"}, "failed": {"waiting", "done"}, "done": {"waiting"}},
}


def advance(row: Base, target: StrEnum, **also: Any) -> bool:
    """Move the row, if the state it has in the database allows. False means nothing changed.

    Other changes to the row that are not yet saved go in the same statement.
    """
    column, statement = _moving_one(type(row), type(target), target)
    row_id, known = id_of(row), sa.inspect(row)
    unsaved = known.mapper.columns.keys() if known.modified else ()
    values = {name: getattr(row, name) for name in set(unsaved) - known.unmodified}
    values |= {column: target, **also}
    if not db.session.connection().execute(statement, {"row": row_id, **values}).rowcount:
        return False
    for name, value in values.items():
        set_committed_value(row, name, value)
    return True


def advance_each(rows: Sequence[Base], target: StrEnum) -> int:
    """`advance` for several rows of one table, in one statement. Returns how many moved."""
    if len(rows) <= 1:
        return sum(advance(row, target) for row in rows)
    model, by_id = type(rows[0]), {id_of(row): row for row in rows}
    column, statement = _moving(model, type(target), target)
    statement = statement.where(model.id.in_(by_id)).returning(model.id)
    moved = db.session.connection().scalars(statement, {column: target}).all()
    for row_id in moved:
        set_committed_value(by_id[row_id], column, target)
    return len(moved)


def advance_where(
    model: type[Base], target: StrEnum, *conditions: sa.ColumnElement[bool], **also: Any
) -> int:
    """`advance` for rows that have not been loaded. Returns how many moved."""
    column, statement = _moving(model, type(target), target)
    return rows_changed(statement.where(*conditions).values({column: target, **also}))


@cache
def _moving(model: Any, machine: type[StrEnum], target: str) -> tuple[str, sa.Update]:
    [column] = (each for each in model.__table__.c if _machine_of(each) is machine)
    before = (machine(state) for state, targets in MOVES[machine].items() if target in targets)
    allowed = sa.or_(*(column == state for state in before))
    return column.name, sa.update(model.__table__).where(allowed)


@cache
def _moving_one(model: Any, machine: type[StrEnum], target: str) -> tuple[str, sa.Update]:
    column, statement = _moving(model, machine, target)
    return column, statement.where(model.__table__.c.id == sa.bindparam("row"))


def _machine_of(column: sa.ColumnElement[Any]) -> object:
    return getattr(column.type, "enum_class", None)


@sa.event.listens_for(Base, "mapper_configured", propagate=True)
def _watch_states(mapper: Mapper[Base], model: type[Base]) -> None:
    for name, column in mapper.columns.items():
        if _machine_of(column) in MOVES:
            sa.event.listen(getattr(model, name), "set", _refuse_assignment, raw=True)


def _refuse_assignment(row: InstanceState[Base], *_: object) -> None:
    if row.key:
        raise RuntimeError("A stored row changes its state through advance().")
