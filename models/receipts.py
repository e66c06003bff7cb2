"""Receipts, invoices and credit notes. Each keeps all that it says, and is never changed."""

from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import AppendOnly, Base, Money, Value
from models.orders import Order
from models.payments import Refund
from rules.billing import Addressee
from rules.language import gettext, language, pgettext, speaking


class ReceiptKind(StrEnum):
    RECEIPT = "receipt"
    CREDIT_NOTE = "credit_note"
    CANCELLATION = "cancellation"  # of a credit note, whose refund has failed

    def called(self, is_invoice: bool) -> str:
        if self is ReceiptKind.RECEIPT:
            return gettext("Invoice") if is_invoice else gettext("Receipt")
        if self is ReceiptKind.CREDIT_NOTE:
            return gettext("Credit note")
        # Translators: the title of a document that cancels a credit note.
        return pgettext("document", "Cancellation")


class ReceiptLine(NamedTuple):
    title: str
    amount: int
    tax: int | None = None
    rate: str | None = None


class Receipt(AppendOnly):
    """An issued document. The one change ever made is to erase its addressee."""

    __tablename__ = "receipts"

    number: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[ReceiptKind]
    called: Mapped[str]  # such as "Invoice". Like all its words, this is in its language.
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    refund_id: Mapped[int | None] = mapped_column(sa.ForeignKey("refunds.id"), index=True)
    # The number of the document that it corrects or cancels.
    replaces: Mapped[str | None]
    seller: Mapped[str]
    addressee: Mapped[Addressee] = mapped_column(Value(Addressee))
    lines: Mapped[list[Any]] = mapped_column(sa.JSON)  # see `rows`
    amount: Mapped[Money]
    tax: Mapped[Money | None]  # included in the amount. None if it was not worked out.
    # Labels and amounts, such as what a gift card paid.
    below_total: Mapped[list[tuple[str, int]]] = mapped_column(sa.JSON)
    remarks: Mapped[list[str]]
    issued_at: Mapped[datetime] = mapped_column(index=True)
    first_issued_at: Mapped[datetime | None]  # of a corrected one
    timezone: Mapped[str]
    language: Mapped[str] = mapped_column(default="en")

    order: Mapped[Order] = relationship(back_populates="receipts")
    refund: Mapped[Refund | None] = relationship(lazy="joined")

    @property
    def rows(self) -> list[ReceiptLine]:
        """A credit note of format 1 has no lines."""
        return [ReceiptLine(*each) for each in self.lines] or [ReceiptLine("Refund", self.amount)]

    @property
    def own_title(self) -> str:
        return f"{self.called} {self.number}"

    @property
    def title(self) -> str:
        """Its title in the reader's language, which may not be the document's own."""
        if self.language == language():
            return self.own_title
        return f"{self.kind.called(self.is_invoice)} {self.number}"

    @property
    def is_invoice(self) -> bool:
        with speaking(self.language):
            was_called_one = self.called == gettext("Invoice")  # its address may be erased since
        is_a_sale = self.kind is ReceiptKind.RECEIPT
        return was_called_one or (is_a_sale and self.addressee.wants_an_invoice)

    @property
    def is_cancelled(self) -> bool:
        """Whether it is a credit note whose refund has since failed."""
        is_a_note = self.kind is ReceiptKind.CREDIT_NOTE
        return is_a_note and self.refund is not None and not self.refund.is_sent

    @property
    def successor(self) -> "Receipt | None":
        return next((each for each in self.order.receipts if each.replaces == self.number), None)

    @property
    def stands(self) -> bool:
        """Whether it is a receipt or a credit note that has not been cancelled or replaced."""
        return not (self.kind is ReceiptKind.CANCELLATION or self.is_cancelled or self.successor)


class Series(Base):
    """The last number issued. A row, because a database's sequence leaves gaps."""

    __tablename__ = "series"

    prefix: Mapped[str] = mapped_column(unique=True)
    last: Mapped[int]
