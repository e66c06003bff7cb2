"""What each source and campaign brought in."""

from collections import Counter
from dataclasses import dataclass, field

from models import Order
from rules.catalogue import Catalogue
from services.reports import funnel, revenue
from services.reports.period import ChartPeriod
from services.reports.revenue import Revenue

_NAMES = Order.utm_source, Order.utm_campaign


@dataclass
class Campaign:
    source: str | None
    name: str | None
    outcomes: Counter[str] = field(default_factory=Counter)
    revenue: Revenue = field(default_factory=Revenue)

    @property
    def is_named(self) -> bool:
        return bool(self.source or self.name)


def campaigns(period: ChartPeriod, shop: Catalogue) -> list[Campaign]:
    """The best first, and last the checkouts that had none."""
    takings = revenue.takings(
        shop, [period.since], funnel.IS_OF_A_CHECKOUT, by=[*map(revenue.of_its_order, _NAMES)]
    )
    found = {
        (source, name): Campaign(source, name, revenue=money)
        for (source, name), money in takings.items()
    }
    for source, name, outcome, number in funnel.count_checkouts(period.since, *_NAMES):
        found.setdefault((source, name), Campaign(source, name)).outcomes[outcome] = number
    return sorted(found.values(), key=_rank)


def _rank(row: Campaign) -> tuple[bool, int, int, str, str]:
    names = row.source or "", row.name or ""
    return not row.is_named, -row.revenue.total, -row.outcomes.total(), *names
