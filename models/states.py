"""Every state machine: its states, its allowed moves, and the one way to make a move."""

from collections.abc import Mapping, Set
from enum import StrEnum
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm.attributes import set_committed_value

from models.base import Base
from models.database import id_of, rows_changed


class OrderState(StrEnum):
    PENDING = "pending"  # seats held, code reserved
    LAPSED = "lapsed"  # seats went back, but a payment may still come
    SETTLING = "settling"  # a payment is accepted, and the seats cannot lapse
    PAID = "paid"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"


class SeatState(StrEnum):
    HELD = "held"
    CONFIRMED = "confirmed"
    RELEASED = "released"


class CodeState(StrEnum):
    AVAILABLE = "available"
    RESERVED = "reserved"
    REDEEMED = "redeemed"
    EXPIRED = "expired"


class CreditState(StrEnum):
    AVAILABLE = "available"
    RESERVED = "reserved"
    SPENT = "spent"
    REVOKED = "revoked"


class WaitlistState(StrEnum):
    WAITING = "waiting"
    OFFERED = "offered"  # its order says what came of that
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
    WITHHELD = "withheld"  # owed, but a dispute keeps Stripe from sending it
    REQUESTED = "requested"  # written here, not yet known to Stripe
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNNEEDED = "unneeded"  # the money went back another way first


class JobState(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"


UNPAID = (OrderState.PENDING, OrderState.LAPSED)
LIVE = (AttemptState.CREATING, AttemptState.OPEN, AttemptState.CLOSING, AttemptState.PROCESSING)
# Money that has gone back, or is on its way.
STANDING_REFUNDS = (RefundState.REQUESTED, RefundState.PENDING, RefundState.SUCCEEDED)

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
    CodeState: {
        "available": {"reserved", "expired"},
        "reserved": {"available", "redeemed"},
    },
    CreditState: {
        "available": {"reserved", "revoked"},
        "reserved": {"available", "spent"},
        "spent": {"available"},  # its seat was cancelled
    },
    WaitlistState: {"waiting": {"offered", "closed", "left"}},
    AttemptState: {
        "creating": {"open", "processing", "decided", "closed"},
        "open": {"closing", "processing", "decided", "closed"},
        "closing": {"processing", "decided", "closed"},
        "processing": {"decided", "closed"},
        "closed": {"decided"},  # an approval that was under way may outlive its page
    },
    PaymentState: {"authorised": {"captured", "released"}},
    RefundState: {
        "withheld": {"requested", "unneeded"},
        "requested": {"pending", "succeeded", "failed", "unneeded"},
        "pending": {"succeeded", "failed"},
        "succeeded": {"failed"},  # a bank can bounce a refund weeks later
    },
    JobState: {"waiting": {"done", "failed"}, "failed": {"waiting", "done"}, "done": {"waiting"}},
}


def states_before(target: StrEnum) -> list[StrEnum]:
    machine = type(target)
    return [machine(state) for state, targets in MOVES[machine].items() if target in targets]


def advance(row: Base, target: StrEnum, **also: Any) -> bool:
    """Move the row, if the state it has in the database allows. False means nothing changed."""
    values = {"state": target, **also}
    if not rows_changed(_moving(type(row), type(target), target), {"row": id_of(row), **values}):
        return False
    for name, value in values.items():
        set_committed_value(row, name, value)
    return True


@cache
def _moving(model: Any, machine: type[StrEnum], target: str) -> sa.Update:
    table = model.__table__
    allowed = sa.or_(*(table.c.state == state for state in states_before(machine(target))))
    return sa.update(table).where(table.c.id == sa.bindparam("row"), allowed)
