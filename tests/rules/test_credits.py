from rules.catalogue_change import plan
from rules.credits import Credits, assign
from rules.items import Unit
from tests.support.world import sample

WHEEL = plan(sample(), None).catalogue.products["wheel-taster"]


def seat(date="a", attendee=None):
    return Unit(WHEEL, WHEEL.default_variant, date, attendee)


def credit(**limits):
    return Credits(1, [WHEEL.slug], **limits)


def test_a_credit_fits_up_to_its_own_price_and_its_members_whole_name():
    assert [credit(dearest=price).fits(seat()) for price in (4499, 4500)] == [False, True]
    names = None, "ann", "Ann Lee", "Ann Lee Jr"
    anns = credit(only_for="Ann Lee")
    assert [anns.fits(seat(attendee=name)) for name in names] == [True, True, True, False]


def test_seats_pass_their_credits_along_to_make_room_and_none_is_spent_twice():
    a, b, c, another_c = map(seat, "abcc")
    first, second, third = (credit(dates=frozenset(dates)) for dates in ("bc", "ab", "a"))
    assert assign([a, b, c, another_c], [first, second, third]) == {a: third, b: second, c: first}


def test_a_seat_does_not_take_over_a_credit_that_is_not_for_it():
    a, b = map(seat, "ab")
    first, second = credit(dates=frozenset("a")), credit(dates=frozenset("a"))
    assert assign([a, b], [first, second]) == {a: first}
