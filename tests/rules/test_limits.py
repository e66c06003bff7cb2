"""Each stated limit, at its edge and one step past it."""

import pytest

from rules.catalogue_change import plan
from rules.catalogue_file import parse_toml
from rules.errors import Invalid, Throttled
from rules.importing.booking_layout import BOOKINGS
from rules.importing.tables import find_table
from rules.return_urls import safe_return_url
from rules.sheets import read_sheets
from tests.support.world import sample

SHOP = "https://shop.example"


def with_class(**schedule):
    product = {"kind": "class", "name": "Glaze", "price": 5, **schedule}
    return plan(sample() | {"products": {"glaze": product}}, None).dates


def on(day):
    return with_class(dates=[{"ref": "one", "starts": f"{day}T10:00", "capacity": 4}])


def weekly(first, until=None):
    days = {"from": first, "until": until or first}
    return with_class(repeats=[{"weekdays": ["sat"], "time": "10:00", "capacity": 4, **days}])


def catalogue_of(size):
    return parse_toml(b"#" * size)


def booking_rows(number):
    """Under as many titles as may stand above a header."""
    return find_table(
        read_sheets(b"Title,\n" * 29 + b"Name,Seats\n" + b"Ada,1\n" * number), BOOKINGS
    )


@pytest.mark.parametrize(
    ("read", "at_the_edge", "past_it", "message"),
    [
        (on, "2000-01-01", "1999-12-31", "give a date with a time"),
        (on, "2200-12-31", "2201-01-01", "give a date with a time"),
        (weekly, "2000-01-01", "1999-12-31", "give a day"),
        (weekly, "2200-12-31", "2201-01-01", "give a day"),
        (lambda until: weekly("2030-01-01", until), "2033-01-03", "2033-01-04", "three years"),
        (catalogue_of, 1_000_000, 1_000_001, "larger than 1 MB"),
        (booking_rows, 50_000, 50_001, "more than 50,000 rows"),
    ],
)
def test_a_limit_takes_its_edge_and_refuses_the_next(read, at_the_edge, past_it, message):
    read(at_the_edge)
    with pytest.raises(Invalid, match=message):
        read(past_it)


@pytest.mark.parametrize(("size", "message"), [(10_000_000, "old"), (10_000_001, "than 10 MB")])
def test_a_booking_file_is_looked_into_up_to_ten_megabytes(size, message):
    with pytest.raises(Invalid, match=message):
        read_sheets(b"\xd0\xcf\x11\xe0".ljust(size))


def test_a_return_url_may_have_2000_characters_and_an_ipv6_host():
    longest = f"{SHOP}/".ljust(2000, "a")
    assert safe_return_url(longest, SHOP, []) == longest
    assert safe_return_url(f"{longest}a", SHOP, []) == f"{SHOP}/account"
    assert safe_return_url("http://[::1]:81/a", SHOP, ["http://[::1]:81"]) == "http://[::1]:81/a"


@pytest.mark.parametrize(
    ("seconds", "wait"), [(1, "a minute"), (60, "a minute"), (61, "2 minutes")]
)
def test_a_wait_is_rounded_up_to_minutes(seconds, wait):
    assert str(Throttled(seconds)).endswith(f"try again in {wait}.")
