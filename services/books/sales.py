"""A month's sales, and what went back in it, from the ledger."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from models import LedgerEntry, LedgerLine, Line, Order, Payment
from models.database import db
from models.ledger import LedgerKind
from rules.stripe_facts import Movement
from services.books.months import Month
from services.grants.gift_cards import GIFT_CARDS
from services.live_mode import counts_as_real

Key = TypeVar("Key", bound=Hashable)
REPAID = "repaid_another_way"
# What caused a ledger entry, in the same terms as Stripe's balance transactions.
CAUSE = sa.case(
    (LedgerEntry.refund_id.is_not(None), Movement.REFUND.value),
    (LedgerEntry.dispute_id.is_not(None), Movement.DISPUTE.value),
    else_=Movement.CHARGE.value,
)
# The way that money came or went: Stripe's name for a method, or else ours.
WAY = sa.case(
    (LedgerEntry.kind == LedgerKind.REPAYMENT, REPAID),
    else_=sa.func.coalesce(Payment.method, sa.cast(Payment.kind, sa.Text)),
)


class Group(NamedTuple):
    """The sum of the ledger lines that are alike in every way that the report divides them."""

    currency: str
    cause: str
    way: str
    country: str | None
    product_id: int | None
    gives: str | None
    rate: str | None
    is_taxed: bool
    amount: int
    tax: int

    @property
    def is_of_a_gift_card(self) -> bool:
        return self.gives == GIFT_CARDS.name


@dataclass
class Figures:
    """Each includes its tax. A gift card counts as a sale only when it is spent."""

    sales: int = 0
    refunds: int = 0
    disputes: int = 0
    tax: int = 0  # of sales, less that of refunds
    tax_in_disputes: int = 0
    gift_cards: int = 0  # sold, less those that were refunded

    @property
    def net(self) -> int:
        return self.sales - self.refunds

    def add(self, group: Group) -> None:
        if group.cause == Movement.DISPUTE:
            self.disputes -= group.amount
            self.tax_in_disputes -= group.tax
        elif group.is_of_a_gift_card:
            self.gift_cards += group.amount
        else:
            self.sales += group.amount if group.cause == Movement.CHARGE else 0
            self.refunds -= group.amount if group.cause == Movement.REFUND else 0
            self.tax += group.tax


def groups(month: Month) -> list[Group]:
    # Looked up for each line, since to join them PostgreSQL would read those of every month.
    way = sa.select(WAY).where(Payment.id == LedgerEntry.payment_id).correlate(LedgerEntry)
    country = sa.select(Order.tax_country).where(Order.id == LedgerEntry.order_id)
    alike = [
        LedgerEntry.currency,
        CAUSE.label("cause"),
        way.label("way"),
        country.label("country"),
        Line.product_id,
        Line.gives,
        Line.tax_rate,
        Line.tax.is_not(None).label("is_taxed"),
    ]
    each = (
        sa.select(*alike, LedgerLine.amount, LedgerLine.tax)
        .join_from(LedgerEntry, LedgerLine)
        .outerjoin(Line, Line.id == LedgerLine.line_id)
        .where(month.has(LedgerEntry.at), counts_as_real(LedgerEntry.live))
        .subquery()
    )
    *by, amount, tax = each.c
    sums = (sa.cast(sa.func.sum(column), sa.BigInteger) for column in (amount, tax))
    return [Group(*row) for row in db.session.execute(sa.select(*by, *sums).group_by(*by))]


def summed(found: Iterable[Group], key: Callable[[Group], Key]) -> dict[Key, Figures]:
    sums: dict[Key, Figures] = defaultdict(Figures)
    for group in found:
        sums[key(group)].add(group)
    return dict(sums)


def refused(month: Month) -> list[tuple[str, int, int]]:
    """By currency: the money that was taken but bought nothing, and how much of it went back."""
    is_taken = LedgerEntry.kind == LedgerKind.REFUSED_PAYMENT
    taken = sa.func.sum(sa.case((is_taken, LedgerEntry.amount), else_=0))
    query = sa.select(LedgerEntry.currency, taken, taken - sa.func.sum(LedgerEntry.amount))
    query = query.where(
        ~LedgerEntry.of_sale, month.has(LedgerEntry.at), counts_as_real(LedgerEntry.live)
    )
    found = db.session.execute(query.group_by(LedgerEntry.currency).order_by(LedgerEntry.currency))
    return [(currency, int(came), int(went)) for currency, came, went in found]
