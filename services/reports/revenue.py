"""Money in the shop's currency, each amount at the rate that its order was priced by."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sqlalchemy as sa

from models import LedgerEntry, Order
from models.database import db
from rules.catalogue import Catalogue
from rules.regions import in_minor_units
from services.live_mode import counts_as_real
from services.reports.figures import IS_TAKINGS


@dataclass
class Revenue:
    by_span: Counter[int] = field(default_factory=Counter)
    # Money that has no rate, since it came in while the shop had another currency.
    unconverted: Counter[str] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.by_span.total()

    def add(
        self,
        shop: Catalogue,
        amount: int,
        currency: str,
        rate: str | None,
        rate_base: str | None,
        span: int = 0,
    ) -> None:
        if currency == shop.currency:
            self.by_span[span] += int(amount)
        elif rate and rate_base == shop.currency:
            worth = Fraction(amount) / in_minor_units(Decimal(rate), rate_base, currency)
            self.by_span[span] += round(worth)
        else:
            self.unconverted[currency] += int(amount)


def of_its_order(column: sa.SQLColumnExpression[Any]) -> sa.ColumnElement[Any]:
    """Looked up entry by entry, since PostgreSQL answers a join by reading every order."""
    return sa.select(column).where(Order.id == LedgerEntry.order_id).scalar_subquery()


def takings(
    shop: Catalogue,
    starts: Sequence[datetime],
    *conditions: sa.ColumnElement[bool],
    by: Sequence[sa.SQLColumnExpression[Any]] = (),
) -> defaultdict[tuple[Any, ...], Revenue]:
    """Takings less refunds and lost disputes, for each value of `by`.

    Each is divided into spans of time, which begin at `starts`.
    """
    is_foreign = LedgerEntry.currency != shop.currency
    terms = (
        LedgerEntry.currency,
        *(sa.case((is_foreign, of_its_order(each))) for each in (Order.rate, Order.rate_base)),
        _span_among(starts),
        *by,
    )
    entries = (
        sa.select(LedgerEntry.amount, *(each.label(f"term_{n}") for n, each in enumerate(terms)))
        .where(LedgerEntry.at >= starts[0], IS_TAKINGS)
        .where(counts_as_real(LedgerEntry.live), *conditions)
        .subquery()
    )
    amount, *alike = entries.c
    found: defaultdict[tuple[Any, ...], Revenue] = defaultdict(Revenue)
    for total, currency, rate, rate_base, span, *key in db.session.execute(
        sa.select(sa.func.sum(amount), *alike).group_by(*alike)
    ):
        found[tuple(key)].add(shop, total, currency, rate, rate_base, span)
    return found


def _span_among(starts: Sequence[datetime]) -> sa.ColumnElement[int]:
    latest_first = reversed(list(enumerate(starts)))
    return sa.case(*((LedgerEntry.at >= start, number) for number, start in latest_first))
