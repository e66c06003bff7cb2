"""A visitor's cart: what they have chosen, and all that they have typed. It holds no seats."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypedDict

import sqlalchemy as sa

from models import ClassDate, Departure, Line, Order
from models.database import db
from models.states import SeatState
from rules.errors import Invalid
from rules.quote import MOST_ITEMS, MOST_SEATS_FOR_VISITORS, Item


class Guest(TypedDict):
    name: str
    answers: dict[str, str]


@dataclass
class SavedCart:
    products: list[str] = field(default_factory=list)
    seats: dict[str, int] = field(default_factory=dict)
    code: str = ""
    email: str = ""
    name: str = ""
    wants_offers: bool = False
    # For each date. A seat that is taken out keeps its guest, in case it is put back.
    guests: dict[str, list[Guest]] = field(default_factory=dict)
    has_corrections: bool = False  # that its open order does not have yet
    # The last order that was paid and taken out. A page from before that has another.
    paid_order_id: int = 0
    retrying: str | None = None  # the token of the order that filled it

    # The unpaid order that it last led to.
    order: Order | None = None
    open_order: Order | None = None  # this browser's own, which is usually the same one
    stored: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.products) + sum(self.seats.values())

    @property
    def held(self) -> Counter[str]:
        """By date, the seats that its order holds, and that are therefore theirs to book."""
        seats = order.seats if (order := self.open_order or self.order) else []
        return Counter(seat.date.ref for seat in seats if seat.state is SeatState.HELD)

    def guests_on(self, ref: str) -> list[Guest]:
        known, wanted = self.guests.get(ref, []), self.seats[ref]
        return [*known, *(Guest(name="", answers={}) for _ in range(wanted))][:wanted]

    def items(self) -> list[Item]:
        items = [Item(product=slug) for slug in self.products]
        for ref, seats in self.seats.items():
            names = tuple(guest["name"] for guest in self.guests_on(ref))
            answers = tuple(guest["answers"] for guest in self.guests_on(ref))
            items.append(Item(None, ref, seats, names, answers))
        return items

    def add_product(self, slug: str) -> None:
        if slug not in self.products:
            self._require_room()
            self.products.append(slug)

    def remove_product(self, slug: str) -> None:
        self.products = [kept for kept in self.products if kept != slug]

    def set_seats(self, ref: str, seats: int) -> None:
        others = sum(count for date, count in self.seats.items() if date != ref)
        if others + seats > MOST_SEATS_FOR_VISITORS:
            raise Invalid(f"One order can have at most {MOST_SEATS_FOR_VISITORS} seats.")
        if seats <= 0:
            self.seats.pop(ref, None)
            self.guests.pop(ref, None)
            return
        if ref not in self.seats:
            self._require_room()
        self.seats[ref] = seats

    def shares_with(self, order: Order) -> bool:
        return any(
            any(seat.date.ref in self.seats for seat in line.seats)
            or line.product.slug in self.products
            for line in order.lines
        )

    def has_more_than(self, order: Order) -> bool:
        ordered = Counter(line.date.ref if line.date else line.product.slug for line in order.lines)
        return bool(Counter(self.products) + Counter(self.seats) - ordered)

    def _require_room(self) -> None:
        if len(self.products) + len(self.seats) >= MOST_ITEMS:
            raise Invalid(f"One order can have at most {MOST_ITEMS} items.")

    def take_out(self, order: Order) -> None:
        self.paid_order_id, self.retrying = max(self.paid_order_id, order.id), None
        self.has_corrections = False
        for line in order.lines:
            if line.seats:
                if ref := next((each for each in _refs_of(line) if each in self.seats), None):
                    del self.guests.get(ref, [])[:1]
                    self.set_seats(ref, self.seats[ref] - 1)
            else:
                self.remove_product(line.product.slug)
        if self.code == order.code:
            self.code = ""
        if not self.size:  # the next person at this computer starts afresh
            self.email, self.name, self.wants_offers, self.guests = "", "", False, {}


def _refs_of(line: Line) -> Iterator[str]:
    """Any that a cart may have it under. Its seat may have moved since, or its course's dates."""
    yield from (seat.date.ref for seat in line.seats)
    left = sa.select(ClassDate.ref).join(Departure).where(Departure.line_id == line.id)
    yield from db.session.scalars(left.order_by(Departure.id)).all()
