"""How the shop is doing: its takings against the period before, and what sells best."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from gateways import clock
from models import Grant, LedgerEntry, Line, Order, ProductRow
from models.database import db
from models.states import GrantState
from rules.catalogue import Catalogue
from services.live_mode import counts_as_real
from services.reports import revenue
from services.reports.period import ChartPeriod
from services.reports.revenue import Revenue

_MOST_PRODUCTS = 5


@dataclass
class Seller:
    name: str = ""
    sold: int = 0
    revenue: Revenue = field(default_factory=Revenue)


@dataclass(frozen=True)
class Trend:
    period: ChartPeriod
    takings: Revenue
    before: Revenue
    best: list[Seller]

    @property
    def change(self) -> float | None:
        """As a share of the period before. None if that gives nothing to compare with."""
        if self.before.total <= 0 or self.before.unconverted or self.takings.unconverted:
            return None
        return self.takings.total / self.before.total - 1


def version() -> tuple[int | None, datetime]:
    """Changes when money moves, and each minute for the rest, such as a refund that is queued."""
    last_entry = db.session.scalar(sa.select(sa.func.max(LedgerEntry.id)))
    return last_entry, clock.now().replace(second=0, microsecond=0)


def of(days: int, shop: Catalogue) -> Trend:
    period = ChartPeriod.of(days, shop)
    is_earlier = LedgerEntry.at < period.since
    return Trend(
        period,
        takings=revenue.takings(shop, period.starts)[()],
        before=revenue.takings(shop, period.before.starts, is_earlier)[()],
        best=_best_products(period.since, shop),
    )


def _best_products(since: datetime, shop: Catalogue) -> list[Seller]:
    """A gift card is left out, since its money counts for what it goes on to buy."""
    products = {
        row.id: row
        for row in db.session.execute(sa.select(ProductRow.id, ProductRow.name, ProductRow.kind))
    }
    found: dict[int, Seller] = defaultdict(Seller)
    for product_id, currency, rate, rate_base, kept, sold in db.session.execute(_sales(since)):
        if (product := products.get(product_id)) and not product.kind.is_money:
            seller = found[product_id]
            seller.name, seller.sold = product.name, seller.sold + sold
            seller.revenue.add(shop, kept, currency, rate, rate_base)
    earning = (it for it in found.values() if it.revenue.total or +it.revenue.unconverted)
    return sorted(earning, key=lambda it: (-it.revenue.total, it.name))[:_MOST_PRODUCTS]


def _sales(since: datetime) -> sa.Executable:
    """A bundle's parts and a line's add-ons count for their parent."""
    parent = aliased(Line)
    its_parents = sa.select(parent.product_id).where(parent.id == Line.parent_id).scalar_subquery()
    product = sa.case((Line.parent_id.is_(None), Line.product_id), else_=its_parents)
    valid_grant = sa.select(Grant.id).filter_by(line_id=Line.id, state=GrantState.VALID).limit(1)
    # A seat that a credit paid for was sold as its pack.
    is_sold = sa.and_(
        Line.parent_id.is_(None), ~Line.by_credit, valid_grant.scalar_subquery().is_not(None)
    )
    lines = (
        sa.select(product.label("product"), Order.currency, Order.rate, Order.rate_base)
        .add_columns((Line.amount - Line.refunded - Line.goodwill).label("kept"))
        .add_columns(sa.case((is_sold, 1)).label("sold"))
        .join_from(Order, Line)
        .where(Order.paid_at >= since, Order.total > 0, counts_as_real())
        .subquery()
    )
    *alike, kept, sold = lines.c
    return sa.select(*alike, sa.func.sum(kept), sa.func.count(sold)).group_by(*alike)
