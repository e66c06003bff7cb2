"""A visitor's cart: what they have chosen, and all that they have typed. It holds no seats."""

from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any, TypedDict

import sqlalchemy as sa

from gateways import clock
from models import CartRow, Order
from models.database import db, on_sqlite, rows_changed, transaction, upsert
from models.states import UNPAID, OrderState, SeatState
from rules.codes import clean_code
from rules.errors import Invalid
from rules.quote import MOST_ITEMS, MOST_SEATS_FOR_VISITORS, Item
from services import limits
from services.catalogue import dates
from services.checkout import second_tries
from services.grants import codes, credits
from services.limits import Asker
from services.orders import orders

_KEPT_FOR = timedelta(days=30)
_LONGEST_CODE = 64
_NOT_CONTENT = ("id", "browser", "changed_at")
_COLUMNS = [each.name for each in CartRow.__table__.c if each.name not in _NOT_CONTENT]
_NEWEST_ORDER = (
    sa.select(Order.token)
    .where(Order.browser == CartRow.browser)
    .where(Order.id > CartRow.paid_order_id)
    .order_by(Order.id.desc())
    .limit(1)
    .scalar_subquery()
)
_READ = sa.select(_NEWEST_ORDER, *(CartRow.__table__.c[name] for name in _COLUMNS)).where(
    CartRow.browser == sa.bindparam("browser")
)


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
    # The last order that was paid and taken out. A page from before that has another.
    paid_order_id: int = 0
    retrying: str | None = None  # the token of the order that filled it

    # The unpaid order that it last led to.
    order: Order | None = None
    stored: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.products) + sum(self.seats.values())

    @property
    def held(self) -> Counter[str]:
        """By date, the seats that its order holds, and that are therefore theirs to book."""
        seats = self.order.seats if self.order else []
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

    def has_more_than(self, order: Order) -> bool:
        ordered = {line.date.ref if line.date else line.product.slug for line in order.lines}
        return not ordered.issuperset([*self.products, *self.seats])

    def _require_room(self) -> None:
        if len(self.products) + len(self.seats) >= MOST_ITEMS:
            raise Invalid(f"One order can have at most {MOST_ITEMS} items.")

    def take_out(self, order: Order) -> None:
        self.paid_order_id, self.retrying = max(self.paid_order_id, order.id), None
        for line in order.lines:
            if line.date:
                del self.guests.get(line.date.ref, [])[:1]
                self.set_seats(line.date.ref, self.seats.get(line.date.ref, 0) - 1)
            else:
                self.remove_product(line.product.slug)
        if self.code == order.code:
            self.code = ""
        if not self.size:  # the next person at this computer starts afresh
            self.email, self.name, self.wants_offers, self.guests = "", "", False, {}


def load(browser: str, order_with: Callable[[str], Order | None]) -> SavedCart:
    """Without what has been paid for since it was saved. `order_with` reads one by its token."""
    if (row := db.session.connection().execute(_READ, {"browser": browser}).first()) is None:
        return SavedCart()
    newest, stored = row[0], dict(zip(_COLUMNS, row[1:], strict=True))
    cart = SavedCart(**deepcopy(stored), stored=stored)
    for token in dict.fromkeys(filter(None, [newest, cart.retrying])):
        if order := order_with(token):
            cart.order = _with_link_sent_for(order)
            if _is_bought(cart.order):
                cart.take_out(cart.order)
                cart.order = None
    return cart


def save(browser: str, cart: SavedCart) -> None:
    """Only what has changed, so that typing in one tab undoes no choice made in another."""
    values = {name: getattr(cart, name) for name in _COLUMNS}
    if changed := tuple(name for name in _COLUMNS if values[name] != cart.stored.get(name, ...)):
        row = values | {"browser": browser, "changed_at": clock.now()}
        with transaction(rereading=False):
            db.session.connection().execute(_saving(on_sqlite(), changed), row)
        cart.stored = deepcopy(values)


def refill(cart: SavedCart, order: Order) -> bool:
    """With what can still be had of an order. False if that is not all of it.

    What the buyer has typed since is newer than the order's, so it stays.
    """
    items, is_whole = second_tries.items_of(order), True
    left = {each.ref: each.left for each in dates.upcoming_among([i.date for i in items if i.date])}
    for item in items:
        try:
            if not item.date:
                cart.add_product(item.product or "")
                continue
            others = sum(cart.seats.values()) - cart.seats.get(item.date, 0)
            room = left.get(item.date, 0) + cart.held[item.date]
            cart.set_seats(item.date, min(item.seats, room, MOST_SEATS_FOR_VISITORS - others))
        except Invalid:
            is_whole = False
            continue
        is_whole &= cart.seats.get(item.date) == item.seats
        if item.date in cart.seats and not (cart.order is order and item.date in cart.guests):
            typed = zip(item.names, item.answers, strict=True)
            cart.guests[item.date] = [Guest(name=name, answers=dict(said)) for name, said in typed]
    if cart.order is not order or not cart.email:
        cart.email, cart.name = order.email, order.name or ""
    cart.code, cart.retrying = order.code or cart.code, order.token
    return is_whole


def checked_code(text: str, asker: Asker) -> str:
    """For every code that a visitor types, since guesses are counted here."""
    if code := clean_code(text)[:_LONGEST_CODE]:
        tries = (
            limits.WRONG_CODE_IN_BROWSER.on(asker.browser),
            limits.WRONG_CODE_FROM_NETWORK.on(asker.network),
        )
        limits.spend(*tries)
        if codes.find(code) or credits.find(code):
            limits.uncount(*tries)
    return code


def forget(browser: str) -> None:
    with transaction():
        rows_changed(sa.delete(CartRow).filter_by(browser=browser))


def forget_old() -> None:
    with transaction():
        rows_changed(sa.delete(CartRow).where(CartRow.changed_at < clock.now() - _KEPT_FOR))


def _with_link_sent_for(order: Order) -> Order:
    """Staff may have sent a link after a refusal. It then has this buyer's seats and code."""
    later = orders.latest_try(order) if order.payments else order
    return later if later.email == order.email else order


def _is_bought(order: Order) -> bool:
    return order.awaits_bank if order.state in UNPAID else order.state is not OrderState.CANCELLED


@cache
def _saving(_for_sqlite: bool, changed: tuple[str, ...]) -> sa.Executable:
    new = upsert(CartRow.__table__)
    updated = {name: new.excluded[name] for name in (*changed, "changed_at")}
    return new.on_conflict_do_update(index_elements=["browser"], set_=updated)
