"""Which credits pay for which seats."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rules.items import Unit
from rules.text import folded


@dataclass(frozen=True, eq=False)
class Credits:
    """The credits of a pack, or those that a membership gives for a period.

    Each pays for one seat.
    """

    number: int
    classes: Collection[str]
    label: str = ""
    balance_id: int | None = None
    membership_id: int | None = None
    code: str | None = None  # if it was typed
    dearest: int | None = None  # the standard price of the dearest variant that one pays for
    dates: frozenset[str] | None = None  # None for any
    # A membership with no limit gives one of these for each date, for its member's own seat.
    only_for: str | None = None

    def fits(self, seat: Unit) -> bool:
        return (
            seat.product.slug in self.classes
            and (self.dearest is None or seat.variant.price <= self.dearest)
            and (self.dates is None or seat.date in self.dates)
            and (not self.only_for or _may_be_one_person(seat.attendee or "", self.only_for))
        )


def assign(seats: Sequence[Unit], credits: Sequence[Credits]) -> dict[Unit, Credits]:
    """Pay for as many seats as possible with credits.

    Earlier seats and earlier credits are preferred.
    """
    paid_by: dict[Unit, Credits] = {}

    def find_room(seat: Unit, tried: set[Credits]) -> bool:
        fitting = [each for each in credits if each not in tried and each.fits(seat)]
        tried.update(fitting)
        for each in fitting:
            if sum(it is each for it in paid_by.values()) < each.number:
                paid_by[seat] = each
                return True
        # Free one of these credits, by moving a seat that has it to a credit that this seat cannot
        # use.
        for other, each in list(paid_by.items()):
            if each in fitting and find_room(other, tried):
                paid_by[seat] = each
                return True
        return False

    for seat in seats:
        find_room(seat, set())
    return paid_by


def _may_be_one_person(typed: str, name: str) -> bool:
    """Ann may be Ann Lee, and so may a seat with no name."""
    return set(folded(typed).split()) <= set(folded(name).split())
