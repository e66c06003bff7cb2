"""What a buyer gets: files, receipts, and links that sign them in."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money
from models.orders import Order
from models.payments import Refund


class ProductFile(Base):
    __tablename__ = "files"

    product_id: Mapped[int] = mapped_column(sa.ForeignKey("products.id"), index=True)
    # None for every buyer of the product.
    variant_id: Mapped[int | None] = mapped_column(sa.ForeignKey("variants.id"))
    name: Mapped[str]
    stored_as: Mapped[str]  # in the data folder's files/
    size: Mapped[int] = mapped_column(sa.BigInteger)


class Receipt(Base):
    """An order's receipt or, with a refund, a credit note."""

    __tablename__ = "receipts"

    number: Mapped[str] = mapped_column(unique=True)
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    refund_id: Mapped[int | None] = mapped_column(sa.ForeignKey("refunds.id"), unique=True)
    seller: Mapped[str]  # as it was when this was issued
    lines: Mapped[list[tuple[str, int]]] = mapped_column(sa.JSON)  # likewise: titles and amounts
    amount: Mapped[Money]
    tax: Mapped[Money | None]  # included in the amount. None if it was not worked out.
    issued_at: Mapped[datetime]

    order: Mapped[Order] = relationship(back_populates="receipts")
    refund: Mapped[Refund | None] = relationship(lazy="joined")

    @property
    def is_cancelled(self) -> bool:
        """A credit note whose refund has failed since."""
        return self.refund is not None and not self.refund.is_sent


class Series(Base):
    """The last number issued. A row, because a database's sequence leaves gaps."""

    __tablename__ = "series"

    prefix: Mapped[str] = mapped_column(unique=True)
    last: Mapped[int]


class SignInLink(Base):
    __tablename__ = "sign_in_links"

    email: Mapped[str]
    secret: Mapped[str] = mapped_column(unique=True)  # a link needs our signature over it too
    # If it was asked for in the middle of booking: in which browser, and on which page.
    browser: Mapped[str | None]
    back: Mapped[str | None]
    created_at: Mapped[datetime]
