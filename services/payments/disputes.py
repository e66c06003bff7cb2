"""Record a payment's disputes as Stripe reports them, and word them for staff."""

from collections.abc import Sequence

from gateways import clock
from models import Dispute, Order, Payment
from models.database import db
from models.states import OrderState, advance
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.money import show
from rules.stripe_facts import DisputeFact, DisputeStatus
from rules.wording import count, listed
from services import timeline
from services.grants import balances, kinds
from services.locks import LockedOrder, lock


def as_recorded(payment: Payment) -> list[tuple[str | None, DisputeStatus]]:
    return [(dispute.stripe_id, dispute.status) for dispute in payment.disputes]


def record(
    order: LockedOrder, payment: Payment, found: Sequence[DisputeFact], actor: Actor
) -> list[Dispute]:
    """Save what Stripe reports. Returns the disputes that are new, or whose status has changed."""
    changed = []
    for fact in found:
        if dispute := _row_for(payment, fact, found):
            is_news = not dispute.agrees_with(fact.status) and advance(dispute, fact.status)
        else:
            dispute = Dispute(payment=payment, status=fact.status, created_at=clock.now())
            db.session.add(dispute)
            is_news = True
        dispute.stripe_id, dispute.amount = fact.id, fact.amount
        dispute.blocks_refunds = fact.blocks_refunds
        if is_news:
            amount = show(dispute.amount, payment.currency)
            timeline.record(order, TimelineKind.DISPUTE, actor, f"{amount} {fact.status}")
            changed.append(dispute)
    if changed:
        kinds.review_payment(order)
    return changed


def tell_staff(order: LockedOrder, dispute: Dispute) -> None:
    """Flag a dispute whose new status needs staff. Call it after matching.

    A loss that is not matched to lines is not flagged, because staff are shown that already.
    """
    is_undecided = dispute.status in (DisputeStatus.INQUIRY, DisputeStatus.OPEN)
    is_listed = dispute.payment.kept and order.unmatched
    dispute.needs_staff = is_undecided or (bool(dispute.loss) and not is_listed)


def news_of(dispute: Dispute) -> str:
    amount = show(dispute.amount, dispute.payment.currency)
    if dispute.status is DisputeStatus.INQUIRY:
        return (
            f"The buyer's bank is asking about {amount}. Answer in Stripe's dashboard, or refund "
            "the whole order, before it becomes a dispute with a fee."
        )
    if dispute.status is DisputeStatus.OPEN:
        return f"{amount} is disputed. Answer the dispute in Stripe's dashboard."
    order = dispute.payment.order
    ended = dispute.payment.kept and order.state is OrderState.REFUNDED
    access = " What the order gave has ended." if ended else ""
    if ended and (kept := sum(line.is_exchanged for line in order.lines)):
        access += f" They keep {count(kept, 'credit')} that it does not cover."
    return f"A dispute of {amount} was lost.{access}{news_of_gift_cards(order)}"


def news_of_gift_cards(order: Order) -> str:
    """What the gift cards of an order that has lost money have bought, to end a message with."""
    cards = [line.balance for line in order.lines if line.balance and line.balance.currency]
    if not (order.lost and cards and (sales := balances.sales_paid_from(cards))):
        return ""
    its = "Its gift card has" if len(cards) == 1 else "Its gift cards have"
    spent = show(sum(sales.values()), order.currency)
    orders = f"{'order' if len(sales) == 1 else 'orders'} {listed(sales)}"
    return f" {its} paid {spent} towards {orders}. What that bought stays valid."


def dismiss(order: Order, dispute_id: int, status_seen: str, actor: Actor) -> bool:
    """Clear a dispute's flag. False if its status has changed since staff saw it."""
    with lock(order) as locked:
        dispute = db.session.get(Dispute, dispute_id)
        if not dispute or dispute.payment.order is not order or dispute.status != status_seen:
            return False
        if dispute.needs_staff:
            dispute.needs_staff = False
            timeline.record(locked, TimelineKind.STAFF_ACTION, actor, "Dealt with a dispute")
    return True


def _row_for(payment: Payment, fact: DisputeFact, found: Sequence[DisputeFact]) -> Dispute | None:
    rows = {dispute.stripe_id: dispute for dispute in payment.disputes}
    # Format 1 stored a dispute without Stripe's id. It is taken to be the first with its status.
    if fact.id not in rows and (unnamed := rows.get(None)):
        alike = (each for each in found if each.status is unnamed.status)
        if fact is next(alike, found[0]):
            return unnamed
    return rows.get(fact.id)
