"""A receipt or a credit note in words and tables, for its page and its PDF."""

from zoneinfo import ZoneInfo

from gateways import pdf
from models import Receipt
from models.receipts import ReceiptKind, ReceiptLine
from rules.money import in_full
from rules.printable import Printable, Table
from rules.tax import rate_label
from rules.wording import day_in_words, moment_in_words
from services.payments.receipts import by_rate

_TOTALS = {
    ReceiptKind.RECEIPT: "Paid",
    ReceiptKind.CREDIT_NOTE: "Credited",
    ReceiptKind.CANCELLATION: "No longer credited",
}


def printable(receipt: Receipt) -> Printable:
    order, issued = receipt.order, receipt.issued_at.astimezone(ZoneInfo(receipt.timezone))
    when = f"{moment_in_words(issued)}\nOrder {order.public_id}"
    is_taxed = any(line.tax is not None for line in receipt.rows)
    return Printable(
        receipt.title,
        receipt.issued_at,
        [("From", receipt.seller), ("To", receipt.addressee.text), ("Issued", when)],
        _with_tax(receipt) if is_taxed else [_without_tax(receipt)],
        [
            *_history(receipt),
            *receipt.remarks,
            *([] if is_taxed else ["Prices include any tax."]),
        ],
        "" if order.live else "This is a test order. No real money moved.",
    )


def _history(receipt: Receipt) -> list[str]:
    if receipt.kind is ReceiptKind.CANCELLATION:
        return [f"This cancels {receipt.replaces}."]
    if receipt.first_issued_at:
        day = receipt.first_issued_at.astimezone(ZoneInfo(receipt.timezone))
        what = "refund" if receipt.refund_id else "sale"
        return [
            f"This corrects and replaces {receipt.replaces}. "
            f"The {what} was made on {day_in_words(day)}."
        ]
    # Format 1 had no document for a cancellation, and said so on the note itself.
    is_marked = receipt.is_cancelled and not receipt.successor
    return ["This credit note is cancelled, because its refund failed."] * is_marked


def as_pdf(receipt: Receipt) -> bytes:
    return pdf.render(printable(receipt))


def _without_tax(receipt: Receipt) -> Table:
    currency = receipt.order.currency
    totals = (_total_label(receipt), receipt.amount), *receipt.below_total
    return Table(
        "",
        ["Item", "Amount"],
        [(line.title, in_full(line.amount, currency)) for line in receipt.rows],
        [(label, in_full(amount, currency)) for label, amount in totals],
    )


def _with_tax(receipt: Receipt) -> list[Table]:
    currency = receipt.order.currency

    def row(line: ReceiptLine, rate: str | None = None) -> tuple[str, ...]:
        tax = line.tax or 0
        net, taxed, gross = (in_full(it, currency) for it in (line.amount - tax, tax, line.amount))
        return line.title, net, rate_label(line.rate) if rate is None else rate, taxed, gross

    rates, headings = by_rate(receipt.rows), ["Item", "Net", "Rate", "Tax", "Gross"]
    total = ReceiptLine(_total_label(receipt), receipt.amount, receipt.tax)
    below = [
        (label, "", "", "", in_full(amount, currency)) for label, amount in receipt.below_total
    ]
    tables = [Table("", headings, [row(line) for line in receipt.rows], [row(total, ""), *below])]
    if len(rates) > 1:
        named = (
            it._replace(title="No tax" if it.rate is None else f"At {it.rate}%") for it in rates
        )
        tables.append(Table("Tax by rate", ["Sold", *headings[1:]], [row(each) for each in named]))
    return tables


def _total_label(receipt: Receipt) -> str:
    return f"{_TOTALS[receipt.kind]} ({receipt.order.currency})"
