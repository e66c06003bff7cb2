"""Replace an unpaid order by a payment link: after a refused card, or to change an offer."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from gateways import clock
from models import Order, Payment, WaitlistEntry
from models.database import db, rows_changed
from models.orders import Channel
from models.states import UNPAID, OrderState
from rules.actors import BUYER, Actor
from rules.errors import CodeUnavailable, Invalid, OrderClosed, ShopError
from rules.items import Item
from rules.language import gettext, spoken
from rules.verdict import Reason
from services.catalogue import catalogue
from services.checkout import checkout, new_orders, successors
from services.checkout.saved_cart import Choice, Guest, item_for, items_on
from services.locks import LockedOrder
from services.orders import orders, quotes
from services.orders.placing import Buyer
from services.orders.quotes import Cart, Priced
from services.payments import sessions


def can_change_price(order: Order) -> bool:
    """Whether this is an open payment link whose regional price was refused to a card."""
    was_refused = any(each.returned_for is Reason.CARD_COUNTRY for each in order.payments)
    is_open = order.state in UNPAID and not order.awaits_bank
    return order.channel is Channel.LINK and is_open and was_refused and not order.membership_id


def send_link(payment: Payment, actor: Actor) -> Order:
    """Email a new payment link for what a returned payment was meant to buy.

    If the card failed the card check, the link is at the price for any card.
    """
    old = payment.order
    if old.membership_id:
        raise OrderClosed(
            "No link is sent. A member pays for a renewal on their membership's page."
        )
    since = (
        sa.select(successors.bought_instead(), successors.held_instead())
        .select_from(Order)
        .where(Order.id == old.id)
    )
    bought, held = db.session.execute(since).one()
    if bought or held:
        how = "have paid for" if bought else "can still pay for"
        raise OrderClosed(f"No link is sent. They {how} it in order {bought or held}.")
    if old.state is not OrderState.CANCELLED and not can_change_price(old):
        raise OrderClosed("That order is paid, or can still be paid, so it needs no new link.")
    if not old.email:
        raise Invalid("The shop no longer has that buyer's email address.")
    until = old.hold_until if old.is_offer and old.state is OrderState.PENDING else None
    cart = Cart(items_of(old), old.country, opted_out=True, offered_until=until)
    was_refused = payment.returned_for is Reason.CARD_COUNTRY
    priced = _price_again(old, cart if was_refused else _in_its_region(old, cart))
    if old.channel is Channel.LINK and not old.card_countries:
        priced = _at_the_price_that_was_asked(old, priced)
    return _place_link(old, priced, actor, is_mailed=True)


def _at_the_price_that_was_asked(link: Order, priced: Priced) -> Priced:
    """Staff may have set their own, which the catalogue does not know."""
    asked = sum(line.list_amount for line in link.lines)
    quote = priced.quote
    if quote.currency != link.currency or asked == sum(quote.list_amounts.values()):
        return priced
    return _price_again(link, replace(priced.cart, own_price=asked))


def at_the_cards_price(link: Order) -> Order:
    """Replace a link by one that the refused card can pay, with the same seats and deadline."""
    if not can_change_price(link):
        raise OrderClosed(gettext("This link can no longer be changed."))
    return _place_link(
        link, _cheapest_for_the_card(link, _cart_keeping_its_hold(link)), BUYER, is_mailed=False
    )


def offer_after_refusal(order: Order, country: str | None) -> Priced | None:
    """The price that the refused card can pay. `country` is where its buyer is now."""
    is_refused = order.reason is Reason.CARD_COUNTRY or can_change_price(order)
    if is_refused and not (order.membership_id or successors.successor_of(order)):
        # An open link is changed in place, and a cancelled order starts again in their cart.
        cart = Cart(items_of(order), order.country if order.state in UNPAID else country)
        with suppress(ShopError):
            return _cheapest_for_the_card(order, cart)
    return None


def url_of_offer(order: Order) -> str:
    """Where the buyer takes up `offer_after_refusal`. An open link has a button on its own page."""
    is_open = order.state in UNPAID
    return orders.link_of(order) if is_open else f"{orders.url_of(order)}/again?card=same"


def _cheapest_for_the_card(order: Order, cart: Cart) -> Priced:
    """The cheaper of the price in the refused card's own country and the price for any card."""
    any_card = _price_again(order, replace(cart, opted_out=True))
    own = _price_again(
        order, replace(cart, card_from=order.refused_card_country, card_was_seen=True)
    )
    if (country := order.refused_card_country) is None:
        return any_card
    required = any_card.quote.card_countries
    passes = not required or country in required
    return any_card if passes and any_card.quote.worth <= own.quote.worth else own


def _in_its_region(order: Order, cart: Cart) -> Cart:
    shown_for = next(iter(order.card_countries), None)
    return replace(cart, region=order.region, card_from=shown_for)


def with_code(
    offer: Order,
    code: str,
    choices: Mapping[int, Choice] | None = None,
    *,
    uses_credits: bool | None = None,
) -> Order:
    """Replace a waitlist offer by one with this code or gift card, and the same seats and deadline.

    `choices` has a new variant and add-ons, by line id. The caller may turn `uses_credits` on only
    for the offer's customer, signed in. None leaves it as it is.
    """
    if uses_credits is None:
        uses_credits = offer.uses_credits
    cart = replace(_cart_of_offer(offer, uses_credits), items=items_of(offer, choices))
    priced = quotes.price(quotes.with_code(cart, code), email=offer.email, own_order=offer)
    if priced.quote.fingerprint == offer.fingerprint:
        return offer
    return _place_link(offer, priced, BUYER, is_mailed=False)


def with_credits(offer: Order) -> Priced | None:
    """What an offer would come to with its customer's credits, if they can pay for more of it."""
    try:
        cart = _cart_of_offer(offer, uses_credits=True)
        priced = quotes.price(cart, email=offer.email, own_order=offer)
    except ShopError:
        return None
    is_different = priced.quote.fingerprint != offer.fingerprint
    return priced if is_different and priced.quote.by_credit else None


def _cart_of_offer(offer: Order, uses_credits: bool) -> Cart:
    return replace(
        _in_its_region(offer, _cart_keeping_its_hold(offer)),
        code=offer.code,
        gift_card=offer.gift_card,
        credits_of=offer.email if uses_credits else None,
    )


def _price_again(order: Order, cart: Cart) -> Priced:
    """Price the cart with the order's credits, code and gift card, if they can still be used."""
    cart = replace(cart, credits_of=order.email if order.uses_credits else None)
    # Try with both, then without the gift card, then without the code.
    for code, gift_card in dict.fromkeys(product([order.code, None], [order.gift_card, None])):
        if code or gift_card:
            with suppress(CodeUnavailable):
                with_them = replace(cart, code=code, gift_card=gift_card)
                return quotes.price(with_them, email=order.email, own_order=order)
    return quotes.price(cart, email=order.email, own_order=order)


def items_of(order: Order, choices: Mapping[int, Choice] | None = None) -> list[Item]:
    """The order as a cart's items. `choices` has other variants and add-ons, by line id."""
    shop = catalogue.current()
    items = []
    by_date = defaultdict(list)
    for line in order.main_lines:
        guest = Guest(name=line.attendee or "", answers=dict(line.answers))
        as_ordered = line.variant_slug(shop), line.add_on_slugs(shop)
        guest["variant"], guest["add_ons"] = (choices or {}).get(line.id, as_ordered)
        if line.date:
            by_date[line.date.ref].append(guest)
        else:
            items.append(item_for(line.product.slug, guest))
    return items + [item for ref, guests in by_date.items() for item in items_on(ref, guests)]


def _cart_keeping_its_hold(link: Order) -> Cart:
    if link.state is not OrderState.PENDING or link.deadline <= clock.now():
        raise OrderClosed(gettext("The time to pay has ended."))
    return Cart(items_of(link), link.country, offered_until=link.hold_until)


def _place_link(old: Order, priced: Priced, actor: Actor, *, is_mailed: bool) -> Order:
    """Place a payment link that follows `old`, and cancel `old` if it is still unpaid."""
    is_open = old.state in UNPAID
    keeps_hold = bool(priced.cart.offered_until)
    earlier = db.session.scalar(sa.select(sa.func.count()).where(Order.previous_id == old.id))
    buyer = Buyer(
        email=old.email,
        channel=Channel.LINK,
        name=old.name,
        country=old.country,
        reference=old.reference,
        success_url=old.success_url,
        # Two clicks at once get the same key, so only one of them makes a link.
        request_key=f"follows:{old.public_id}:{0 if is_open else earlier}",
        is_offer=old.is_offer and keeps_hold,
        previous_id=old.id,
        billing=old.billing,
        language=spoken() or old.language,
        consents=old.consents,
        utm_source=old.utm_source,
        utm_campaign=old.utm_campaign,
    )

    def take_over(new: LockedOrder) -> None:
        if keeps_hold and old.reason is not Reason.REPLACED:
            raise OrderClosed(gettext("The time to pay has ended."))
        if new.is_offer:
            rows_changed(
                sa.update(WaitlistEntry).filter_by(order_id=old.id).values(order_id=new.id)
            )
        if is_mailed:
            checkout.queue_link(new)

    if is_open:
        sessions.close_page(old, actor)
    try:
        replacing = old if is_open else None
        return new_orders.create(priced, buyer, actor, replacing=replacing, then=take_over)
    except IntegrityError:
        if rival := orders.with_request_key(buyer.request_key or ""):
            return rival
        raise
