"""Check the shop's promises against its database.

Each check is one statement, so it sees one moment, and the shop can go on selling meanwhile.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models import (
    Arrival,
    ClassDate,
    Customer,
    Grant,
    Job,
    Line,
    Order,
    Seat,
    TimelineEntry,
)
from models.arrivals import ARRIVAL_COUNTS
from models.database import db
from models.jobs import JobKind
from models.lines import LINE_IS_VALID
from models.orders import Channel
from models.states import (
    SOLD,
    GrantState,
    JobState,
    OrderState,
    SeatState,
)
from models.timeline import TimelineKind
from services.context import accounts
from services.grants import kinds
from services.upkeep import audit_balances, audit_memberships, audit_money, audit_tax
from services.upkeep.audit_queries import Check, count_of, orders_that


@dataclass(frozen=True)
class Breach:
    promise: str
    subject: str
    detail: str

    def __str__(self) -> str:
        return f"{self.promise}: {self.subject} {self.detail}"


def breaches() -> list[Breach]:
    found = [
        Breach(promise, f"{check.noun} {name}", check.fault.format(*figures))
        for promise, check in _checks(accounts().live)
        for name, *figures in db.session.connection().execute(check.query)
    ]
    return found + [
        Breach("region", f"order {public_id}", fault)
        for public_id, fault in audit_money.unproven_regions()
    ]


@cache
def _checks(_live: bool) -> list[tuple[str, Check]]:
    """Building them takes longer than running them on a small shop. They depend on the mode."""
    return [(promise, check) for promise, checks in _PROMISES.items() for check in checks()]


def _seats() -> Iterator[Check]:
    rows = count_of(Seat.date_id == ClassDate.id, Seat.state != SeatState.RELEASED)
    yield Check(
        "date",
        "is oversold: {} seats are taken of {}",
        sa.select(ClassDate.ref, rows, ClassDate.capacity).where(rows > ClassDate.capacity),
    )
    yield Check(
        "date",
        "counts {} seats taken, but {} are held or confirmed",
        sa.select(ClassDate.ref, ClassDate.taken, rows).where(rows != ClassDate.taken),
    )
    holding = Order.state.in_([OrderState.PENDING, OrderState.SETTLING])
    is_held = Seat.state == SeatState.HELD
    yield orders_that("has lost a seat that it should hold", holding, _has_seat(~is_held))
    yield orders_that("holds a seat, though its hold is over", ~holding, _has_seat(is_held))
    link = aliased(Order)
    is_out = sa.and_(link.channel == Channel.LINK, link.state == OrderState.PENDING)
    followed = sa.select(link.previous_id).where(is_out).group_by(link.previous_id)
    twice = followed.having(sa.func.count() > 1)
    yield orders_that("was replaced by two open payment links", Order.id.in_(twice))


def _once() -> Iterator[Check]:
    sold = Order.state.in_(SOLD)
    sales = count_of(TimelineEntry.order_id == Order.id, TimelineEntry.what == TimelineKind.PAID)
    queued = count_of(
        Job.order_id == Order.id, Job.kind == JobKind.MAIL_CONFIRMATION, Job.state != JobState.DONE
    )
    yield orders_that("was not fulfilled exactly once", sold, sales != 1)
    yield orders_that(
        "does not have exactly one confirmation email",
        sold,
        queued != sa.case((Order.confirmation_done, 0), else_=1),
    )
    yield orders_that(
        "lacks a grant", sold, Order.lines.any(~Line.grants.any(Grant.kind == Line.gives))
    )
    for kind in kinds.KINDS.values():
        for detail, is_faulty in kind.faults().items():
            of_kind = sa.and_(Grant.kind == kind.name, is_faulty)
            yield orders_that(detail, Order.lines.any(Line.grants.any(of_kind)))
    yield orders_that(
        "gives access, though it is not paid",
        Order.state != OrderState.PAID,
        Order.lines.any(LINE_IS_VALID),
    )
    yield from _families()


def _families() -> Iterator[Check]:
    parent, parents_grant = aliased(Line), aliased(Grant)
    parent_is_valid = sa.exists().where(
        parent.id == Line.parent_id,
        parents_grant.line_id == parent.id,
        parents_grant.kind == parent.gives,
        parents_grant.state == GrantState.VALID,
    )
    orphan = sa.and_(Line.parent_id.is_not(None), LINE_IS_VALID, ~parent_is_valid.correlate(Line))
    yield orders_that("has an add-on or a part that outlives its parent", Order.lines.any(orphan))


def _customers() -> Iterator[Check]:
    has_one = sa.and_(Order.state.in_(SOLD), Order.email != "")
    its_email = sa.select(Customer.email).where(Customer.id == Order.customer_id).scalar_subquery()
    yield orders_that(
        "does not belong to the customer with its email address",
        its_email.is_distinct_from(sa.case((has_one, Order.email))),
    )


def _rosters() -> Iterator[Check]:
    on_roster = Seat.state == SeatState.CONFIRMED
    yield orders_that(
        "has a paid seat that is on no roster",
        _has_seat(sa.and_(~on_roster, Seat.date.has(cancelled_at=None)), LINE_IS_VALID),
    )
    being_cancelled = sa.exists().where(
        Job.kind == JobKind.CANCEL_DATE, Job.state == JobState.WAITING
    )
    called_off = sa.and_(on_roster, Seat.date.has(ClassDate.cancelled_at.is_not(None)))
    yield orders_that(
        "still has a seat on a cancelled date", _has_seat(called_off), ~being_cancelled
    )
    yield orders_that(
        "has a seat on a roster that is not paid for", _has_seat(on_roster, ~LINE_IS_VALID)
    )
    scanned = sa.select(Arrival.order_id).where(Arrival.seat_id.is_not(None), ARRIVAL_COUNTS)
    # A phone with no signal can let a pass in again, and that must be marked for staff to see.
    scanned = scanned.where(Arrival.clash.is_(None))
    by_seat = scanned.group_by(Arrival.order_id, Arrival.seat_id, Arrival.date_id)
    yield orders_that(
        "has a pass that was admitted twice", Order.id.in_(by_seat.having(sa.func.count() > 1))
    )


_PROMISES: dict[str, Callable[[], Iterator[Check]]] = {
    "seats": _seats,
    "money": audit_money.money,
    "return": audit_money.returns,
    "ledger": audit_money.ledger,
    "tax": audit_tax.parts,
    "document": audit_tax.documents,
    "amount": audit_money.amounts,
    "code": audit_balances.codes,
    "credit": audit_balances.credits,
    "gift": audit_balances.gift_money,
    "period": audit_memberships.periods,
    "member": audit_memberships.seats,
    "once": _once,
    "customer": _customers,
    "roster": _rosters,
}


def _has_seat(
    seat: sa.ColumnElement[bool], *line: sa.ColumnElement[bool]
) -> sa.ColumnElement[bool]:
    return Order.lines.any(sa.and_(Line.seats.any(seat), *line))
