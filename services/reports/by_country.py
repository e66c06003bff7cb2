"""What each country brought in: from those who saw a price to the money."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Order, Visits
from models.database import db
from rules.catalogue import Catalogue
from rules.countries import COUNTRIES, in_sentence
from rules.shares import Share
from services.reports import funnel, revenue
from services.reports.period import ChartPeriod

# Beyond these shares of the checkouts that tried to pay, cards are failing.
_USUAL_DECLINES, _USUAL_REFUSALS = 0.2, 0.2
_FEWEST_TRIES = 10


@dataclass
class Country:
    code: str  # empty if it is not known
    outcomes: Counter[str] = field(default_factory=Counter)
    # These two are keyed by the number of the period's day or week.
    visitors: Counter[int] = field(default_factory=Counter)
    revenue: Counter[int] = field(default_factory=Counter)
    # Money that has no rate, since it came in while the shop had another currency.
    unconverted: Counter[str] = field(default_factory=Counter)
    saw_a_discount: int = 0
    sales_to_visitors: int = 0  # since the shop began to count visitors

    @property
    def name(self) -> str:
        return COUNTRIES.get(self.code, "Unknown country")


class _Countries(dict[str | None, Country]):
    def __missing__(self, code: str | None) -> Country:
        return self[""] if code is None else self.setdefault(code, Country(code))


def countries(period: ChartPeriod, shop: Catalogue) -> list[Country]:
    found = _Countries()
    first_counted = _add_visitors(found, period) or clock.now().date() + timedelta(2)
    _add_checkouts(found, period, shop.start_of(first_counted))
    _add_revenue(found, period, shop)
    return sorted(
        found.values(), key=lambda each: (-each.revenue.total(), -each.visitors.total(), each.name)
    )


def _add_visitors(found: _Countries, period: ChartPeriod) -> date | None:
    """Returns the first day that has any."""
    query = sa.select(Visits.day, Visits.country, Visits.discounted, Visits.visitors)
    rows = db.session.execute(query.where(Visits.day >= period.since.date())).all()
    for day, code, discounted, visitors in rows:
        found[code].visitors[period.span_of(day)] += visitors
        found[code].saw_a_discount += visitors * discounted
    return min((row.day for row in rows), default=None)


def _add_checkouts(found: _Countries, period: ChartPeriod, counted_since: datetime) -> None:
    by_a_visitor = Order.created_at >= counted_since  # the embed script counts an app's too
    by = Order.country, by_a_visitor.label("by_a_visitor")
    for code, is_a_visitors, outcome, number in funnel.count_checkouts(period.since, *by):
        found[code].outcomes[outcome] += number
        found[code].sales_to_visitors += number if is_a_visitors and outcome == "paid" else 0


def _add_revenue(found: _Countries, period: ChartPeriod, shop: Catalogue) -> None:
    by = [revenue.of_its_order(Order.country)]
    for (code,), money in revenue.takings(
        shop, period.starts, funnel.IS_OF_A_CHECKOUT, by=by
    ).items():
        found[code].revenue.update(money.by_span)
        found[code].unconverted.update(money.unconverted)


def together(among: Sequence[Country]) -> Country:
    total = Country("")
    for each in among:
        total.outcomes.update(each.outcomes)
        total.visitors.update(each.visitors)
        total.revenue.update(each.revenue)
    return total


def findings(among: Sequence[Country], everywhere: Sequence[Country]) -> Iterator[str]:
    """Sentences about the differences that are too large to be chance."""
    at_full_price = [each for each in everywhere if not each.saw_a_discount]
    usual = Share(
        sum(each.sales_to_visitors for each in at_full_price),
        sum(each.visitors.total() for each in at_full_price),
    )
    for country in (each for each in among if each.code):
        name, outcomes = in_sentence(country.code), country.outcomes
        tried = outcomes["paid"] + outcomes["declined"] + outcomes["refused"]
        declined, refused = Share(outcomes["declined"], tried), Share(outcomes["refused"], tried)
        bought = Share(country.sales_to_visitors, country.saw_a_discount)
        if tried >= _FEWEST_TRIES and declined.at_least > _USUAL_DECLINES:
            yield (
                f"Cards are failing in {name}: banks declined {declined.part} of the {tried} "
                "checkouts that tried to pay. That points to the cards, and not to the price."
            )
        elif tried >= _FEWEST_TRIES and refused.at_least > _USUAL_REFUSALS:
            yield (
                f"In {name} we refused {refused.part} of the {tried} checkouts that tried to pay. "
                "Refusals says why."
            )
        elif bought.at_most < usual.at_least and bought.seen < usual.seen / 2:
            yield (
                f"The discount in {name} is not converting: {bought.whole:,} visitors had it, and "
                f"{bought.part or 'none'} bought. Where there is no discount, {usual.seen:.1%} buy."
            )
