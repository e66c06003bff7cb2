"""A pass, which admits one person to each date that its line has a seat on."""

from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from gateways import clock
from models import Grant, Line, Seat
from models.lines import PASS
from rules.passes import new_pass_code
from rules.products import Kind
from rules.verdict import Reason
from services.grants import seats
from services.grants.base import GrantKind
from services.locks import LockedOrder


class Passes(GrantKind):
    name = PASS
    sold_as = (Kind.CLASS, Kind.COURSE)

    def reserve(
        self, order: LockedOrder, lines: Sequence[Line], claims: Mapping[int, int] | None
    ) -> None:
        seats.hold(order, _seats_of(lines), claims)

    def release(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        seats.release(order, _seats_of(lines))

    def secure(self, order: LockedOrder, lines: Sequence[Line]) -> Reason | None:
        # The dates need no lock here, because cancelling a date goes on to lock each of its orders.
        wanted = _seats_of(lines)
        off = {seat.date_id for seat in wanted if seat.date.is_off(clock.now())}
        gone = off or seats.secure(order, wanted)
        for seat in wanted:
            if seat.date_id in gone:
                seat.was_gone = True
        return Reason.SOLD_OUT if gone else None

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        seats.confirm(order, _seats_of(lines))
        super().grant(order, lines)

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        self.release(order, [grant.line for grant in grants])
        super().revoke(order, grants)

    def new_code(self) -> str:
        return new_pass_code()

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        return {"has a pass with no code": Grant.code.is_(None)}


def _seats_of(lines: Iterable[Line]) -> list[Seat]:
    return [seat for line in lines for seat in line.seats]


PASSES = Passes()
