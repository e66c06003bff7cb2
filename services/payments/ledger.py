"""Write the ledger, and read one order's part of it."""

from collections import Counter
from collections.abc import Collection

from gateways import clock
from models import LedgerEntry, LedgerLine, Order, Payment, Refund
from models.database import id_of
from models.inserts import insert, insert_all_unread
from models.ledger import LedgerKind
from models.states import PaymentState
from services.locks import LockedOrder
from services.payments import line_accounts, receipts
from services.payments.line_accounts import Cause, LineAccounts, Parts

_REFUNDS = (LedgerKind.REFUND, LedgerKind.FAILED_REFUND, LedgerKind.REPAYMENT)
_OF_THE_PAYMENT = Cause()
_DISPUTES = (LedgerKind.LOST_DISPUTE, LedgerKind.WON_DISPUTE)


def record_sale(order: LockedOrder) -> None:
    for tender in order.tenders:
        _add(order, tender, LedgerKind.SALE, tender.amount, line_accounts.of_sale(order, tender))


def catch_up(order: LockedOrder) -> None:
    """Add whatever has moved since the order's last entries. It is safe to call at any time."""
    if all(each.kept and not (each.refunds or each.disputes) for each in order.payments):
        return
    entered: Counter[tuple[int, Cause]] = Counter()
    for entry in order.ledger:
        entered[entry.payment_id, Cause(entry.refund_id, entry.dispute_id)] += entry.amount
    accounts = LineAccounts(order)

    def share_out(payment: Payment, cause: Cause, moved: int, line_ids: Collection[int]) -> Parts:
        if not (payment.kept and moved):
            return {}
        if moved > 0:
            return accounts.take_back(cause, moved)
        return accounts.pay_out(cause, -moved, line_ids)

    # Each `moved` is what the ledger should have, less what it has. Negative is money going out.
    for payment in order.payments:
        if payment.state is not PaymentState.CAPTURED or (payment.kept and not order.paid_at):
            continue
        if not payment.kept:
            moved = payment.amount - entered[payment.id, _OF_THE_PAYMENT]
            _add(order, payment, LedgerKind.REFUSED_PAYMENT, moved, {})
        for refund in payment.refunds:
            cause = Cause(refund_id=id_of(refund))
            sent = refund.amount if refund.is_sent else 0
            moved = -sent - entered[payment.id, cause]
            parts = share_out(payment, cause, moved, refund.line_ids)
            _add(order, payment, _kind_of(refund, moved), moved, parts, cause, refund)
            if moved and payment.kept:
                receipts.document_refund(order, refund, accounts.gone_by(cause))
        for dispute in payment.disputes:
            cause = Cause(dispute_id=id_of(dispute))
            moved = -dispute.loss - entered[payment.id, cause]
            kind = LedgerKind.LOST_DISPUTE if moved < 0 else LedgerKind.WON_DISPUTE
            _add(order, payment, kind, moved, share_out(payment, cause, moved, ()), cause)
    _reallocate(order, accounts)


def _reallocate(order: LockedOrder, accounts: LineAccounts) -> None:
    """Record that money which went back earlier has since been matched to other lines."""
    for cause, parts in accounts.reallocate():
        first = next(it for it in order.ledger if (it.refund_id, it.dispute_id) == cause)
        payment = next(each for each in order.payments if each.id == first.payment_id)
        refund = next((each for each in payment.refunds if each.id == cause.refund_id), None)
        _add(order, payment, LedgerKind.REALLOCATION, 0, parts, cause, refund)
        if refund:
            receipts.document_refund(order, refund, accounts.gone_by(cause))


def refunded(order: Order) -> int:
    """How much was refunded of the sale or, if there was none, of the refused payments."""
    return _paid_out(order, _REFUNDS, of_sale=bool(order.paid_at))


def lost(order: Order) -> int:
    return _paid_out(order, _DISPUTES, of_sale=True)


def _paid_out(order: Order, among: Collection[LedgerKind], *, of_sale: bool) -> int:
    entries = (each for each in order.ledger if each.kind in among and each.of_sale == of_sale)
    return -sum(entry.amount for entry in entries)


def _kind_of(refund: Refund, moved: int) -> LedgerKind:
    if moved > 0:
        return LedgerKind.FAILED_REFUND
    return LedgerKind.REPAYMENT if refund.is_repaid_another_way else LedgerKind.REFUND


def _add(
    order: LockedOrder,
    payment: Payment,
    kind: LedgerKind,
    amount: int,
    parts: Parts,
    cause: Cause = _OF_THE_PAYMENT,
    refund: Refund | None = None,
) -> None:
    parts = {line: part for line, part in parts.items() if part.amount}
    if not (amount or parts):
        return
    entry = insert(
        LedgerEntry,
        at=clock.now(),
        kind=kind,
        amount=amount,
        currency=payment.currency,
        live=order.live,
        of_sale=payment.kept,
        on_gift_card=refund.is_to_gift_card if refund else payment.is_gift_card,
        order=order,
        payment_id=payment.id,
        **cause._asdict(),
    )
    rows = [
        {"entry_id": entry.id, "line_id": line.id if line else None, **part._asdict()}
        for line, part in parts.items()
    ]
    insert_all_unread(LedgerLine, rows)
