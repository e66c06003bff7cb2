"""Write the ledger, and read one order's part of it."""

from collections import Counter
from collections.abc import Collection

from gateways import clock
from models import LedgerEntry, Order, Payment, Refund
from models.database import id_of
from models.inserts import insert
from models.ledger import LedgerKind
from models.payments import PaymentKind
from models.states import PaymentState
from services.locks import LockedOrder
from services.payments import receipts

_REFUNDS = (LedgerKind.REFUND, LedgerKind.FAILED_REFUND, LedgerKind.REPAYMENT)
_DISPUTES = (LedgerKind.LOST_DISPUTE, LedgerKind.WON_DISPUTE)


def record_sale(order: LockedOrder) -> None:
    for tender in order.tenders:
        _add(order, tender, LedgerKind.SALE, tender.amount)


def catch_up(order: LockedOrder) -> None:
    """Add whatever has moved since its last entries, so it is safe to call at any time."""
    entered: Counter[tuple[int, int | None, int | None]] = Counter()
    for entry in order.ledger:
        entered[entry.payment_id, entry.refund_id, entry.dispute_id] += entry.amount
    for payment in order.payments:
        if payment.state is not PaymentState.CAPTURED or (payment.kept and not order.paid_at):
            continue
        if not payment.kept:
            taken = payment.amount - entered[payment.id, None, None]
            _add(order, payment, LedgerKind.REFUSED_PAYMENT, taken)
        for refund in payment.refunds:
            moved = -refund.amount * refund.is_sent - entered[payment.id, id_of(refund), None]
            by_hand = {"on_gift_card": False} if refund.by_hand else {}
            _add(order, payment, _kind_of(refund, moved), moved, refund_id=refund.id, **by_hand)
            if moved < 0 and payment.kept:
                receipts.issue_credit_note(order, refund)
        for dispute in payment.disputes:
            moved = -dispute.loss - entered[payment.id, None, id_of(dispute)]
            kind = LedgerKind.LOST_DISPUTE if moved < 0 else LedgerKind.WON_DISPUTE
            _add(order, payment, kind, moved, dispute_id=dispute.id)


def refunded(order: Order) -> int:
    """Of its sale or, if it has none, of the payments that were refused."""
    return _paid_out(order, _REFUNDS, of_sale=bool(order.paid_at))


def lost(order: Order) -> int:
    return _paid_out(order, _DISPUTES, of_sale=True)


def _paid_out(order: Order, among: Collection[LedgerKind], *, of_sale: bool) -> int:
    entries = (each for each in order.ledger if each.kind in among and each.of_sale == of_sale)
    return -sum(entry.amount for entry in entries)


def _kind_of(refund: Refund, moved: int) -> LedgerKind:
    if moved > 0:
        return LedgerKind.FAILED_REFUND
    is_another_way = refund.by_hand and refund.payment.kind is not PaymentKind.CASH
    return LedgerKind.REPAYMENT if is_another_way else LedgerKind.REFUND


def _add(order: LockedOrder, payment: Payment, kind: LedgerKind, amount: int, **cause: int) -> None:
    if amount:
        insert(
            LedgerEntry,
            at=clock.now(),
            kind=kind,
            amount=amount,
            currency=payment.currency,
            live=order.live,
            of_sale=payment.kept,
            order=order,
            payment_id=payment.id,
            **{"on_gift_card": payment.is_gift_card} | cause,
        )
