"""Price a cart as things stand now."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateways import clock
from models import ClassDate, Order
from rules.catalogue import Catalogue
from rules.errors import SoldOut
from rules.quote import Discount, Item, Quote, make_quote
from services import catalogue, codes, dates


@dataclass(frozen=True)
class Cart:
    items: Sequence[Item]
    country: str | None = None
    opted_out: bool = False
    code: str | None = None
    chosen_region: str | None = None  # by the visitor, where the owner allows it
    # Set by staff, in place of the country's.
    region: str | None = None
    # Staff can book a class until it ends, and can give it away.
    by_staff: bool = False
    complimentary: bool = False
    walk_in: bool = False


@dataclass(frozen=True)
class Priced:
    """A quote, with what it was made from."""

    quote: Quote
    cart: Cart
    shop: Catalogue
    dates: dict[str, ClassDate]


def price(cart: Cart, *, email: str | None = None, own_order: Order | None = None) -> Priced:
    shop = catalogue.current()
    found = dates.get_all({item.date for item in cart.items if item.date})
    for date in found.values():
        if date.is_off(clock.now()) or (date.starts_at <= clock.now() and not cart.by_staff):
            raise SoldOut(f"{title_of(date, shop)} can no longer be booked.")
    code = (cart.code or "").strip()
    discount = codes.discount_for(code, email, own_order) if code else None
    region = shop.regions.get(cart.region or "") or shop.region_for(
        cart.country, opted_out=cart.opted_out, chosen=cart.chosen_region
    )
    quote = make_quote(
        shop,
        region,
        cart.items,
        {ref: date.product.slug for ref, date in found.items()},
        Discount(percent=100) if cart.complimentary else discount,
        by_hand=region.slug == cart.chosen_region and region.slug in shop.choosable,
    )
    return Priced(quote, cart, shop, found)


def title_of(date: ClassDate, shop: Catalogue) -> str:
    return f"{date.product.name}, {shop.when(date.starts_at)}"
