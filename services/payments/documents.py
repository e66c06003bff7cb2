"""A receipt or a credit note in words and tables, for its page and its PDF."""

from zoneinfo import ZoneInfo

from gateways import pdf
from models import Receipt
from models.receipts import ReceiptKind, ReceiptLine
from rules.language import gettext, pgettext, speaking
from rules.money import in_full
from rules.printable import Letterhead, Printable, Table
from rules.tax import rate_label
from rules.wording import day_in_words, moment_in_words
from services.catalogue import catalogue, logo
from services.payments.receipts import by_rate


def printable(receipt: Receipt) -> Printable:
    """It is always in the language that it was issued in, whoever reads it."""
    with speaking(receipt.language):
        order = receipt.order
        issued = receipt.issued_at.astimezone(ZoneInfo(receipt.timezone))
        when = moment_in_words(issued), gettext("Order %(order)s", order=order.public_id)
        is_taxed = any(line.tax is not None for line in receipt.rows)
        return Printable(
            receipt.own_title,
            receipt.issued_at,
            [
                (pgettext("a receipt's seller", "From"), receipt.seller),
                (pgettext("a receipt's buyer", "To"), receipt.addressee.text),
                (pgettext("a receipt's date", "Issued"), "\n".join(when)),
            ],
            _with_tax(receipt) if is_taxed else [_without_tax(receipt)],
            [
                *_history(receipt),
                *receipt.remarks,
                *([] if is_taxed else [gettext("Prices include any tax.")]),
            ],
            "" if order.live else gettext("This is a test order. No real money moved."),
            receipt.language,
            gettext("Page %(page)s of %(pages)s", page="{page}", pages="{pages}"),
        )


def as_pdf(receipt: Receipt) -> bytes:
    return pdf.render(printable(receipt), letterhead())


def letterhead() -> Letterhead:
    brand = catalogue.current().brand
    picture, address = logo.of(brand), brand.postal_line
    return Letterhead(
        colour=brand.colour,
        logo=picture.png if picture else b"",
        contact=" · ".join(filter(None, [address, brand.phone, brand.email])),
    )


def _history(receipt: Receipt) -> list[str]:
    """The remarks that say which document this one corrects or cancels."""
    if receipt.kind is ReceiptKind.CANCELLATION:
        return [gettext("This cancels %(number)s.", number=receipt.replaces)]
    if receipt.first_issued_at:
        day = day_in_words(receipt.first_issued_at.astimezone(ZoneInfo(receipt.timezone)))
        corrects = gettext("This corrects and replaces %(number)s.", number=receipt.replaces)
        made = gettext("The sale was made on %(day)s.", day=day)
        if receipt.refund_id:
            made = gettext("The refund was made on %(day)s.", day=day)
        return [f"{corrects} {made}"]
    # Format 1 had no document for a cancellation, and said so on the note itself.
    if receipt.is_cancelled and not receipt.successor:
        return [gettext("This credit note is cancelled, because its refund failed.")]
    return []


def _without_tax(receipt: Receipt) -> Table:
    currency = receipt.order.currency
    totals = (_total_label(receipt), receipt.amount), *receipt.below_total
    return Table(
        "",
        [gettext("Item"), gettext("Amount")],
        [(line.title, in_full(line.amount, currency)) for line in receipt.rows],
        [(label, in_full(amount, currency)) for label, amount in totals],
    )


def _with_tax(receipt: Receipt) -> list[Table]:
    currency = receipt.order.currency

    def row(line: ReceiptLine, rate: str | None = None) -> tuple[str, ...]:
        tax = line.tax or 0
        net, taxed, gross = (in_full(it, currency) for it in (line.amount - tax, tax, line.amount))
        return line.title, net, rate_label(line.rate) if rate is None else rate, taxed, gross

    rates = by_rate(receipt.rows)
    figures = [gettext("Net"), pgettext("of tax", "Rate"), gettext("Tax"), gettext("Gross")]
    total = ReceiptLine(_total_label(receipt), receipt.amount, receipt.tax)
    below = [
        (label, "", "", "", in_full(amount, currency)) for label, amount in receipt.below_total
    ]
    rows = [row(line) for line in receipt.rows]
    tables = [Table("", [gettext("Item"), *figures], rows, [row(total, ""), *below])]
    if len(rates) > 1:
        rows = [row(each._replace(title=_rate_title(each.rate))) for each in rates]
        tables.append(Table(gettext("Tax by rate"), [gettext("Sold"), *figures], rows))
    return tables


def _rate_title(rate: str | None) -> str:
    # Translators: what was sold at one rate of tax, such as 20%.
    return gettext("No tax") if rate is None else gettext("At %(rate)s", rate=rate_label(rate))


def _total_label(receipt: Receipt) -> str:
    currency = receipt.order.currency
    if receipt.kind is ReceiptKind.RECEIPT:
        return gettext("Paid (%(currency)s)", currency=currency)
    if receipt.kind is ReceiptKind.CREDIT_NOTE:
        return gettext("Credited (%(currency)s)", currency=currency)
    return gettext("No longer credited (%(currency)s)", currency=currency)
