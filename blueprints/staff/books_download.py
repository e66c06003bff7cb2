"""A month for an accountant, as one ZIP file that is sent while it is being made."""

from collections.abc import Iterable, Iterator
from io import RawIOBase
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from blueprints.layout import shop
from blueprints.staff import lists
from gateways import clock, pdf
from rules.money import in_full
from rules.printable import Printable
from services.books import issued, journal, settled, summary
from services.books.summary import Report
from services.payments import documents

File = tuple[str, Iterable[bytes]]

# Each row is (a transaction, its order's id, whether it is this shop's).
TRANSACTION_COLUMNS: lists.Columns = {
    "Payout": lambda row: row[0].payout_id,
    "Date": lambda row: row[0].at,
    "Transaction": lambda row: row[0].stripe_id,
    "Type": lambda row: row[0].type,
    "Order": lambda row: row[1],
    "Stripe payment": lambda row: row[0].intent_id,
    "Paid in": lambda row: row[0].original_currency,
    "As paid": lambda row: lists.major(row[0].original_amount, row[0].original_currency),
    "Currency": lambda row: row[0].currency,
    "Settled": lambda row: lists.major(row[0].amount, row[0].currency),
    "Fee": lambda row: lists.major(row[0].fee, row[0].currency),
    "After fees": lambda row: lists.major(row[0].amount - row[0].fee, row[0].currency),
}
_JOURNAL_HEADINGS = (
    *("Date", "Entry", "What", "Account", "Currency", "Debit", "Credit"),
    *("Order", "Documents", "Product", "Tax rate", "Country", "At Stripe"),
)


class _Pipe(RawIOBase):
    """ZipFile writes here, and the response takes what has come."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, content: Any) -> int:
        self._written.append(content)
        return len(content)

    def drain(self) -> Iterator[bytes]:
        content, self._written = b"".join(self._written), []
        if content:
            yield content


def as_zip(report: Report) -> Iterator[bytes]:
    pipe, made = _Pipe(), clock.now().astimezone(shop().timezone).timetuple()[:6]
    with ZipFile(pipe, "w") as archive:
        for name, chunks in _files(report):
            about = ZipInfo(name, made)
            about.compress_type = ZIP_DEFLATED
            with archive.open(about, "w") as file:
                for chunk in chunks:
                    file.write(chunk)
                    yield from pipe.drain()
    yield from pipe.drain()


def _files(report: Report) -> Iterator[File]:
    yield "summary.pdf", [pdf.render(_printable(report))]
    yield "summary.csv", _csv(_summary_rows(report))
    yield "journal.csv", _csv(_journal_rows(report))
    if payouts := [each.stripe_id for each in report.payouts]:
        inside = settled.transactions(settled.is_in(payouts))
        yield "payouts.csv", _csv(lists.cells_of(inside, TRANSACTION_COLUMNS))
    for receipt in issued.in_month(report.month):
        folder = "documents/corrections" if receipt.first_issued_at else "documents"
        yield f"{folder}/{receipt.number}.pdf", [documents.as_pdf(receipt)]


def _csv(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    return (text.encode() for text in lists.csv_text(rows))


def _closing_words(report: Report) -> list[str]:
    found = report.comparison
    heading = "These are dated differently by Stripe, or are unfinished:"
    return [
        *([heading] if found.explained else []),
        *(each.text for each in found.explained),
        report.verdict,
        *(each.text for each in (*found.differences, *found.not_compared)),
    ]


def _printable(report: Report) -> Printable:
    month = report.month
    period = f"{month.title}\n{report.zone.key} time"
    return Printable(
        f"Summary of {month.title}",
        clock.now(),
        [("Of", shop().seller or shop().name), ("For", period), ("Made", shop().when(clock.now()))],
        summary.every_table(report, in_full),
        _closing_words(report),
        report.caution,
    )


def _summary_rows(report: Report) -> Iterator[Iterable[Any]]:
    def plain(amount: int, currency: str) -> str:
        return str(lists.major(amount, currency))

    yield [f"Summary of {report.month.title}", report.caution]
    for table in summary.every_table(report, plain):
        yield from ([], [table.title], table.headings, *table.rows, *table.totals)
    yield []
    yield from ([text] for text in _closing_words(report))


def _journal_rows(report: Report) -> Iterator[Iterable[Any]]:
    yield _JOURNAL_HEADINGS
    names = report.closing.product_names
    for entry in journal.entries(report):
        for posting in (each for each in entry.postings if each.debit):
            yield (
                f"{entry.at.astimezone(report.zone):%Y-%m-%d %H:%M}",
                entry.id,
                entry.what,
                posting.account,
                posting.currency,
                lists.major(max(0, posting.debit), posting.currency),
                lists.major(max(0, -posting.debit), posting.currency),
                entry.order_id,
                entry.documents,
                names.get(posting.product_id or 0),
                posting.rate,
                entry.country,
                entry.at_stripe,
            )
