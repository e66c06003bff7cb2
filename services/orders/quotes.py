"""Price a cart as things stand now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gateways import clock
from models import ClassDate, Order
from models.payments import PaymentKind
from rules.catalogue import Catalogue
from rules.credits import Credits
from rules.errors import CodeUnavailable, SoldOut
from rules.items import Item, units_of
from rules.language import gettext
from rules.placement import Placement, Whereabouts, place, place_in
from rules.quote import Discount, GiftMoney, Quote, make_quote
from services.catalogue import catalogue, dates
from services.grants import codes, credits, gift_cards, member_seats
from services.orders import first_timers


@dataclass(frozen=True)
class Cart:
    """What to price, and for whom."""

    items: Sequence[Item]
    country: str | None = None
    opted_out: bool = False
    code: str | None = None
    gift_card: str | None = None
    # The customer whose credits and memberships pay for what they can. They must be signed in,
    # unless it is staff or the API who ask.
    credits_of: str | None = None
    card_from: str | None = None
    card_was_seen: bool = False
    # Overrides the country's region. Staff set it, or it is kept from an earlier try.
    region: str | None = None
    # Staff can book a class until it ends, and can give it away.
    by_staff: bool = False
    complimentary: bool = False
    paid_by: PaymentKind = PaymentKind.CASH  # if staff take the money themselves
    # A total that staff set. For a gift card, it is the card's value too.
    own_price: int | None = None
    # A visitor cannot choose the currency, so they get standard prices if their gift card needs it.
    by_visitor: bool = False
    walk_in: bool = False
    # A fixed end for the hold, as a waitlist offer or a renewal has.
    offered_until: datetime | None = None

    @property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts(self.country, self.opted_out, self.card_from, self.card_was_seen)


@dataclass(frozen=True)
class Priced:
    """A quote, with what it was made from."""

    quote: Quote
    cart: Cart
    shop: Catalogue
    # By the ref of each date among the quote's units, the dates booked: several for a course.
    dates_by_ref: dict[str, list[ClassDate]]
    # All that `cart.credits_of` could pay with, whether or not the quote uses it.
    own_credits: Sequence[Credits] = ()

    @property
    def dates(self) -> list[ClassDate]:
        return [date for booked in self.dates_by_ref.values() for date in booked]


def price(
    cart: Cart,
    *,
    email: str | None = None,
    own_order: Order | None = None,
    checks_history: bool = True,
) -> Priced:
    """Raises a ShopError if the cart cannot be bought as it is.

    With `checks_history`, it also checks limits on what this address has bought before. The refusal
    reveals that history, so turn it off for a visitor who has only typed the address.
    """
    shop = catalogue.current()
    items, dates_by_ref = _find_dates(cart, shop)
    classes = {ref: booked[0].product.slug for ref, booked in dates_by_ref.items()}
    units = units_of(shop, items, classes, None if cart.by_staff else clock.now())

    gift = gift_cards.spendable(cart.gift_card, own_order) if cart.gift_card else None
    discount = _discount(cart, email, own_order)
    if checks_history and email and isinstance(discount, Discount) and discount.per_customer:
        codes.require_within_customer_limit(email, codes.get(discount.code or ""), own_order)
    own = []
    if cart.credits_of and classes and not cart.complimentary:
        own = _own_credits(cart.credits_of, dates_by_ref, own_order, by_staff=cart.by_staff)

    placed = _placement(cart, shop, gift)
    quote = make_quote(shop, placed, units, discount, gift, cart.own_price, own)
    if checks_history and not cart.by_staff:
        first_timers.require_new(quote, email, own_order)
    return Priced(quote, cart, shop, dates_by_ref, own)


def with_code(cart: Cart, code: str) -> Cart:
    """Discount codes and gift cards are typed in one field, and a cart can have one of each."""
    return replace(cart, gift_card=code) if gift_cards.find(code) else replace(cart, code=code)


def unused_credits(priced: Priced, email: str, own_order: Order | None) -> list[Credits]:
    """This customer's credits that could pay for a seat in the cart, but do not."""
    theirs = priced.own_credits
    if priced.cart.credits_of != email:
        theirs = _own_credits(email, priced.dates_by_ref, own_order, by_staff=False)
    quote = priced.quote
    used = {(each.balance_id, each.membership_id, each.dates) for each in quote.credits_used}
    to_pay = [unit for unit in quote.units if unit.date and unit not in quote.by_credit]
    return [
        each
        for each in theirs
        if (each.balance_id, each.membership_id, each.dates) not in used
        and any(each.fits(replace(seat, attendee=None)) for seat in to_pay)
    ]


def _find_dates(cart: Cart, shop: Catalogue) -> tuple[list[Item], dict[str, list[ClassDate]]]:
    """The cart's items, with each course named by its first date, and the dates that they book."""
    found = [(item, _dates_of(item, shop)) for item in cart.items]
    items, dates_by_ref = [], {}
    for item, booked in found:
        if not booked:
            items.append(item)
            continue
        first = booked[0]
        if first.is_off(clock.now()) or (first.closes_at <= clock.now() and not cart.by_staff):
            raise SoldOut(gettext("%(name)s can no longer be booked.", name=first.title(shop)))
        items.append(replace(item, product=None, date=first.ref))
        dates_by_ref[first.ref] = booked
    return items, dates_by_ref


def _own_credits(
    email: str, dates_by_ref: dict[str, list[ClassDate]], own_order: Order | None, *, by_staff: bool
) -> list[Credits]:
    """A membership's seats are spent first, because they are lost when its period ends."""
    first_dates = [booked[0] for booked in dates_by_ref.values()]
    return [
        *member_seats.spendable_by(email, first_dates, own_order, by_staff=by_staff),
        *credits.spendable_by(email, own_order),
    ]


def _placement(cart: Cart, shop: Catalogue, gift: GiftMoney | None) -> Placement:
    region = shop.every_region.get(cart.region or "")
    who = cart.whereabouts
    placed = place_in(shop, region, who) if region else place(shop, who)
    is_checked = placed.chosen_by_visitor or shop.is_discounted(placed.region)
    if gift and cart.by_visitor and placed.region.currency != gift.currency and not is_checked:
        return Placement(shop.standard)
    return placed


def _dates_of(item: Item, shop: Catalogue) -> list[ClassDate]:
    if item.date:
        return dates.booked_together(dates.get(item.date))
    product = shop.products.get(item.product or "")
    return dates.of_product(product.slug) if product and product.kind.is_booked_whole else []


def _discount(cart: Cart, email: str | None, own_order: Order | None) -> Discount | Credits | None:
    if cart.complimentary:
        return Discount(percent=100)
    if not (code := (cart.code or "").strip()):
        return None
    if gift_cards.find(code):
        raise CodeUnavailable(gettext("That is a gift card, and not a discount code."))
    return credits.spendable(code, own_order) or codes.discount_for(code, email, own_order)
