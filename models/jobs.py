"""Work that must follow a transaction, written in that transaction."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base
from models.orders import Order
from models.states import JobState


class JobKind(StrEnum):
    REFUND = "refund"
    IMPORT = "import"
    BACK_UP = "back_up"
    MAIL_CONFIRMATION = "mail_confirmation"
    MAIL_RETURNED = "mail_returned"
    MAIL_FAILED = "mail_failed"
    MAIL_SIGN_IN = "mail_sign_in"
    MAIL_CONSENT = "mail_consent"
    MAIL_NURTURE = "mail_nurture"
    MAIL_CANCELLED = "mail_cancelled"
    MAIL_WAIT_REQUEST = "mail_wait_request"
    MAIL_WAITING = "mail_waiting"
    MAIL_WAIT_OVER = "mail_wait_over"
    MAIL_CREDIT = "mail_credit"
    MAIL_GIFT = "mail_gift"
    MAIL_ENDED = "mail_ended"
    MAIL_CHANGED = "mail_changed"
    MAIL_NEW_PLACE = "mail_new_place"
    MAIL_MOVED = "mail_moved"
    MAIL_NOTICE = "mail_notice"
    MAIL_REMINDER = "mail_reminder"
    ANNOUNCE_NEW_TIME = "announce_new_time"
    ANNOUNCE_NEW_PLACE = "announce_new_place"
    CANCEL_DATE = "cancel_date"
    END_CREDIT_BOOKINGS = "end_credit_bookings"
    READ_PAYMENT = "read_payment"
    FETCH_PAGE = "fetch_page"
    OPEN_PAYOUT = "open_payout"
    APP_EVENT = "app_event"
    MAIL_REFUND = "mail_refund"
    MAIL_REFUND_FAILED = "mail_refund_failed"
    MAIL_REFUND_WITHHELD = "mail_refund_withheld"
    MAIL_DOCUMENTS = "mail_documents"
    MAIL_RESEND = "mail_resend"
    MAIL_LINK = "mail_link"
    MAIL_PASSWORD = "mail_password"
    MAIL_NEWS = "mail_news"
    MAIL_NEWS_TEST = "mail_news_test"
    MAIL_EXPIRING = "mail_expiring"
    MAIL_MEMBERSHIP = "mail_membership"
    MAIL_NEW_PRICE = "mail_new_price"
    MAIL_ALERT = "mail_alert"
    MAIL_SALE = "mail_sale"
    MAIL_SUMMARY = "mail_summary"
    RENEW = "renew"
    RELEASE_MEMBER_SEATS = "release_member_seats"
    COPY_TO_STRIPE = "copy_to_stripe"
    FORGET_CARD = "forget_card"
    TRIAL_SALE = "trial_sale"
    END_TEST_ORDERS = "end_test_orders"

    @property
    def is_mail(self) -> bool:
        return self.startswith("mail_")


MAIL = [kind for kind in JobKind if kind.is_mail]
# Mail to many people at once. News that changes their plans goes before the rest.
URGENT_BULK_MAIL = [
    JobKind.MAIL_CANCELLED,
    JobKind.MAIL_CHANGED,
    JobKind.MAIL_NEW_PLACE,
    JobKind.MAIL_WAIT_OVER,
    JobKind.MAIL_NEW_PRICE,
]
OTHER_BULK_MAIL = [
    JobKind.MAIL_NOTICE,
    JobKind.MAIL_REMINDER,
    JobKind.MAIL_NURTURE,
    JobKind.MAIL_NEWS,
    JobKind.MAIL_EXPIRING,
]
# Mail to staff. Its `subject_id` is the member's, and it has no order.
STAFF_MAIL = [JobKind.MAIL_ALERT, JobKind.MAIL_SALE, JobKind.MAIL_SUMMARY]
AWAITED_MAIL = [
    kind for kind in MAIL if kind not in URGENT_BULK_MAIL + OTHER_BULK_MAIL + STAFF_MAIL
]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        sa.Index(None, "state", "run_at"),
        sa.Index(None, "kind", "id"),
        {"sqlite_autoincrement": True},  # an id names an email or an event, so none is reused
    )

    # Unique, so that a double click queues it once. A finished job can be deleted at any time.
    key: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[JobKind]
    # The row that the job is about. Its kind says of which table.
    subject_id: Mapped[int]
    details: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    order_id: Mapped[int | None] = mapped_column(sa.ForeignKey("orders.id"), index=True)
    state: Mapped[JobState]
    # While the job runs this is the end of its lease, so a dead runner's job simply falls due.
    run_at: Mapped[datetime]
    runner: Mapped[str | None]
    tries: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    created_at: Mapped[datetime]

    order: Mapped[Order | None] = relationship()

    @property
    def may_have_arrived(self) -> bool:
        """Whether the mail server has taken this email without answering."""
        return "may_have_arrived" in self.details

    @property
    def occasion(self) -> str:
        return "".join(self.key.split(":", 2)[2:])
