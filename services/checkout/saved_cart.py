"""A visitor's cart: what they have chosen, and all that they have typed. It holds no seats."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NotRequired, TypedDict

import sqlalchemy as sa

from models import ClassDate, Departure, Line, Order
from models.database import db
from models.states import SeatState
from rules.catalogue import Catalogue
from rules.errors import Invalid
from rules.items import MOST_ITEMS, MOST_SEATS_FOR_VISITORS, Item
from rules.language import gettext
from rules.products import DEFAULT_VARIANT, Product
from services.catalogue import dates

# A variant and add-ons, by their slugs.
Choice = tuple[str, list[str]]


class Guest(TypedDict):
    """What is typed and chosen for one seat, or for one copy."""

    name: str
    answers: dict[str, str]
    variant: NotRequired[str]
    add_ons: NotRequired[list[str]]


def items_on(ref: str, guests: Iterable[Guest]) -> list[Item]:
    """The seats on a date, as one item for each choice of variant and add-ons."""
    alike = defaultdict(list)
    for guest in guests:
        alike[_choice_of(guest)].append(guest)
    return [
        Item(
            None,
            ref,
            len(party),
            tuple(it["name"] for it in party),
            tuple(it["answers"] for it in party),
            *choice,
        )
        for choice, party in alike.items()
    ]


def item_for(slug: str, guest: Guest) -> Item:
    is_named = guest["name"] or guest["answers"]
    names, answers = ((guest["name"],), (guest["answers"],)) if is_named else ((), ())
    return Item(slug, None, 1, names, answers, *_choice_of(guest))


def guests_of(item: Item) -> list[Guest]:
    typed = zip_longest(range(item.seats), item.names, item.answers)
    return [
        Guest(
            name=name or "",
            answers=dict(said or {}),
            variant=item.variant,
            add_ons=list(item.add_ons),
        )
        for _, name, said in typed
    ]


def key_of(slug: str) -> str:
    """The key in `SavedCart.guests` for a product with no dates. No date's ref has a colon."""
    return f"product:{slug}"


def too_many_seats() -> Invalid:
    most = MOST_SEATS_FOR_VISITORS
    return Invalid(gettext("One order can have at most %(most)d seats.", most=most))


def _choice_of(guest: Guest) -> tuple[str, tuple[str, ...]]:
    return guest.get("variant", DEFAULT_VARIANT), tuple(sorted(guest.get("add_ons", [])))


@dataclass
class SavedCart:
    products: list[str] = field(default_factory=list)
    seats: dict[str, int] = field(default_factory=dict)
    code: str = ""
    gift_card: str = ""
    email: str = ""
    name: str = ""
    billing: dict[str, str] = field(default_factory=dict)  # as typed, by the fields of Billing
    wants_offers: bool = False
    keeps_credits: bool = False  # the customer would rather pay than spend their credits
    # By a date's ref, or the `key_of` a product. When the number of seats is lowered, the extra
    # guests are kept, in case it is raised again.
    guests: dict[str, list[Guest]] = field(default_factory=dict)
    # The consents ticked: by subject, the digest of the text.
    ticks: dict[str, str] = field(default_factory=dict)
    has_corrections: bool = False  # details have been edited since `open_order` was placed
    # The last order that was paid and taken out. The cart page sends this back, which shows whether
    # it was opened before that purchase.
    paid_order_id: int = 0
    retrying: str | None = None  # the token of the unpaid order that the cart was refilled from

    # The rest is not stored. This is the unpaid order that the cart last led to.
    order: Order | None = None
    open_order: Order | None = None  # the browser's open checkout, which is usually `order`
    stored: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.products) + sum(self.seats.values())

    @property
    def held(self) -> Counter[str]:
        """The seats that its order holds, by date. They count as free for this visitor."""
        seats = order.seats if (order := self.open_order or self.order) else []
        return Counter(seat.date.ref for seat in seats if seat.state is SeatState.HELD)

    def guests_on(self, ref: str) -> list[Guest]:
        known, wanted = self.guests.get(ref, []), self.seats[ref]
        return [*known, *(Guest(name="", answers={}) for _ in range(wanted))][:wanted]

    def guest_for(self, slug: str) -> Guest:
        return self.guests_under(key_of(slug))[0]

    def guests_under(self, key: str) -> list[Guest]:
        """The guests under a date's ref, or under the `key_of` a product."""
        if key in self.seats:
            return self.guests_on(key)
        return [next(iter(self.guests.get(key, [])), Guest(name="", answers={}))]

    def chosen(self, shop: Catalogue) -> dict[str, Product]:
        """The product for each key of `guests` that is in the cart."""
        undated = {
            key_of(slug): shop.products[slug] for slug in self.products if slug in shop.products
        }
        found = dates.find_all(self.seats).items()
        return undated | {ref: shop.products[date.product.slug] for ref, date in found}

    def keep(self, key: str, guests: list[Guest]) -> None:
        """Store what is typed for these guests, without losing any further ones under that key."""
        if key in self.guests or any(any(guest.values()) for guest in guests):
            self.guests[key] = [*guests, *self.guests.get(key, [])[len(guests) :]]

    def items(self) -> list[Item]:
        copies = [item_for(slug, self.guest_for(slug)) for slug in self.products]
        return copies + [item for ref in self.seats for item in items_on(ref, self.guests_on(ref))]

    def add_product(self, slug: str) -> None:
        if slug not in self.products:
            self._require_room()
            self.products.append(slug)

    def remove_product(self, slug: str) -> None:
        self.products = [kept for kept in self.products if kept != slug]
        self.guests.pop(key_of(slug), None)

    def set_seats(self, ref: str, seats: int) -> None:
        others = sum(count for date, count in self.seats.items() if date != ref)
        if others + seats > MOST_SEATS_FOR_VISITORS:
            raise too_many_seats()
        if seats <= 0:
            self.seats.pop(ref, None)
            self.guests.pop(ref, None)
            return
        if ref not in self.seats:
            self._require_room()
        self.seats[ref] = seats

    def shares_with(self, order: Order) -> bool:
        """Whether the order has any product or date that is in the cart."""
        return any(
            any(seat.date.ref in self.seats for seat in line.seats)
            or line.product.slug in self.products
            for line in order.main_lines
        )

    def has_more_than(self, order: Order) -> bool:
        ordered = Counter(
            line.date.ref if line.date else line.product.slug for line in order.main_lines
        )
        return bool(Counter(self.products) + Counter(self.seats) - ordered)

    def _require_room(self) -> None:
        if len(self.products) + len(self.seats) >= MOST_ITEMS:
            raise Invalid(gettext("One order can have at most %(most)d items.", most=MOST_ITEMS))

    def take_out(self, order: Order) -> None:
        """Remove what this order has paid for."""
        self.paid_order_id, self.retrying = max(self.paid_order_id, order.id), None
        self.has_corrections = self.keeps_credits = False
        self.ticks = {}  # consent is for one purchase
        for line in order.main_lines:
            if line.seats:
                if ref := next((each for each in _refs_of(line) if each in self.seats), None):
                    del self.guests.get(ref, [])[:1]
                    self.set_seats(ref, self.seats[ref] - 1)
            else:
                self.remove_product(line.product.slug)
        if self.code == order.code:
            self.code = ""
        if self.gift_card == order.gift_card or not self.size:
            self.gift_card = ""
        if not self.size:  # so that the next person at this computer sees none of it
            self.email, self.name, self.wants_offers, self.guests = "", "", False, {}
            self.billing = {}


def _refs_of(line: Line) -> Iterator[str]:
    """Every ref under which a cart may have this line, including dates that it has moved from."""
    yield from (seat.date.ref for seat in line.seats)
    left = sa.select(ClassDate.ref).join(Departure).where(Departure.line_id == line.id)
    yield from db.session.scalars(left.order_by(Departure.id)).all()
