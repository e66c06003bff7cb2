"""Check the shop's promises against its database.

Each check is one statement, so it sees one moment, and the shop can go on selling meanwhile.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from models import (
    Attempt,
    ClassDate,
    Code,
    Credit,
    Dispute,
    Job,
    Line,
    Order,
    Payment,
    Refund,
    Reservation,
    Seat,
    TimelineEntry,
)
from models.database import db
from models.jobs import JobKind
from models.orders import Channel, TimelineKind
from models.states import (
    UNPAID,
    CodeState,
    CreditState,
    JobState,
    OrderState,
    PaymentState,
    RefundState,
    SeatState,
)
from rules.stripe_facts import DisputeStatus
from rules.verdict import proves_country
from services.live_mode import counts_as_real

_SOLD = (OrderState.PAID, OrderState.REFUNDED)
_KEPT = Payment.returned_for.is_(None)
_VALID = sa.and_(Line.granted_at.is_not(None), Line.voided_at.is_(None))


@dataclass(frozen=True)
class Breach:
    promise: str
    subject: str
    detail: str

    def __str__(self) -> str:
        return f"{self.promise}: {self.subject} {self.detail}"


Findings = Iterator[tuple[str, str]]


def breaches() -> list[Breach]:
    return [Breach(promise, *found) for promise, check in _CHECKS.items() for found in check()]


def _seats() -> Findings:
    rows = _count(Seat.date_id == ClassDate.id, Seat.state != SeatState.RELEASED)
    dates = sa.select(ClassDate.ref, ClassDate.capacity, ClassDate.taken, rows)
    wrong = dates.where(sa.or_(rows > ClassDate.capacity, rows != ClassDate.taken))
    for ref, capacity, taken, in_use in db.session.execute(wrong):
        if in_use > capacity:
            yield f"date {ref}", f"is oversold: {in_use} seats are taken of {capacity}"
        if in_use != taken:
            yield f"date {ref}", f"counts {taken} seats taken, but {in_use} are held or confirmed"
    holding = Order.state.in_([OrderState.PENDING, OrderState.SETTLING])
    is_held = Seat.state == SeatState.HELD
    yield from _orders("has lost a seat that it should hold", holding, _has_seat(~is_held))
    yield from _orders("holds a seat, though its hold is over", ~holding, _has_seat(is_held))


def _money() -> Findings:
    captured = Payment.state == PaymentState.CAPTURED
    kept_payments = _count(Payment.order_id == Order.id, _KEPT, captured)
    yield from _orders(
        "is paid without exactly one kept payment", Order.state.in_(_SOLD), kept_payments != 1
    )
    no_sale = Order.state.in_([*UNPAID, OrderState.CANCELLED])
    yield from _orders("keeps a payment without a sale", no_sale, Order.payments.any(_KEPT))

    # A refund that failed or is withheld is listed for staff, as is a lost dispute that is won.
    its_refunds, its_disputes = Refund.payment_id == Payment.id, Dispute.payment_id == Payment.id
    sent = _sum(Refund.amount, its_refunds, Refund.state != RefundState.UNNEEDED) + _sum(
        Dispute.amount, its_disputes, Dispute.was_lost.is_(True)
    )
    ours = sa.and_(
        captured,
        Payment.order.has(counts_as_real()),
        ~Payment.refunds.any(Refund.state == RefundState.FAILED),
    )
    watched = Payment.attempt.has(Attempt.next_check_at.is_not(None))
    unreturned = sa.or_(
        Payment.state == PaymentState.AUTHORISED, sa.and_(ours, sent < Payment.amount)
    )
    yield from _orders(
        "has a refused payment that is not being returned",
        Order.payments.any(sa.and_(~_KEPT, unreturned, ~watched)),
        counts_as_real(),
    )
    owed = sa.case((Line.voided_at.is_(None), Line.refunded), else_=Line.amount - Line.credited)
    voided = _sum(owed, Line.order_id == Payment.order_id, of=Line)
    yield from _orders(
        "keeps money for something that it has voided",
        Order.payments.any(sa.and_(_KEPT, ours, sent < voided)),
    )
    lost = _sum(Dispute.amount, its_disputes, Dispute.status == DisputeStatus.LOST)
    refunded = _sum(Refund.amount, its_refunds, Refund.state == RefundState.SUCCEEDED)
    yield from _orders(
        "gives access, though disputes have taken its money",
        Order.state == OrderState.PAID,
        Order.payments.any(sa.and_(_KEPT, lost > 0, lost + refunded >= Payment.amount)),
    )


def _regions() -> Findings:
    sales = (
        sa.select(Order.public_id, Order.card_countries, Payment.method, Payment.card_country)
        .join(Order.payments)
        .where(
            _KEPT,
            Payment.amount > 0,
            Order.check_waived_by.is_(None),
            sa.func.json_array_length(Order.card_countries) > 0,
        )
    )
    for public_id, countries, method, card_country in db.session.execute(sales):
        if not proves_country(method, card_country, countries):
            yield (
                f"order {public_id}",
                f"has a regional price paid by {method} from {card_country or 'nowhere known'}",
            )


def _amounts() -> Findings:
    other = sa.or_(Payment.amount != Order.total, Payment.currency != Order.currency)
    yield from _orders(
        "was charged another amount than its total",
        Order.state.in_(_SOLD),
        Order.payments.any(sa.and_(_KEPT, other)),
    )
    yield from _orders(
        "has lines that do not add up", _sum(Line.amount, Line.order_id == Order.id) != Order.total
    )


def _codes() -> Findings:
    def used_by(*states: OrderState) -> sa.ScalarSelect[int]:
        return _count(
            Reservation.code_id == Code.id, Reservation.order.has(Order.state.in_(states))
        )

    sales, checkouts = used_by(*_SOLD), used_by(*UNPAID, OrderState.SETTLING)
    faults = {
        "is on more than one order": sales + checkouts > 1,
        "is reserved, but its checkout has ended": sa.and_(
            Code.state == CodeState.RESERVED, checkouts == 0
        ),
        "is in a checkout, but is not reserved": sa.and_(
            Code.state != CodeState.RESERVED, checkouts > 0
        ),
        "is redeemed without a sale, or the reverse": (Code.state == CodeState.REDEEMED)
        != (sales > 0),
    }
    for detail, condition in faults.items():
        for code in db.session.scalars(sa.select(Code.code).where(condition)):
            yield f"code {code}", detail


def _credits() -> Findings:
    def with_credit(state: CreditState) -> sa.ColumnElement[bool]:
        return sa.exists().where(Credit.line_id == Line.id, Credit.state == state)

    reserved, spent = with_credit(CreditState.RESERVED), with_credit(CreditState.SPENT)
    in_checkout = Order.state.in_([*UNPAID, OrderState.SETTLING])
    yield from _orders(
        "has a seat on credit with none reserved",
        in_checkout,
        Order.lines.any(sa.and_(Line.by_credit, ~reserved)),
    )
    yield from _orders(
        "keeps a credit reserved after its checkout", ~in_checkout, Order.lines.any(reserved)
    )
    yield from _orders(
        "has a seat on credit with none spent, or the reverse",
        Order.lines.any(sa.and_(Line.by_credit, _VALID) != spent),
    )
    yield from _orders(
        "kept money for a credit that it never gave",
        Order.lines.any(sa.and_(Line.credited > 0, ~Line.wallet.has())),
    )


def _once() -> Findings:
    sold = Order.state.in_(_SOLD)
    grants = _count(TimelineEntry.order_id == Order.id, TimelineEntry.what == TimelineKind.PAID)
    emails = _count(Job.order_id == Order.id, Job.kind == JobKind.MAIL_CONFIRMATION)
    lacking = sa.or_(Line.granted_at.is_(None), sa.and_(Line.seats.any(), Line.pass_code.is_(None)))
    yield from _orders("was not fulfilled exactly once", sold, grants != 1)
    yield from _orders(
        "does not have exactly one confirmation email",
        sold,
        emails != 1,
        Order.channel != Channel.IMPORT,
    )
    yield from _orders("lacks a pass or a grant", sold, Order.lines.any(lacking))
    yield from _orders(
        "gives access, though it is not paid",
        Order.state != OrderState.PAID,
        Order.lines.any(_VALID),
    )


def _rosters() -> Findings:
    on_roster = Seat.state == SeatState.CONFIRMED
    yield from _orders(
        "has a paid seat that is on no roster",
        _has_seat(sa.and_(~on_roster, Seat.date.has(cancelled_at=None)), _VALID),
    )
    being_cancelled = sa.exists().where(
        Job.kind == JobKind.CANCEL_DATE, Job.state == JobState.WAITING
    )
    called_off = sa.and_(on_roster, Seat.date.has(ClassDate.cancelled_at.is_not(None)))
    yield from _orders(
        "still has a seat on a cancelled date", _has_seat(called_off), ~being_cancelled
    )
    yield from _orders("has a seat on a roster that is not paid for", _has_seat(on_roster, ~_VALID))


_CHECKS: dict[str, Callable[[], Iterable[tuple[str, str]]]] = {
    "seats": _seats,
    "money": _money,
    "region": _regions,
    "amount": _amounts,
    "code": _codes,
    "credit": _credits,
    "once": _once,
    "roster": _rosters,
}


def _orders(detail: str, *conditions: sa.ColumnElement[bool]) -> Findings:
    for public_id in db.session.scalars(sa.select(Order.public_id).where(*conditions)):
        yield f"order {public_id}", detail


def _has_seat(
    seat: sa.ColumnElement[bool], *line: sa.ColumnElement[bool]
) -> sa.ColumnElement[bool]:
    return Order.lines.any(sa.and_(Line.seats.any(seat), *line))


def _count(*conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    return sa.select(sa.func.count()).where(*conditions).scalar_subquery()


def _sum(column: Any, *conditions: sa.ColumnElement[bool], of: Any = None) -> sa.ScalarSelect[int]:
    total = sa.select(sa.func.coalesce(sa.func.sum(column), 0)).where(*conditions)
    return total.correlate_except(of or column.class_).scalar_subquery()
