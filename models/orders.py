"""An order, and what can be worked out from all that belongs to it."""

from collections import Counter, defaultdict
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money, Value, only_where
from models.catalogue import ClassDate
from models.lines import Line, Seat
from models.memberships import Membership
from models.states import ACTIVE_ATTEMPTS, RENEWING, UNPAID, AttemptState, OrderState, RefundState
from rules.billing import Billing
from rules.catalogue import Catalogue
from rules.consent import Consent
from rules.countries import known_country
from rules.periods import Period
from rules.verdict import Reason

if TYPE_CHECKING:
    from models.codes import Reservation
    from models.ledger import LedgerEntry
    from models.payments import Attempt, Decline, Payment, Refund
    from models.receipts import Receipt
    from models.timeline import TimelineEntry


class Channel(StrEnum):
    SHOP = "shop"
    API = "api"
    LINK = "link"
    STAFF = "staff"  # paid by hand, or complimentary
    IMPORT = "import"


class LikeLines(NamedTuple):
    """Lines of one title and price, which a buyer is shown as one."""

    title: str
    each: int
    number: int
    tax_codes: frozenset[str]


class Order(Base):
    """A frozen quote, and its buyer."""

    __tablename__ = "orders"
    __table_args__ = (
        sa.Index(None, "previous_id", **only_where("previous_id IS NOT NULL")),
        sa.Index(None, "membership_id", **only_where("membership_id IS NOT NULL")),
        sa.Index(
            "one_order_for_a_period",
            "membership_id",
            "period_starts_at",
            unique=True,
            **only_where("membership_id IS NOT NULL AND state NOT IN ('cancelled', 'refunded')"),
        ),
        sa.Index("not_indexed", "id", **only_where("indexed_at IS NULL")),
    )

    public_id: Mapped[str] = mapped_column(unique=True)
    # Whoever has the token is the buyer.
    token: Mapped[str] = mapped_column(unique=True)
    state: Mapped[OrderState] = mapped_column(index=True)
    # How often it has been locked. All that belongs to it changes only then.
    version: Mapped[int] = mapped_column(default=0)
    # When it was last indexed for the search. Locking it clears this.
    indexed_at: Mapped[datetime | None]
    reason: Mapped[Reason | None]
    channel: Mapped[Channel]
    is_offer: Mapped[bool] = mapped_column(default=False)  # to a party on the waitlist
    is_walk_in: Mapped[bool] = mapped_column(default=False)  # sold at the door
    live: Mapped[bool]

    # Once it is paid, if it has an email address.
    customer_id: Mapped[int | None] = mapped_column(sa.ForeignKey("customers.id"), index=True)
    email: Mapped[str] = mapped_column(index=True)  # empty if staff were given none
    name: Mapped[str | None]
    reference: Mapped[str | None] = mapped_column(index=True)
    # From the link that brought its buyer.
    utm_source: Mapped[str | None]
    utm_campaign: Mapped[str | None]
    imported_as: Mapped[str | None]  # its number in the system that it came from
    country: Mapped[str | None]
    language: Mapped[str | None]  # that its buyer was reading. None if nobody knows.
    billing: Mapped[Billing | None] = mapped_column(Value(Billing))
    consents: Mapped[list[Consent]] = mapped_column(Value(list[Consent]), default=[])
    # Fixed with the sale: Stripe Tax's country, or else the card's, or else the visitor's.
    tax_country: Mapped[str | None]
    browser: Mapped[str | None] = mapped_column(index=True)
    # The same as `browser`, while this is the order that its next checkout resumes or replaces.
    current_for: Mapped[str | None] = mapped_column(unique=True)
    network_digest: Mapped[str | None] = mapped_column(index=True)
    # The unpaid order that this one is another try at.
    previous_id: Mapped[int | None] = mapped_column(sa.ForeignKey("orders.id", ondelete="SET NULL"))
    request_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str | None]
    # Set for a period of a membership. A member's first order gets these only when it is paid.
    membership_id: Mapped[int | None] = mapped_column(sa.ForeignKey("memberships.id"))
    period_starts_at: Mapped[datetime | None]
    period_ends_at: Mapped[datetime | None]

    region: Mapped[str]
    currency: Mapped[str]
    # For an order in another currency: the exchange rate, and the shop's currency at the time.
    rate: Mapped[str | None]
    rate_base: Mapped[str | None]
    total: Mapped[Money]
    # Money that went back at Stripe, until staff say which lines it was for.
    unmatched: Mapped[Money] = mapped_column(default=0, index=True)
    fingerprint: Mapped[str]
    code: Mapped[str | None]  # for a discount or for credits, as it was when the order was placed
    # Its buyer's credits and memberships pay for what they can, since the address was proven.
    uses_credits: Mapped[bool] = mapped_column(default=False)
    # The gift card's code when the order was placed. Its money is drawn then, and becomes a tender
    # when the sale is made.
    gift_card: Mapped[str | None]
    gift_amount: Mapped[Money] = mapped_column(default=0)
    # The countries whose cards may pay, or empty for any. The price was shown for the first.
    card_countries: Mapped[list[str]]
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
    # Its confirmation has been sent, or is no longer needed.
    confirmation_done: Mapped[bool] = mapped_column(default=False)
    anonymised_at: Mapped[datetime | None]  # by erasure, or long after it was left unpaid
    # When the sweep next acts on hold_until or closes_at.
    next_check_at: Mapped[datetime | None] = mapped_column(index=True)

    membership: Mapped[Membership | None] = relationship()
    lines: Mapped[list[Line]] = relationship(back_populates="order", order_by="Line.id")
    attempts: Mapped[list["Attempt"]] = relationship(back_populates="order", order_by="Attempt.id")
    payments: Mapped[list["Payment"]] = relationship(back_populates="order", order_by="Payment.id")
    declines: Mapped[list["Decline"]] = relationship(back_populates="order", order_by="Decline.id")
    reservation: Mapped["Reservation | None"] = relationship(back_populates="order")
    receipts: Mapped[list["Receipt"]] = relationship(back_populates="order", order_by="Receipt.id")
    ledger: Mapped[list["LedgerEntry"]] = relationship(
        back_populates="order", order_by="LedgerEntry.id"
    )
    timeline: Mapped[list["TimelineEntry"]] = relationship(
        back_populates="order", order_by="TimelineEntry.id"
    )

    @property
    def required_countries(self) -> list[str]:
        """The countries that the card check accepts. Empty if there is no check."""
        return [] if self.check_waived_by else self.card_countries

    @property
    def refused_card_country(self) -> str | None:
        """The country of the last card that failed the card check."""
        refused = [each for each in self.payments if each.returned_for is Reason.CARD_COUNTRY]
        return known_country(refused[-1].card_country) if refused else None

    @property
    def buyer(self) -> str:
        return self.name or self.email or f"Order {self.public_id}"

    @property
    def deadline(self) -> datetime:
        """Until when a new payment page may be opened."""
        return self.hold_until if self.has_seats or self.channel is Channel.LINK else self.closes_at

    @property
    def period_line(self) -> Line | None:
        """Its line for a membership, if it has one. A membership is always bought by itself."""
        return next((line for line in self.lines if "months" in line.terms), None)

    @property
    def period(self) -> Period | None:
        start, end = self.period_starts_at, self.period_ends_at
        return Period(start, end) if start and end else None

    @property
    def opens_membership(self) -> bool:
        """Whether its link may show the membership. An old address may be a stranger's."""
        return bool(self.membership and self.email and self.email == self.membership.email)

    @property
    def is_renewal(self) -> bool:
        return bool(self.membership and self.period_starts_at != self.membership.joined_at)

    @property
    def is_unpaid_renewal(self) -> bool:
        return bool(self.membership_id) and self.state in UNPAID

    def is_current(self, now: datetime) -> bool:
        """False for a membership's period that is over, or has not begun.

        The latest period lasts on while the next one waits to be paid.
        """
        if not ((period := self.period) and (membership := self.membership)):
            return True
        awaits_the_next = membership.is_renewing and membership.paid_until == period.end <= now
        gap = membership.unbilled
        lasts_on = awaits_the_next or (gap is not None and gap.start == period.end and gap.has(now))
        return not membership.ended_at and (period.has(now) or lasts_on)

    def usable_lines(self, now: datetime) -> list[Line]:
        return [line for line in self.lines if line.is_valid] if self.is_current(now) else []

    @property
    def seats(self) -> list[Seat]:
        return [seat for line in self.lines for seat in line.seats]

    @property
    def cancelled_dates(self) -> list[ClassDate]:
        return list(dict.fromkeys(seat.date for seat in self.seats if seat.date.cancelled_at))

    @property
    def main_lines(self) -> list[Line]:
        """The lines that the buyer chose, without their add-ons or a bundle's parts."""
        return [line for line in self.lines if not line.parent_id]

    @property
    def lines_by_family(self) -> list[Line]:
        """Its lines, each followed by its add-ons or its parts."""
        return sorted(self.lines, key=lambda line: (line.parent_id or line.id, line.id))

    def items(self, shop: Catalogue) -> list[LikeLines]:
        """Its lines as a buyer is shown them. A bundle is one item, with the price of its parts."""
        parts: dict[int | None, list[Line]] = defaultdict(list)
        for line in self.lines:
            if line.parent_id and not line.is_add_on:
                parts[line.parent_id].append(line)

        def likeness(line: Line) -> tuple[str, int, frozenset[str]]:
            priced = [each for each in (line, *parts[line.id]) if each.amount] or [line]
            codes = frozenset(each.tax_code for each in priced)
            return line.title(shop), sum(each.amount for each in priced), codes

        shown = (line for line in self.lines_by_family if line.is_add_on or not line.parent_id)
        return [
            LikeLines(title, each, number, codes)
            for (title, each, codes), number in Counter(map(likeness, shown)).items()
        ]

    @property
    def tax(self) -> int:
        return sum(line.tax or 0 for line in self.lines)

    @property
    def discount(self) -> int:
        return sum(line.list_amount - line.amount for line in self.lines if not line.by_credit)

    @property
    def wants(self) -> set[tuple[int, int | None]]:
        """Its product and date ids. Orders that share a pair are tries at the same purchase."""
        return {(line.product_id, line.date.id if line.date else None) for line in self.main_lines}

    @property
    def passes(self) -> list[Line]:
        return [line for line in self.lines if line.pass_code and line.is_valid]

    @property
    def active_attempt(self) -> "Attempt | None":
        return next(
            (attempt for attempt in self.attempts if attempt.state in ACTIVE_ATTEMPTS), None
        )

    @property
    def awaits_bank(self) -> bool:
        return any(attempt.state is AttemptState.PROCESSING for attempt in self.attempts)

    @property
    def next_step_url(self) -> str | None:
        attempt = self.active_attempt
        return attempt.next_step_url if attempt else None

    @property
    def checkout_url(self) -> str | None:
        attempt = self.active_attempt
        return attempt.url if attempt and attempt.state is AttemptState.OPEN else None

    @property
    def tenders(self) -> list["Payment"]:
        """The payments that it keeps. Once it is paid, they add up to its total."""
        return [payment for payment in self.payments if payment.kept]

    @property
    def stripe_tender(self) -> "Payment | None":
        return next((tender for tender in self.tenders if tender.intent_id), None)

    @property
    def due(self) -> int:
        """What a gift card leaves to be paid."""
        return self.total - self.gift_amount

    @property
    def tender_kinds(self) -> list[str]:
        return [tender.kind for tender in self.tenders]

    @property
    def tender_by_hand(self) -> "Payment | None":
        return next((tender for tender in self.tenders if tender.kind.is_by_hand), None)

    @property
    def refunds(self) -> list["Refund"]:
        """The refunds of its tenders or, if it has none, of its refused payments."""
        return [refund for payment in self.tenders or self.payments for refund in payment.refunds]

    @property
    def refunded(self) -> int:
        return sum(refund.amount for refund in self.refunds if refund.is_sent_or_queued)

    @property
    def refunding(self) -> int:
        """The part of `refunded` that has yet to be sent to Stripe."""
        return sum(each.amount for each in self.refunds if each.state is RefundState.REQUESTED)

    @property
    def owed(self) -> int:
        return sum(refund.amount for refund in self.refunds if refund.is_owed)

    @property
    def lost(self) -> int:
        return sum(tender.lost for tender in self.tenders)

    @property
    def exchanged(self) -> int:
        """The price of the seats that have become credits."""
        return sum(line.unreturned for line in self.lines if line.is_exchanged)

    @property
    def matched(self) -> int:
        """How much its lines have had back, or are owed."""
        return sum(line.refunded + line.goodwill for line in self.lines)

    @property
    def surplus(self) -> int:
        """How much more than `matched` has gone back, or will. Negative if more is still due."""
        return sum(tender.promised for tender in self.tenders) - self.matched

    @property
    def awaits_dispute(self) -> bool:
        return any(tender.awaits_dispute for tender in self.tenders)

    @property
    def endings(self) -> list[str]:
        """The state `refunded` stands for several endings. These are the ones that it had."""
        amounts = {
            "refund owed": self.owed,
            "being refunded": self.refunding,
            "refunded": self.refunded - self.refunding,
            "exchanged for credit": self.exchanged,
            "lost in a dispute": self.lost,
        }
        return [words for words, amount in amounts.items() if amount] or ["ended"]

    @property
    def outcome(self) -> str:
        """Its state in words, for staff."""
        return ", ".join(self.endings) if self.state is OrderState.REFUNDED else self.state


def other_than(order: Order | None) -> sa.ColumnElement[bool]:
    """For a query of orders: every one but this."""
    return Order.id != (order.id if order else 0)


def is_current_at(now: datetime) -> sa.ColumnElement[bool]:
    """`Order.is_current`, in SQL."""
    awaits_the_next = sa.and_(
        Membership.state.in_(RENEWING), Membership.paid_until == Order.period_ends_at
    )
    is_in_a_gap = sa.and_(
        Membership.unbilled_from == Order.period_ends_at, Membership.unbilled_until > now
    )
    lasts = sa.or_(Order.period_ends_at > now, awaits_the_next, is_in_a_gap)
    goes_on = sa.and_(Membership.ended_at.is_(None), lasts)
    has_begun = Order.period_starts_at <= now
    return sa.or_(Order.membership_id.is_(None), sa.and_(has_begun, Order.membership.has(goes_on)))
