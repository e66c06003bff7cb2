"""Issue numbered receipts and credit notes. None is edited: a later document corrects it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import sqlalchemy as sa

from gateways import clock
from models import Line, Order, Payment, Receipt, Refund, Series
from models.database import built_once, db, upsert
from models.inserts import insert
from models.jobs import JobKind
from models.payments import PaymentKind
from models.receipts import ReceiptKind, ReceiptLine
from models.states import SOLD
from models.timeline import TimelineKind
from rules.actors import Actor
from rules.billing import Addressee, Billing
from rules.errors import OrderClosed
from rules.language import gettext, language, speaking
from rules.methods import CARD, method_label
from services import jobs, timeline
from services.catalogue import catalogue
from services.customers import customers
from services.locks import LockedOrder, lock
from services.payments.line_accounts import Parts

_LETTERS = {ReceiptKind.RECEIPT: "R", ReceiptKind.CREDIT_NOTE: "C", ReceiptKind.CANCELLATION: "X"}


def issue(order: LockedOrder) -> None:
    """Issue a sale's receipt. A bundle is listed as its parts, since they carry its price."""
    with _in_language_of(order):
        shop = catalogue.current()
        lines = [
            ReceiptLine(line.title(shop), line.amount, line.tax, line.tax_rate)
            for line in order.lines_by_family
            if not (line.product.kind.is_priced_by_parts or line.is_included)
        ]
        below = [(_how(each).paid, each.amount) for each in order.tenders if each.amount]
        if order.discount:
            label = gettext("Discount already taken off")
            if order.code:
                label = gettext(
                    "Discount already taken off, with the code %(code)s", code=order.code
                )
            below.append((label, order.discount))
        _add(order, ReceiptKind.RECEIPT, lines, below_total=below)


def document_refund(order: LockedOrder, refund: Refund, parts: Parts) -> None:
    """Issue, correct or cancel a refund's credit note. `parts` is what it paid for each line."""
    sale = next((it for it in order.receipts if it.kind is ReceiptKind.RECEIPT and it.stands), None)
    note = next((it for it in reversed(order.receipts) if it.refund is refund), None)
    if sale is None or (note and note.kind is ReceiptKind.CANCELLATION):
        return
    if not refund.is_sent:
        if note:
            _cancel(order, note)
        return
    with _in_language_of(order):
        lines = _credited(order, refund, parts)
        if note and _tax_by_rate(note.rows) == _tax_by_rate(lines):
            return
        way = _how(refund.payment).refunded
        if refund.is_repaid_another_way:
            way = gettext("Refunded another way")
        issued = _add(
            order,
            ReceiptKind.CREDIT_NOTE,
            lines,
            refund=refund,
            **(_correcting(note) if note else {}),
            below_total=[(way, refund.amount)],
            remarks=_against(sale),
        )
    # These refunds have no email that carries the note, and a business needs it for its books.
    if order.billing and (note or refund.quiet or refund.by_hand):
        _mail(order, [issued])


def change_billing(order: Order, billing: Billing | None, actor: Actor) -> list[Receipt]:
    """Returns the corrected documents. There are none if the details are the same."""
    with lock(order) as locked:
        if order.state not in SOLD or order.anonymised_at or not order.receipts:
            raise OrderClosed(gettext("This order has no receipt to correct."))
        if billing == order.billing:
            return []
        order.billing = billing
        corrected = readdress(locked)
        timeline.record(locked, TimelineKind.DETAILS_CHANGED, actor, "invoice details")
        _mail(locked, corrected)
    return corrected


def readdress(order: LockedOrder) -> list[Receipt]:
    """Reissue each standing document with the buyer's present details, the receipt first."""
    corrected: list[Receipt] = []
    standing = (each for each in order.receipts if each.stands)
    for old in sorted(standing, key=lambda each: each.kind is not ReceiptKind.RECEIPT):
        same = {name: getattr(old, name) for name in ("refund", "tax", "below_total")}
        with speaking(old.language):  # the copied rows are in that language
            remarks = _against(corrected[0]) if corrected else []
            corrected.append(
                _add(order, old.kind, old.rows, remarks=remarks, **same, **_correcting(old))
            )
    return corrected


def _correcting(old: Receipt) -> dict[str, Any]:
    first = old.first_issued_at or old.issued_at
    return {"replaces": old.number, "seller": old.seller, "first_issued_at": first}


def _cancel(order: LockedOrder, note: Receipt) -> None:
    # Lock the credit notes' series first, since this transaction may go on to issue one.
    notes = sa.select(Series.id).filter_by(prefix=_prefix(order, ReceiptKind.CREDIT_NOTE))
    db.session.execute(notes.with_for_update())
    same = {"refund": note.refund, "tax": note.tax}
    with speaking(note.language):
        why = [gettext("Its refund failed, so the money did not reach you.")]
        _add(order, ReceiptKind.CANCELLATION, note.rows, replaces=note.number, remarks=why, **same)


def _mail(order: LockedOrder, documents: Sequence[Receipt]) -> None:
    numbers = {"numbers": [each.number for each in documents]}
    jobs.enqueue(JobKind.MAIL_DOCUMENTS, documents[0].id, order, details=numbers)


def _credited(order: Order, refund: Refund, parts: Parts) -> list[ReceiptLine]:
    def title(line: Line | None, amount: int) -> str:
        if line is None:
            return gettext("Refund beyond the price")
        whole = line.title(catalogue.current())
        return whole if amount == line.amount else gettext("Part of %(item)s", item=whole)

    lines = [
        ReceiptLine(
            title(line, part.amount),
            part.amount,
            None if line is None or line.tax is None else part.tax,
            line.tax_rate if line else None,
        )
        for line in (*order.lines_by_family, None)
        if (part := parts.get(line))
    ]
    is_for_no_line_yet = order.unmatched and not refund.public_id
    return by_rate(lines, gettext("Part of the order")) if is_for_no_line_yet else lines


def by_rate(lines: Iterable[ReceiptLine], title: str = "") -> list[ReceiptLine]:
    amounts: Counter[tuple[str | None, bool]] = Counter()
    taxes = amounts.copy()
    for line in lines:
        amounts[alike := (line.rate, line.tax is not None)] += line.amount
        taxes[alike] += line.tax or 0
    return [
        ReceiptLine(title, amount, taxes[rate, is_taxed] if is_taxed else None, rate)
        for (rate, is_taxed), amount in amounts.items()
    ]


def _tax_by_rate(lines: Iterable[ReceiptLine]) -> set[ReceiptLine]:
    return set(by_rate(lines))


class _How(NamedTuple):
    paid: str
    refunded: str


def _how(payment: Payment) -> _How:
    if payment.method == CARD:
        # Translators: "Of which" follows a receipt's total, and says how a part of it was paid.
        return _How(gettext("Of which by card"), gettext("Refunded by card"))
    match payment.kind:
        case PaymentKind.CASH:
            return _How(gettext("Of which in cash"), gettext("Refunded in cash"))
        case PaymentKind.TRANSFER:
            return _How(gettext("Of which by bank transfer"), gettext("Refunded by bank transfer"))
        case PaymentKind.CARD_READER:
            return _How(gettext("Of which by card reader"), gettext("Refunded by card reader"))
        case PaymentKind.GIFT_CARD:
            return _How(gettext("Of which by gift card"), gettext("Refunded by gift card"))
    method = method_label(payment.method or payment.kind)
    return _How(
        # Translators: %(method)s is a name such as UPI or Pix.
        gettext("Of which by %(method)s", method=method),
        gettext("Refunded by %(method)s", method=method),
    )


def _against(sale: Receipt) -> list[str]:
    if sale.is_invoice:
        return [gettext("This is a refund against invoice %(number)s.", number=sale.number)]
    return [gettext("This is a refund against receipt %(number)s.", number=sale.number)]


def _in_language_of(order: Order) -> AbstractContextManager[None]:
    """A document is in the language of the email that carries it, and not the request's."""
    shop = catalogue.current()
    if order.language or len(shop.offered_languages) == 1:
        return speaking(shop.offered(order.language))
    return speaking(shop.offered(customers.last_language_of(order.email)))


@built_once
def _counting() -> sa.Executable:
    first = upsert(Series.__table__).values(prefix=sa.bindparam("prefix"), last=1)
    again = first.on_conflict_do_update(index_elements=["prefix"], set_={"last": Series.last + 1})
    return again.returning(Series.last)


def _prefix(order: Order, kind: ReceiptKind) -> str:
    return _LETTERS[kind] if order.live else f"TEST-{_LETTERS[kind]}"


def _addressee(order: Order) -> Addressee:
    if order.anonymised_at and order.receipts:  # only its documents still name a company
        return order.receipts[-1].addressee
    return Addressee(order.name or "", order.email, **vars(order.billing or Billing()))


def _add(order: LockedOrder, kind: ReceiptKind, lines: list[ReceiptLine], **more: Any) -> Receipt:
    shop, prefix = catalogue.current(), _prefix(order, kind)
    last = db.session.connection().scalar(_counting(), {"prefix": prefix})
    taxes = [line.tax for line in lines if line.tax is not None]
    usual: dict[str, Any] = {
        "seller": shop.seller or shop.name,
        "tax": sum(taxes) if taxes else None,
        "below_total": [],
        "remarks": [],
        "refund": None,
    }
    return insert(
        Receipt,
        number=f"{prefix}-{last:06}",
        kind=kind,
        called=kind.called(is_invoice=bool(order.billing)),
        language=language(),
        order=order,
        addressee=_addressee(order),
        lines=lines,
        amount=sum(line.amount for line in lines),
        issued_at=clock.now(),
        timezone=shop.timezone.key,
        **usual | more,
    )
