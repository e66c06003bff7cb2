"""What Stripe told us, reduced to what the shop acts on."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Generic, Literal, TypeVar

from rules.periods import Period
from rules.plans import SavedCard
from rules.tax import StripeTax

Fact = TypeVar("Fact")

# What the webhook endpoint has to be subscribed to.
EVENTS = frozenset(
    """
    checkout.session.completed checkout.session.expired checkout.session.async_payment_succeeded
    checkout.session.async_payment_failed payment_intent.amount_capturable_updated
    payment_intent.succeeded payment_intent.canceled payment_intent.payment_failed refund.created
    refund.updated refund.failed charge.refunded charge.dispute.created charge.dispute.updated
    charge.dispute.closed
    """.split()
)


@dataclass(frozen=True)
class DeclineFact:
    id: str  # the same however we hear of this decline
    code: str
    card_country: str | None
    is_final: bool = False  # another try with this card, unattended, cannot help


@dataclass(frozen=True)
class Intent:
    id: str
    status: str
    amount: int  # once captured, what was really taken
    currency: str
    method: str | None = None
    card_country: str | None = None
    refunded: int = 0
    disputed: bool = False
    decline: DeclineFact | None = None
    # Stripe's page with a voucher to pay, or with another step that is left to the buyer.
    next_step_url: str | None = None
    # The rest is about memberships.
    customer: str | None = None
    saved_card: SavedCard | None = None  # that this payment has saved
    made_for: tuple[str | None, str | None] = (None, None)  # its order and its attempt
    period: Period | None = None
    tax: StripeTax | None = None

    @property
    def authorised(self) -> bool:
        return self.status == "requires_capture"

    @property
    def succeeded(self) -> bool:
        return self.status == "succeeded"


@dataclass(frozen=True)
class NewSession:
    session_id: str
    url: str
    methods: tuple[str, ...]
    total: int


@dataclass(frozen=True)
class Reading:
    """A page and its payment, as Stripe has them now."""

    status: str  # the session's: open, complete or expired
    intent: Intent | None  # None until the buyer first tries to pay
    has_stripe_tax: bool = False


@dataclass(frozen=True)
class Calculation:
    """What Stripe Tax found inside a renewal's price."""

    id: str
    tax: int
    rate: str
    country: str | None


@dataclass(frozen=True)
class CardPage:
    """A page on which a member gives a new card."""

    open_at: str | None  # its URL, while it is open
    customer: str | None
    card: SavedCard | None


@dataclass(frozen=True)
class MembershipCopy:
    """What we note on a member's Customer at Stripe, where restoring a backup cannot undo it."""

    revision: int
    renews: bool


@dataclass(frozen=True)
class RefundFact:
    id: str
    intent_id: str | None
    our_id: str | None  # None for one made in Stripe's dashboard
    amount: int
    outcome: Literal["pending", "succeeded", "failed"]
    failure: str | None


class DisputeStatus(StrEnum):
    INQUIRY = "inquiry"  # the bank is only asking, and no money has moved
    CLOSED = "closed"  # an inquiry that went no further
    BLOCKED = "blocked"  # the card network turned it away before it was filed
    OPEN = "open"
    LOST = "lost"
    WON = "won"


@dataclass(frozen=True)
class DisputeFact:
    id: str
    intent_id: str | None
    amount: int
    status: DisputeStatus
    blocks_refunds: bool


class Movement(StrEnum):
    """What caused a balance transaction. A reversal counts with what it reverses."""

    CHARGE = "charge"
    REFUND = "refund"
    DISPUTE = "dispute"
    FEE = "fee"
    PAYOUT = "payout"
    OTHER = "other"


@dataclass(frozen=True)
class TransactionFact:
    stripe_id: str
    at: datetime
    movement: Movement
    type: str  # Stripe's own word
    # In the currency of the balance, which changes by the amount less the fee.
    amount: int
    fee: int
    currency: str
    # In the currency that the buyer paid in.
    original_amount: int
    original_currency: str
    source_id: str | None
    intent_id: str | None
    made_for: str | None  # the id of its order, if it is one of this shop's charges


@dataclass(frozen=True)
class PayoutFact:
    stripe_id: str
    at: datetime
    arrives_at: datetime
    amount: int
    currency: str
    status: str
    can_be_opened: bool


@dataclass(frozen=True)
class Page(Generic[Fact]):
    """One page of one of Stripe's lists, newest first."""

    facts: list[Fact]
    next_after: str | None  # None on the last page
    oldest: datetime | None


@dataclass(frozen=True)
class Event:
    """An event only prompts us to read Stripe again. Its decline is the one thing taken from it."""

    id: str
    live: bool
    type: str
    session_id: str | None
    intent_id: str | None
    shop: str | None
    order: str | None
    attempt: str | None
    our_refund: str | None
    decline: DeclineFact | None

    @property
    def of_refund_or_dispute(self) -> bool:
        return "refund" in self.type or "dispute" in self.type
