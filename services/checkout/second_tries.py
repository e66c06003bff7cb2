"""Links that follow an unpaid order: after a refusal, or to pay an open link another way."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import aliased

from gateways import clock
from models import Attempt, Line, Order, Payment, Seat, WaitlistEntry
from models.database import db, rows_changed
from models.orders import Channel
from models.states import UNPAID, AttemptState, OrderState
from rules.actors import BUYER, SWEEP, Actor
from rules.errors import CodeUnavailable, Invalid, OrderClosed, ShopError, UpstreamError
from rules.items import Item
from rules.language import gettext, spoken
from rules.verdict import Reason
from services import locks
from services.catalogue import catalogue
from services.checkout import checkout, new_orders
from services.checkout.saved_cart import Choice, Guest, item_for, items_on
from services.grants import gift_cards
from services.locks import LockedOrder
from services.orders import orders, quotes
from services.orders.placing import Buyer
from services.orders.quotes import Cart, Priced
from services.payments import sessions

_LATER = aliased(Order)


@cache
def bought_instead() -> sa.ColumnElement[str]:
    """For a query of orders: the number of the order by which its buyer has since paid for it."""
    return _later_for_the_same(_LATER.id >= Order.id, _LATER.paid_at.is_not(None))


@cache
def held_instead() -> sa.ColumnElement[str]:
    """Likewise, of a link that is out for it, or a checkout that holds its seats."""
    keeps_it = sa.or_(_LATER.channel == Channel.LINK, _LATER.has_seats)
    is_open = _LATER.state.in_([OrderState.PENDING, OrderState.SETTLING])
    return _later_for_the_same(_LATER.id > Order.id, is_open, keeps_it)


def _later_for_the_same(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[str]:
    line, later_line, seat, later_seat = aliased(Line), aliased(Line), aliased(Seat), aliased(Seat)
    shared = (
        sa.select(line.id)
        .join(later_line, later_line.product_id == line.product_id)
        .outerjoin(seat, seat.line_id == line.id)
        .outerjoin(later_seat, later_seat.line_id == later_line.id)
        .where(line.order_id == Order.id, later_line.order_id == _LATER.id)
        .where(line.parent_id.is_(None), later_line.parent_id.is_(None))
        .where(seat.date_id.is_not_distinct_from(later_seat.date_id))
        .correlate(Order, _LATER)
    )
    found = (
        sa.select(_LATER.public_id).where(*conditions, shared.exists()).correlate(Order).limit(1)
    )
    same_buyer = (
        sa.and_(_LATER.email == Order.email, Order.email != ""),
        _LATER.browser == Order.browser,
        _LATER.previous_id == Order.id,
    )
    return sa.func.coalesce(*(found.where(each).scalar_subquery() for each in same_buyer))


def successor_of(order: Order) -> Order | None:
    """The order that has taken a cancelled one's place, if that is paid or can be.

    A typed address proves nothing, so only a link that we sent is followed by its address.
    """
    later = orders.latest_try(order)
    if later.channel is Channel.LINK and later.reason is Reason.REPLACED and later.previous_id:
        bought = db.session.scalar(sa.select(bought_instead()).where(Order.id == later.previous_id))
        later = orders.by_id(bought) if bought else later
    is_for_the_same = order.reason is Reason.REPLACED or order.wants & later.wants
    has_own_place = later is not order and later.state is not OrderState.CANCELLED
    return later if has_own_place and is_for_the_same else None


def can_change_price(order: Order) -> bool:
    """It is an open link, and its regional price has been refused to a card."""
    was_refused = any(each.returned_for is Reason.CARD_COUNTRY for each in order.payments)
    is_open = order.state in UNPAID and not order.awaits_bank
    return order.channel is Channel.LINK and is_open and was_refused and not order.membership_id


def send_link(payment: Payment, actor: Actor) -> Order:
    """For what a returned payment was for. After a refused card, any card can pay it."""
    old = payment.order
    if old.membership_id:
        raise OrderClosed(
            "No link is sent. A member pays for a renewal on their membership's page."
        )
    since = sa.select(bought_instead(), held_instead()).select_from(Order).where(Order.id == old.id)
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
    priced = price_again(old, cart if was_refused else _in_its_region(old, cart))
    return _follow(old, priced, actor, is_mailed=True)


def at_the_cards_price(link: Order) -> Order:
    """For its buyer. It keeps its seats and its time."""
    if not can_change_price(link):
        raise OrderClosed(gettext("This link can no longer be changed."))
    return _follow(link, _cheapest_for_the_card(link, _same_hold(link)), BUYER, is_mailed=False)


def offer_after_refusal(order: Order, country: str | None) -> Priced | None:
    """What its buyer, now in that country, can pay with the card that was refused."""
    is_refused = order.reason is Reason.CARD_COUNTRY or can_change_price(order)
    if is_refused and not (order.membership_id or successor_of(order)):
        # An open link is changed in place, and a cancelled order starts again in their cart.
        cart = Cart(items_of(order), order.country if order.state in UNPAID else country)
        with suppress(ShopError):
            return _cheapest_for_the_card(order, cart)
    return None


def url_of_offer(order: Order) -> str:
    """An open link changes only by a button on its page."""
    is_open = order.state in UNPAID
    return orders.link_of(order) if is_open else f"{orders.url_of(order)}/again?card=same"


def _cheapest_for_the_card(order: Order, cart: Cart) -> Priced:
    """That of its own country, or else the price for any card."""
    any_card = price_again(order, replace(cart, opted_out=True))
    own = price_again(
        order, replace(cart, card_from=order.refused_card_country, card_was_seen=True)
    )
    if (country := order.refused_card_country) is None:
        return any_card
    passes = country in (any_card.quote.card_countries or [country])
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
    """For the party that an offer is to. It keeps its seats and its time.

    `code` may be a gift card's. `choices` has a new variant and add-ons, by line. Only its
    customer, signed in, may turn `uses_credits` on.
    """
    cart = replace(_in_its_region(offer, _same_hold(offer)), items=items_of(offer, choices))
    if offer.uses_credits if uses_credits is None else uses_credits:
        cart = replace(cart, credits_of=offer.email)
    if gift_cards.find(code):
        cart = replace(cart, code=offer.code, gift_card=code)
    else:
        cart = replace(cart, code=code, gift_card=offer.gift_card)
    priced = quotes.price(cart, email=offer.email, own_order=offer)
    if priced.quote.fingerprint == offer.fingerprint:
        return offer
    return _follow(offer, priced, BUYER, is_mailed=False)


def with_credits(offer: Order) -> Priced | None:
    """What an offer would come to with its customer's credits, if they are good for any of it."""
    with suppress(ShopError):
        cart = _in_its_region(offer, _same_hold(offer))
        cart = replace(cart, code=offer.code, gift_card=offer.gift_card, credits_of=offer.email)
        priced = quotes.price(cart, email=offer.email, own_order=offer)
        return (
            priced
            if priced.quote.fingerprint != offer.fingerprint and priced.quote.by_credit
            else None
        )
    return None


def price_again(order: Order, cart: Cart) -> Priced:
    """With the order's credits, its code and its gift card, as far as they can still be used."""
    cart = replace(cart, credits_of=order.email if order.uses_credits else None)
    for code, gift_card in dict.fromkeys(product([order.code, None], [order.gift_card, None])):
        if code or gift_card:
            with suppress(CodeUnavailable):
                with_them = replace(cart, code=code, gift_card=gift_card)
                return quotes.price(with_them, email=order.email, own_order=order)
    return quotes.price(cart, email=order.email, own_order=order)


def items_of(order: Order, choices: Mapping[int, Choice] | None = None) -> list[Item]:
    """`choices` has another variant and add-ons for some of its lines, by id."""
    shop, items, by_date = catalogue.current(), [], defaultdict(list)
    for line in order.main_lines:
        guest = Guest(name=line.attendee or "", answers=dict(line.answers))
        guest["variant"], guest["add_ons"] = (choices or {}).get(
            line.id, (line.variant_slug(shop), line.add_on_slugs(shop))
        )
        if line.date:
            by_date[line.date.ref].append(guest)
        else:
            items.append(item_for(line.product.slug, guest))
    return items + [item for ref, guests in by_date.items() for item in items_on(ref, guests)]


def withdraw_needless_links() -> None:
    for order_id in db.session.scalars(_needless()).all():
        with suppress(UpstreamError):  # it is found again in a moment
            checkout.withdraw(locks.read_by_id(order_id), SWEEP, Reason.REPLACED)


def withdraw_if_needless(link: Order) -> None:
    if link.previous_id and db.session.scalar(_needless().filter_by(id=link.id)):
        checkout.withdraw(link, BUYER, Reason.REPLACED)


@cache
def _needless() -> sa.Select[int]:
    """Links that are still out, though their buyer has since paid another way."""
    link = aliased(Order)
    is_bought = sa.select(bought_instead()).select_from(Order).where(Order.id == link.previous_id)
    return sa.select(link.id).where(
        link.state.in_(UNPAID),
        link.channel == Channel.LINK,
        link.previous_id.is_not(None),
        link.is_offer == sa.false(),
        # One whose page is closing, or waits for a bank, is left to the sweep of attempts.
        ~link.attempts.any(Attempt.state.in_([AttemptState.CLOSING, AttemptState.PROCESSING])),
        is_bought.correlate(link).scalar_subquery().is_not(None),
    )


def _same_hold(link: Order) -> Cart:
    if link.state is not OrderState.PENDING or link.deadline <= clock.now():
        raise OrderClosed(gettext("The time to pay has ended."))
    return Cart(items_of(link), link.country, offered_until=link.hold_until)


def _follow(old: Order, priced: Priced, actor: Actor, *, is_mailed: bool) -> Order:
    is_open, keeps_hold = old.state in UNPAID, bool(priced.cart.offered_until)
    earlier = db.session.scalar(sa.select(sa.func.count()).where(Order.previous_id == old.id))
    buyer = Buyer(
        old.email,
        Channel.LINK,
        old.name,
        old.country,
        old.reference,
        old.success_url,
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
        if twin := orders.with_request_key(buyer.request_key or ""):
            return twin
        raise
