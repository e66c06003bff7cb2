"""When a membership's periods fall, and what happens when around a renewal."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

GRACE = timedelta(days=7)
RETRIES = tuple(timedelta(days=days) for days in (1, 3, 6))  # after the first try
LAST_CALL = timedelta(days=2)  # before the grace ends
LINK_AHEAD = timedelta(days=7)
NOTICE_AHEAD = timedelta(days=30)  # of a yearly renewal, or of a new price


class Period(NamedTuple):
    start: datetime
    end: datetime

    def has(self, moment: datetime) -> bool:
        return self.start <= moment < self.end

    def overlaps(self, other: "Period") -> bool:
        return self.start < other.end and other.start < self.end


def period_from(start: datetime, months: int, anchor: datetime, zone: tzinfo) -> Period:
    """The period that begins at `start`.

    Its end is counted in months from the anchor, in the shop's time zone: 31 January, 28 February,
    31 March.
    """
    local, begins = anchor.astimezone(zone), start.astimezone(zone)
    passed = (begins.year - local.year) * 12 + begins.month - local.month
    # If the shop's time zone has changed, `start` can be in the month beside its own.
    nearest = min(
        (passed - 1, passed, passed + 1),
        key=lambda number: abs(local + relativedelta(months=number) - begins),
    )
    return Period(start, (local + relativedelta(months=nearest + months)).astimezone(UTC))


def first_worth_charging(
    start: datetime, months: int, anchor: datetime, zone: tzinfo, now: datetime
) -> Period:
    """Skips periods that are over, or nearly over, so that nobody pays for them after an outage."""
    while (period := period_from(start, months, anchor, zone)).end <= now + GRACE:
        start = period.end
    return period


def next_try(first_try: datetime, last_try: datetime) -> datetime | None:
    return next((first_try + gap for gap in RETRIES if first_try + gap > last_try), None)
