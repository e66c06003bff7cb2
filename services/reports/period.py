"""The days that a chart covers."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from gateways import clock
from rules.catalogue import Catalogue

_MOST_DAILY_BARS = 90


@dataclass(frozen=True)
class ChartPeriod:
    """Whole days in the shop's time zone, up to today, in spans of a day or a week."""

    starts: list[datetime]
    days_to_a_span: int

    @classmethod
    def of(cls, days: int, shop: Catalogue) -> "ChartPeriod":
        first = shop.day_of(clock.now()) - timedelta(days - 1)
        span = 1 if days <= _MOST_DAILY_BARS else 7
        firsts = (first + timedelta(offset) for offset in range(0, days, span))
        return cls([shop.start_of(day) for day in firsts], span)

    @property
    def since(self) -> datetime:
        return self.starts[0]

    @property
    def before(self) -> "ChartPeriod":
        """The period of the same length that ends where this one begins."""
        length = timedelta(len(self.starts) * self.days_to_a_span)
        return ChartPeriod([start - length for start in self.starts], self.days_to_a_span)

    def span_of(self, day: date) -> int:
        return min((day - self.since.date()).days // self.days_to_a_span, len(self.starts) - 1)
