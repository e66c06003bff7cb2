from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from rules.periods import period_from

ZONES = [ZoneInfo(name) for name in ("Europe/London", "Pacific/Auckland", "America/Santiago")]
anchors = st.integers(0, 5 * 366 * 48).map(
    lambda n: datetime(2028, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * n)
)


@given(anchors, st.sampled_from(ZONES), st.lists(st.sampled_from([1, 12]), max_size=14))
def test_a_period_ends_on_the_day_of_joining_or_on_the_last_of_a_shorter_month(
    anchor, zone, lengths
):
    start, joined = anchor, anchor.astimezone(zone)
    for done, months in enumerate(lengths, 1):
        start = period_from(start, months, anchor, zone).end
        day = start.astimezone(zone)
        assert (day.year - joined.year) * 12 + day.month - joined.month == sum(lengths[:done])
        is_last = (day + timedelta(days=1)).day == 1
        assert day.day == joined.day or (is_last and day.day < joined.day)


@given(anchors, st.lists(st.sampled_from(ZONES), max_size=8))
def test_a_change_of_time_zone_never_makes_a_short_or_a_double_month(anchor, zones):
    start = anchor
    for zone in zones:
        period = period_from(start, 1, anchor, zone)
        assert timedelta(days=24) < period.end - start < timedelta(days=35)
        start = period.end
