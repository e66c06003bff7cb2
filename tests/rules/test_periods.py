from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules.periods import Period, first_worth_charging, period_from

ZONES = [ZoneInfo(name) for name in ("Europe/London", "Pacific/Auckland", "America/Santiago")]
anchors = st.integers(0, 5 * 366 * 48).map(
    lambda n: datetime(2028, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * n)
)


def at(moment):
    return datetime.fromisoformat(f"2030-{moment}Z")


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


@pytest.mark.parametrize(
    ("joined", "start", "end"),
    [
        ("01-30T20:00", "02-28T20:00", "03-30T20:00"),  # there, 31 January and 1 March
        ("02-28T20:00", "03-28T20:00", "04-30T21:00"),  # there, 1 March and 29 March
    ],
)
def test_a_period_still_lasts_a_month_when_a_new_zone_puts_its_start_in_another(joined, start, end):
    assert period_from(at(start), 1, at(joined), ZoneInfo("Pacific/Auckland")).end == at(end)


def test_the_moment_of_renewal_belongs_to_the_new_period_alone():
    renewal = at("02-15T10:00")
    old, new = Period(at("01-15T10:00"), renewal), Period(renewal, at("03-15T10:00"))
    assert (old.has(renewal), new.has(renewal)) == (False, True)
    assert (old.overlaps(new), new.overlaps(old), old.overlaps(old)) == (False, False, True)


@pytest.mark.parametrize(("now", "start"), [("03-08T09:59", "02-15"), ("03-08T10:00", "03-15")])
def test_a_period_with_a_week_left_or_less_is_not_worth_charging(now, start):
    found = first_worth_charging(at("02-15T10:00"), 1, at("01-15T10:00"), UTC, at(now))
    assert found.start == at(f"{start}T10:00")
