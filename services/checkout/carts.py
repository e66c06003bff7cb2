"""Load, save and refill carts."""

from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy

import sqlalchemy as sa

from gateways import clock
from models import Balance, CartRow, Order
from models.database import built_once, db, rows_changed, transaction, upsert
from models.states import UNPAID, OrderState
from rules.billing import Billing
from rules.codes import clean_code
from rules.errors import Invalid
from rules.items import MOST_SEATS_FOR_VISITORS, Item
from services import limits
from services.catalogue import dates
from services.checkout import second_tries
from services.checkout.saved_cart import Guest, SavedCart, guests_of, key_of
from services.grants import codes, credits, gift_cards
from services.limits import Asker
from services.orders import orders

_LONGEST_CODE = 64
_NOT_CONTENT = ("id", "browser", "changed_at")
_COLUMNS = [each.name for each in CartRow.__table__.c if each.name not in _NOT_CONTENT]
_CHOSEN_OR_TYPED = "products seats guests code gift_card email name billing ticks".split()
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


def load(browser: str, order_with: Callable[[str], Order | None]) -> SavedCart:
    """The browser's cart, less whatever has been paid for since it was saved.

    `order_with` reads an order by its token.
    """
    if (row := db.session.connection().execute(_READ, {"browser": browser}).first()) is None:
        return SavedCart()
    newest = row[0]
    stored = dict(zip(_COLUMNS, row[1:], strict=True))
    cart = SavedCart(**deepcopy(stored), stored=stored)
    for token in dict.fromkeys(filter(None, [newest, cart.retrying])):
        if (order := order_with(token)) is None:
            continue
        if cart.shares_with(order):
            order = _with_link_sent_for(order)
        if _is_bought(order):
            cart.take_out(order)
        elif token == newest or cart.shares_with(order):
            cart.order = order
            if order.current_for == browser:
                cart.open_order = order
    return cart


def save(browser: str, cart: SavedCart) -> None:
    """Write only the fields that changed, so that one tab does not undo another's changes."""
    values = {name: getattr(cart, name) for name in _COLUMNS}
    if changed := tuple(name for name in _COLUMNS if values[name] != cart.stored.get(name, ...)):
        row = values | {"browser": browser, "changed_at": clock.now()}
        with transaction(rereading=False):
            db.session.connection().execute(_saving(changed), row)
        cart.stored = deepcopy(values)


def take_over(cart: SavedCart, browser: str) -> None:
    """Fill an empty cart from another browser's, as a sign-in link often opens in a new one."""
    if not cart.size and (theirs := load(browser, orders.with_token)).size:
        for name in _CHOSEN_OR_TYPED:
            setattr(cart, name, getattr(theirs, name))


def refill(cart: SavedCart, order: Order) -> bool:
    """Put an unpaid order back in the cart. False if some of it can no longer be had.

    What the cart has already stays, since it was chosen or typed later.
    """
    items = second_tries.items_of(order)
    refs = [item.date for item in items if item.date]
    left = {each.ref: each.left for each in dates.upcoming_among(refs)}
    has_own_details = cart.email and (cart.size or cart.order is order)
    if not has_own_details:
        cart.email, cart.name = order.email, order.name or ""
        cart.billing = {name: it for name, it in vars(order.billing or Billing()).items() if it}

    is_whole = True
    for item in items:
        if item.product:
            try:
                cart.add_product(item.product)
                cart.guests.setdefault(key_of(item.product), guests_of(item))
            except Invalid:
                is_whole = False
    for ref, guests in _guests_by_date(items).items():
        try:
            is_whole &= _refill_seats(cart, ref, guests, left.get(ref, 0))
        except Invalid:
            is_whole = False

    cart.code = order.code or cart.code
    cart.gift_card = order.gift_card or cart.gift_card
    cart.ticks = {each.subject: each.digest for each in order.consents} | cart.ticks
    cart.retrying = order.token
    return is_whole


def _refill_seats(cart: SavedCart, ref: str, guests: list[Guest], left: int) -> bool:
    """False if the date or the cart has no room for all of them."""
    had = cart.seats.get(ref, 0)
    wanted = max(len(guests), had)
    room = MOST_SEATS_FOR_VISITORS - sum(cart.seats.values()) + had
    cart.set_seats(ref, min(wanted, left + cart.held[ref], room))
    if ref in cart.seats:
        cart.guests.setdefault(ref, guests)
    return cart.seats.get(ref) == wanted


def take_answers_from(cart: SavedCart, order: Order) -> None:
    """Copy into the cart the answers that were just changed on the order's own page."""
    for ref, guests in _guests_by_date(second_tries.items_of(order)).items():
        if ref in cart.seats and any(guest["answers"] for guest in guests):
            cart.keep(ref, guests)


def _guests_by_date(items: list[Item]) -> dict[str, list[Guest]]:
    found: dict[str, list[Guest]] = defaultdict(list)
    for item in items:
        if item.date:
            found[item.date] += guests_of(item)
    return found


def enter_code(cart: SavedCart, text: str, asker: Asker) -> None:
    """Put a typed code in the cart. It may be a gift card's, which is kept beside any other."""
    code, card = check_code(text, asker)
    if card:
        cart.gift_card = card.grant.code or ""
    else:
        cart.code = code


def check_code(text: str, asker: Asker) -> tuple[str, Balance | None]:
    """Clean up a code that a visitor typed, and count it against their limit if it is unknown.

    Returns the code, and its gift card if it has one. Every typed code must come through here, so
    that codes cannot be guessed. Raises Throttled.
    """
    if not (code := clean_code(text)[:_LONGEST_CODE]):
        return "", None
    tries = (
        limits.WRONG_CODE_IN_BROWSER.on(asker.browser),
        limits.WRONG_CODE_FROM_NETWORK.on(asker.network),
    )
    limits.spend(*tries)
    card = gift_cards.find(code)
    if card or codes.find(code) or credits.find(code):
        limits.uncount(*tries)
    return code, card


def forget(browser: str) -> None:
    with transaction():
        rows_changed(sa.delete(CartRow).filter_by(browser=browser))


def _with_link_sent_for(order: Order) -> Order:
    """The payment link that staff sent after refusing this order's payment, or else the order."""
    later = orders.latest_try(order) if order.payments else order
    return later if later.email == order.email else order


def _is_bought(order: Order) -> bool:
    if order.state in UNPAID:
        return order.awaits_bank
    return order.state is not OrderState.CANCELLED


@built_once
def _saving(changed: tuple[str, ...]) -> sa.Executable:
    new = upsert(CartRow.__table__)
    updated = {name: new.excluded[name] for name in (*changed, "changed_at")}
    return new.on_conflict_do_update(index_elements=["browser"], set_=updated)
