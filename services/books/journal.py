"""A month as double entries. Each entry's debits equal its credits in each of its currencies."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from gateways import clock
from models import (
    LedgerEntry,
    LedgerLine,
    Line,
    Order,
    Payment,
    Receipt,
    StripeTransaction,
)
from models.database import db
from models.ledger import LedgerKind
from models.payments import PaymentKind
from rules.stripe_facts import Movement
from rules.wording import spaced
from services.books import liabilities, months, sales, settled
from services.books.months import Month
from services.books.summary import Report
from services.grants.gift_cards import GIFT_CARDS
from services.live_mode import counts_as_real
from services.reports.listing import Query

_CLEARING, _GIFT_CARDS, _CONVERSION = "Stripe clearing", "Gift cards owed", "Currency conversion"
_FEES = "Stripe fees"
_ACCOUNTS_BY_TENDER = {
    PaymentKind.STRIPE: _CLEARING,
    PaymentKind.CASH: "Cash",
    PaymentKind.TRANSFER: "Bank",
    PaymentKind.CARD_READER: "Card reader",
    PaymentKind.GIFT_CARD: _GIFT_CARDS,
}
_FOR_LINES: dict[str, str] = {
    Movement.CHARGE: "Sales",
    Movement.REFUND: "Refunds",
    Movement.DISPUTE: "Lost disputes",
}
_AGAINST_THE_BALANCE = {Movement.PAYOUT: "Bank", Movement.FEE: _FEES}
_AT_A_TIME = 500


class Posting(NamedTuple):
    account: str
    currency: str
    debit: int  # negative for a credit
    product_id: int | None = None
    rate: str | None = None


@dataclass(frozen=True)
class Entry:
    id: str
    at: datetime
    what: str
    postings: Sequence[Posting]
    order_id: str | None = None
    documents: str = ""
    country: str | None = None
    at_stripe: str | None = None


def entries(report: Report) -> Iterator[Entry]:
    """Read a few hundred at a time, so that a large month takes little memory."""
    month, gift_money = report.month, Counter[str]()
    for entry in _of_the_ledger(month):
        yield entry
        for posting in (each for each in entry.postings if each.account == _GIFT_CARDS):
            gift_money[posting.currency] -= posting.debit
    if report.comparison.up_to:
        yield from (_of_stripe(*row) for row in settled.transactions(settled.in_month(month)))
    yield from _of_other_gift_money(report, gift_money)


def _of_the_ledger(month: Month) -> Iterator[Entry]:
    about = Order.public_id, Order.tax_country, Payment.kind, Payment.intent_id, sales.CAUSE
    query = (
        sa.select(LedgerEntry, *about)
        .join(Payment, Payment.id == LedgerEntry.payment_id)
        .join(Order, Order.id == LedgerEntry.order_id)
        .where(month.has(LedgerEntry.at), counts_as_real(LedgerEntry.live))
    )
    rows = iter(Query(query, LedgerEntry.id, lambda *row: row))
    while some := list(islice(rows, _AT_A_TIME)):
        found = [row[0] for row in some]
        parts, documents = _parts_of(found), _documents_of(found, month)
        for entry, order_id, country, paid_by, intent_id, cause in some:
            account = (
                "Repaid another way"
                if entry.kind is LedgerKind.REPAYMENT
                else _ACCOUNTS_BY_TENDER[paid_by]
            )
            postings = [Posting(account, entry.currency, entry.amount)]
            if not entry.of_sale:
                postings.append(Posting("Payments to send back", entry.currency, -entry.amount))
            for part in parts[entry.id]:
                postings += _of_part(part, cause, entry.currency)
            numbers = (
                ""
                if entry.dispute_id or not entry.of_sale
                else " ".join(documents[entry.order_id, entry.refund_id])
            )
            yield Entry(
                f"L{entry.id}",
                entry.at,
                spaced(entry.kind),
                postings,
                order_id,
                numbers,
                country,
                intent_id,
            )


def _of_part(part: Any, cause: str, currency: str) -> list[Posting]:
    """A lost dispute has no credit note, so its tax is still owed."""
    about = part.product_id, part.tax_rate
    if cause == Movement.DISPUTE:
        return [Posting(_FOR_LINES[cause], currency, -part.amount, *about)]
    account = _GIFT_CARDS if part.gives == GIFT_CARDS.name else _FOR_LINES[cause]
    return [
        Posting(account, currency, part.tax - part.amount, *about),
        Posting("Tax owed", currency, -part.tax, *about),
    ]


def _parts_of(found: Sequence[LedgerEntry]) -> dict[int, list[Any]]:
    about = Line.product_id, Line.gives, Line.tax_rate
    query = sa.select(LedgerLine.entry_id, LedgerLine.amount, LedgerLine.tax, *about)
    query = query.outerjoin(Line, Line.id == LedgerLine.line_id)
    query = query.where(LedgerLine.entry_id.in_(entry.id for entry in found))
    parts = defaultdict(list)
    for row in db.session.execute(query.order_by(LedgerLine.id)):
        parts[row.entry_id].append(row)
    return parts


def _documents_of(
    found: Sequence[LedgerEntry], month: Month
) -> dict[tuple[int, int | None], list[str]]:
    query = sa.select(Receipt.order_id, Receipt.refund_id, Receipt.number).order_by(Receipt.id)
    query = query.where(
        Receipt.order_id.in_(it.order_id for it in found), Receipt.issued_at < month.end
    )
    numbers = defaultdict(list)
    for order_id, refund_id, number in db.session.execute(query):
        numbers[order_id, refund_id].append(number)
    return numbers


def _of_stripe(row: StripeTransaction, order_id: str | None, is_ours: bool) -> Entry:
    postings = [
        Posting("Stripe balance", row.currency, row.amount - row.fee),
        Posting(_FEES, row.currency, row.fee),
    ]
    if not is_ours:
        account = _AGAINST_THE_BALANCE.get(row.movement, "Other Stripe activity")
        postings.append(Posting(account, row.currency, -row.amount))
    else:
        postings.append(Posting(_CLEARING, row.original_currency, -row.original_amount))
        if row.original_currency != row.currency:
            postings.append(Posting(_CONVERSION, row.original_currency, row.original_amount))
            postings.append(Posting(_CONVERSION, row.currency, -row.amount))
    what = f"Stripe {spaced(row.type)}"
    return Entry(
        row.stripe_id, row.at, what, postings, order_id, at_stripe=row.intent_id or row.source_id
    )


def _of_other_gift_money(report: Report, entered: Counter[str]) -> Iterator[Entry]:
    """Gift cards that were given, imported, adjusted or voided change the debt with no payment."""
    month = report.month
    opening, closing = (
        liabilities.by_currency(each.owed, "gift_cards")
        for each in (months.closing_of(months.before(month)), report.closing)
    )
    at = min(month.end - timedelta(seconds=1), clock.now())
    for currency in sorted({*opening, *closing, *entered}):
        if rest := closing[currency] - opening[currency] - entered[currency]:
            postings = (
                Posting("Gift cards given or voided", currency, rest),
                Posting(_GIFT_CARDS, currency, -rest),
            )
            yield Entry(f"G{month.name}-{currency}", at, "gift cards given or voided", postings)
