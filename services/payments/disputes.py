"""A payment's disputes: record Stripe's word on each, and say what staff should know of it."""

from collections.abc import Sequence

from gateways import clock
from models import Dispute, Order, Payment
from models.database import db
from models.orders import TimelineKind
from models.states import OrderState, advance
from rules.actors import Actor
from rules.money import show
from rules.stripe_facts import DisputeFact, DisputeStatus
from rules.wording import count
from services import timeline
from services.grants import credits
from services.orders import orders
from services.payments import refunds


def as_recorded(payment: Payment) -> list[tuple[str | None, DisputeStatus]]:
    return [(dispute.stripe_id, dispute.status) for dispute in payment.disputes]


def take_in(payment: Payment, found: Sequence[DisputeFact], actor: Actor) -> list[Dispute]:
    """Needs a locked order. Returns those whose status is new."""
    changed = []
    for fact in found:
        dispute = _row_for(payment, fact, found)
        dispute.stripe_id, dispute.amount = fact.id, fact.amount
        dispute.blocks_refunds = fact.blocks_refunds
        if not dispute.agrees_with(fact.status):
            _move(dispute, fact.status, actor)
            changed.append(dispute)
    return changed


def tell_staff(dispute: Dispute) -> None:
    """Needs a locked order, on which the dispute's new status has had its effects."""
    payment, order = dispute.payment, dispute.payment.order
    if not (payment.kept and order.state is OrderState.PAID):
        credits.take_back(order, dispute.unassigned if payment.kept else 0)
        dispute.unassigned = 0
    if dispute.status in (DisputeStatus.INQUIRY, DisputeStatus.OPEN):
        dispute.needs_staff = True
    elif dispute.status is DisputeStatus.LOST:
        dispute.needs_staff = not dispute.unassigned  # which is on their list in its own right
    else:
        in_force = sum(line.amount - line.refunded for line in order.lines if line.is_valid)
        dispute.needs_staff = dispute.was_lost and payment.refundable > in_force


def news_of(dispute: Dispute) -> str:
    amount = show(dispute.amount, dispute.payment.currency)
    if dispute.unassigned:
        left = show(dispute.unassigned, dispute.payment.currency)
        return f"{left} was lost in a dispute. Say which seats or products it was for."
    if dispute.status is DisputeStatus.INQUIRY:
        return (
            f"The buyer's bank is asking about {amount}. Answer in Stripe's dashboard, or refund "
            "the whole order, before it becomes a dispute with a fee."
        )
    if dispute.status is DisputeStatus.OPEN:
        return f"{amount} is disputed. Answer the dispute in Stripe's dashboard."
    if dispute.status is DisputeStatus.LOST:
        ended = dispute.payment.kept and dispute.payment.order.state is OrderState.REFUNDED
        access = " The buyer's passes and access have ended." if ended else ""
        if ended and (kept := credits.given_for_seats(dispute.payment.order)):
            access += f" They keep {count(len(kept), 'credit')} that it does not cover."
        return f"A dispute of {amount} was lost.{access}"
    return (
        f"A lost dispute of {amount} has been won after all, and what it paid for has ended. "
        "Refund the buyer in Stripe's dashboard, or book them again."
    )


def dismiss(order: Order, dispute_id: int, status_seen: str, actor: Actor) -> bool:
    """False if it has changed since staff saw it. A loss that is dismissed voids nothing."""
    with orders.locked(order):
        dispute = db.session.get(Dispute, dispute_id)
        if not dispute or dispute.payment.order is not order or dispute.status != status_seen:
            return False
        if dispute.needs_staff or dispute.unassigned:
            dispute.needs_staff, dispute.unassigned = False, 0
            timeline.record(order, TimelineKind.STAFF_ACTION, actor, "Dealt with a dispute")
    return True


def _row_for(payment: Payment, fact: DisputeFact, found: Sequence[DisputeFact]) -> Dispute:
    rows = {dispute.stripe_id: dispute for dispute in payment.disputes}
    if fact.id in rows:
        return rows[fact.id]
    if unnamed := rows.get(None):
        alike = (each for each in found if each.status is unnamed.status)
        if fact is next(alike, found[0]):
            return unnamed
    db.session.add(
        new := Dispute(payment=payment, status=DisputeStatus.CLOSED, created_at=clock.now())
    )
    return new


def _move(dispute: Dispute, status: DisputeStatus, actor: Actor) -> None:
    payment, lost = dispute.payment, status is DisputeStatus.LOST
    advance(dispute, status, was_lost=lost or bool(dispute.was_lost))
    dispute.unassigned = refunds.after_repaying_failures(payment, dispute.amount) if lost else 0
    amount = show(dispute.amount, payment.currency)
    timeline.record(payment.order, TimelineKind.DISPUTE, actor, f"{amount} {status}")
