"""The one place where access is granted."""

from collections.abc import Sequence

import sqlalchemy as sa

from gateways import clock
from models import Line, Order, Payment, TimelineEntry
from models.database import db
from models.jobs import JobKind
from models.orders import TimelineKind
from models.payments import PaymentKind
from models.states import OrderState, PaymentState, advance, advance_where
from rules.actors import Actor
from rules.catalogue import Kind
from rules.passes import new_pass_code
from rules.verdict import Reason
from services import jobs, timeline
from services.grants import codes, credits, seats
from services.orders import app_events, orders
from services.payments import receipts, refusals


def fulfil(order: Order, actor: Actor) -> None:
    """Needs a locked order. Does nothing unless it is settling and its money has been taken."""
    payment = order.kept_payment
    if order.state is not OrderState.SETTLING or not payment:
        return
    if payment.state is not PaymentState.CAPTURED:
        return
    if payment.amount != order.total:  # part of it was captured in Stripe's dashboard
        refusals.undo_sale(payment, Reason.AMOUNT_MISMATCH, actor)
    elif payment.refunded or payment.lost or payment.is_in_dispute:
        refusals.undo_sale(payment, Reason.PAYMENT_FAILED, actor)
    elif seats.any_date_is_off(order.seats):
        refusals.undo_sale(payment, Reason.SOLD_OUT, actor)
    elif advance(order, OrderState.PAID, paid_at=clock.now()):
        _grant(order, actor)


def _grant(order: Order, actor: Actor) -> None:
    seats.confirm(order.seats)
    codes.redeem(order)
    credits.spend(order)
    for line in order.lines:
        line.granted_at = clock.now()
        if line.seats:
            line.pass_code = new_pass_code()
        elif line.product.kind is Kind.PACK:
            credits.issue_pack(line)
    timeline.record(order, TimelineKind.PAID, actor)
    receipts.issue(order)
    jobs.enqueue(JobKind.MAIL_CONFIRMATION, order.id, order)
    app_events.announce("order.paid", order)


def fulfil_imported(order_ids: Sequence[int], actor: Actor) -> None:
    """Needs the transaction that wrote these orders.

    The same moves, made on many at once so that a large file does not keep the shop locked. They
    were paid for and confirmed elsewhere, so no mail goes out.
    """
    now, of_them = clock.now(), Line.order_id.in_(order_ids)
    advance_where(Order, OrderState.PAID, Order.id.in_(order_ids), paid_at=now)
    seats.confirm_all(sa.select(Line.id).where(of_them))
    lines = db.session.scalars(sa.select(Line.id).where(of_them))
    db.session.execute(
        sa.update(Line),
        [{"id": line, "granted_at": now, "pass_code": new_pass_code()} for line in lines],
    )
    entry = {"at": now, "what": TimelineKind.PAID, "who": actor.name, "detail": "imported"}
    db.session.execute(
        sa.insert(TimelineEntry), [entry | {"order_id": order} for order in order_ids]
    )


def pay_without_stripe(order: Order, actor: Actor) -> None:
    """Needs a locked order whose seats are held. It is free, or staff have its total in cash."""
    kind = PaymentKind.CASH if order.total else PaymentKind.FREE
    if order.total:
        order.cancel_hours = None  # money taken by hand cannot go back by itself
    if order.total and order.card_countries:
        order.check_waived_by = actor.name
    payment = Payment(order=order, kind=kind, state=PaymentState.CAPTURED, created_at=clock.now())
    payment.amount, payment.currency = order.total, order.currency
    db.session.add(payment)
    db.session.flush()
    orders.start_settling(order, actor)
    fulfil(order, actor)
