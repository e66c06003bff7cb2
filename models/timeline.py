"""What has happened to each order, and what staff have done to the shop."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import AppendOnly
from models.orders import Order


class TimelineKind(StrEnum):
    PLACED = "placed"
    DETAILS_CHANGED = "details_changed"
    PAGE_OPENED = "page_opened"
    PAGE_FAILED = "page_failed"
    PAGE_CLOSED = "page_closed"
    SAVED_CARD_TRIED = "saved_card_tried"
    CHARGE_FAILED = "charge_failed"
    FOUND_AT_STRIPE = "found_at_stripe"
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
    SCAN_REFUSED = "scan_refused"
    DEVICE = "device"
    STAFF_ACTION = "staff_action"


class TimelineEntry(AppendOnly):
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
