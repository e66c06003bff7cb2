"""An order, what is in it, and what has happened to it."""

from collections import Counter
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money
from models.catalogue import ClassDate, ProductRow
from models.states import LIVE, AttemptState, OrderState, SeatState
from rules.verdict import Reason

if TYPE_CHECKING:
    from models.codes import Reservation
    from models.delivery import Receipt
    from models.payments import Attempt, Decline, Payment
    from models.studio import Wallet


class Channel(StrEnum):
    SHOP = "shop"
    API = "api"
    LINK = "link"
    STAFF = "staff"  # cash or complimentary
    IMPORT = "import"


class LikeLines(NamedTuple):
    """Lines of one title and price, which a buyer is shown as one."""

    title: str
    each: int
    number: int


class Order(Base):
    """A frozen quote, and its buyer."""

    __tablename__ = "orders"

    public_id: Mapped[str] = mapped_column(unique=True)
    # Whoever has the token is the buyer.
    token: Mapped[str] = mapped_column(unique=True)
    state: Mapped[OrderState] = mapped_column(index=True)
    reason: Mapped[Reason | None]
    channel: Mapped[Channel]
    is_offer: Mapped[bool] = mapped_column(default=False)  # to a party on the waitlist
    live: Mapped[bool]

    email: Mapped[str] = mapped_column(index=True)  # empty if staff were given none
    name: Mapped[str | None]
    reference: Mapped[str | None] = mapped_column(index=True)
    imported_as: Mapped[str | None]  # its number in the system that it came from
    country: Mapped[str | None]
    browser: Mapped[str | None] = mapped_column(index=True)
    # The browser again, while this is the order that its next checkout resumes or replaces.
    current_for: Mapped[str | None] = mapped_column(unique=True)
    network_digest: Mapped[str | None] = mapped_column(index=True)
    request_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str | None]

    region: Mapped[str]
    currency: Mapped[str]
    total: Mapped[Money]
    fingerprint: Mapped[str]
    card_countries: Mapped[list[str]]  # empty when any card will do
    check_waived_by: Mapped[str | None]
    methods: Mapped[list[str]]
    has_seats: Mapped[bool]
    # The cancellation terms that the buyer was shown.
    cancel_hours: Mapped[int | None]
    cancel_gives: Mapped[str | None]
    success_url: Mapped[str | None]
    cancel_url: Mapped[str | None]

    created_at: Mapped[datetime] = mapped_column(index=True)
    hold_until: Mapped[datetime]
    closes_at: Mapped[datetime]
    paid_at: Mapped[datetime | None] = mapped_column(index=True)
    lapsed_at: Mapped[datetime | None] = mapped_column(index=True)
    anonymised_at: Mapped[datetime | None]  # by erasure, or long after it was left unpaid
    # When the sweep next acts on hold_until or closes_at.
    next_check_at: Mapped[datetime | None] = mapped_column(index=True)

    lines: Mapped[list["Line"]] = relationship(back_populates="order", order_by="Line.id")
    attempts: Mapped[list["Attempt"]] = relationship(back_populates="order", order_by="Attempt.id")
    payments: Mapped[list["Payment"]] = relationship(back_populates="order", order_by="Payment.id")
    declines: Mapped[list["Decline"]] = relationship(back_populates="order", order_by="Decline.id")
    reservation: Mapped["Reservation | None"] = relationship(back_populates="order")
    receipts: Mapped[list["Receipt"]] = relationship(back_populates="order", order_by="Receipt.id")
    timeline: Mapped[list["TimelineEntry"]] = relationship(
        back_populates="order", order_by="TimelineEntry.id"
    )

    @property
    def required_countries(self) -> list[str]:
        return [] if self.check_waived_by else self.card_countries

    @property
    def buyer(self) -> str:
        return self.name or self.email or f"Order {self.public_id}"

    @property
    def deadline(self) -> datetime:
        """Until when a new payment page may be opened."""
        return self.hold_until if self.has_seats or self.channel is Channel.LINK else self.closes_at

    @property
    def seats(self) -> list["Seat"]:
        return [seat for line in self.lines for seat in line.seats]

    @property
    def cancelled_dates(self) -> list[ClassDate]:
        return list(dict.fromkeys(seat.date for seat in self.seats if seat.date.cancelled_at))

    @property
    def items(self) -> list[LikeLines]:
        alike = Counter((line.title, line.amount) for line in self.lines)
        return [LikeLines(title, each, number) for (title, each), number in alike.items()]

    @property
    def passes(self) -> list["Line"]:
        return [line for line in self.lines if line.pass_code and line.is_valid]

    @property
    def live_attempt(self) -> "Attempt | None":
        return next((attempt for attempt in self.attempts if attempt.state in LIVE), None)

    @property
    def awaits_bank(self) -> bool:
        return any(attempt.state is AttemptState.PROCESSING for attempt in self.attempts)

    @property
    def next_step_url(self) -> str | None:
        attempt = self.live_attempt
        return attempt.next_step_url if attempt else None

    @property
    def checkout_url(self) -> str | None:
        attempt = self.live_attempt
        return attempt.url if attempt and attempt.state is AttemptState.OPEN else None

    @property
    def kept_payment(self) -> "Payment | None":
        return next((payment for payment in self.payments if payment.kept), None)

    @property
    def refunded(self) -> int:
        """A second payment that was sent back is no refund of the sale, so it does not count."""
        kept = self.kept_payment
        return sum(payment.refunded for payment in ([kept] if kept else self.payments))


class Line(Base):
    """One copy of a digital product, or one person's place in a class."""

    __tablename__ = "lines"

    order_id: Mapped[int] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    product_id: Mapped[int] = mapped_column(sa.ForeignKey("products.id"))
    title: Mapped[str]
    attendee: Mapped[str | None]
    list_amount: Mapped[Money]
    amount: Mapped[Money]
    # How much of the amount has gone back as money, and how much became credit or was used as such.
    refunded: Mapped[Money] = mapped_column(default=0)
    credited: Mapped[Money] = mapped_column(default=0)
    by_credit: Mapped[bool] = mapped_column(default=False)
    answers: Mapped[dict[str, str]] = mapped_column(sa.JSON, default=dict)
    pass_code: Mapped[str | None] = mapped_column(unique=True)
    # From the system that it was imported from, as rules.passes.bare gives it.
    barcode: Mapped[str | None] = mapped_column(index=True)
    granted_at: Mapped[datetime | None]
    voided_at: Mapped[datetime | None]

    order: Mapped[Order] = relationship(back_populates="lines")
    product: Mapped[ProductRow] = relationship()
    wallet: Mapped["Wallet | None"] = relationship(back_populates="line")
    seats: Mapped[list["Seat"]] = relationship(
        back_populates="line", order_by="Seat.id", lazy="selectin"
    )

    @property
    def is_valid(self) -> bool:
        return self.granted_at is not None and self.voided_at is None

    @property
    def unaccepted(self) -> list[str]:
        return (
            [waiver for waiver in self.product.waivers if not self.answers.get(waiver)]
            if self.seats
            else []
        )

    @property
    def booked_seats(self) -> list["Seat"]:
        confirmed = (seat for seat in self.seats if seat.state is SeatState.CONFIRMED)
        return sorted(confirmed, key=lambda seat: seat.date.starts_at)

    @property
    def date(self) -> ClassDate | None:
        return self.seats[0].date if self.seats else None


class Seat(Base):
    __tablename__ = "seats"
    __table_args__ = (sa.Index(None, "date_id", "state"),)

    line_id: Mapped[int] = mapped_column(sa.ForeignKey("lines.id"), index=True)
    date_id: Mapped[int] = mapped_column(sa.ForeignKey("dates.id"))
    state: Mapped[SeatState]

    line: Mapped[Line] = relationship(back_populates="seats")
    date: Mapped[ClassDate] = relationship()


class TimelineKind(StrEnum):
    PLACED = "placed"
    DETAILS_CHANGED = "details_changed"
    PAGE_OPENED = "page_opened"
    PAGE_FAILED = "page_failed"
    PAGE_CLOSED = "page_closed"
    DECLINED = "declined"
    DEBIT_STARTED = "debit_started"
    LAPSED = "lapsed"
    PAYMENT_KEPT = "payment_kept"
    PAYMENT_RETURNED = "payment_returned"
    CAPTURED = "captured"
    RELEASED = "released"
    PAID = "paid"
    CANCELLED = "cancelled"
    VOIDED = "voided"
    REFUND = "refund"
    DISPUTE = "dispute"
    MAIL_SENT = "mail_sent"
    HOLD_EXTENDED = "hold_extended"
    MOVED = "moved"
    CREDITED = "credited"
    ADMITTED = "admitted"
    ADMISSION_UNDONE = "admission_undone"
    STAFF_ACTION = "staff_action"


class TimelineEntry(Base):
    __tablename__ = "timeline"
    __table_args__ = (sa.Index(None, "by_staff", "id"),)

    # None for what staff do to the shop itself.
    order_id: Mapped[int | None] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    at: Mapped[datetime]
    what: Mapped[TimelineKind]
    who: Mapped[str]
    by_staff: Mapped[bool] = mapped_column(default=False)  # or by an API key
    detail: Mapped[str]

    order: Mapped[Order | None] = relationship(back_populates="timeline")
