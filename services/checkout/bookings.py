"""Orders that staff make: payment links, and bookings that are paid by hand or complimentary."""

from dataclasses import replace

from models import Order
from models.orders import Channel
from models.payments import PaymentKind
from models.states import UNPAID
from rules.actors import Actor
from rules.errors import OrderClosed, SoldOut
from rules.items import Item
from rules.methods import CARD
from rules.wording import spaced
from services.checkout import checkout
from services.grants import gift_card_product, kinds
from services.locks import lock
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import sessions
from services.payments.fulfil import pay_without_stripe


def book(cart: Cart, buyer: Buyer, actor: Actor) -> Order:
    """Place an order for staff. If it is a payment link, that is emailed to the buyer."""
    return checkout.for_seller(cart, buyer, CARD, actor, mail_link=buyer.channel is Channel.LINK)


def issue_gift_card(value: int, for_whom: Item, buyer: Buyer, actor: Actor) -> Order:
    """Give away a gift card of this value, as a complimentary booking."""
    slug = gift_card_product.find_or_add(actor).slug
    cart = Cart(
        [replace(for_whom, product=slug)], by_staff=True, complimentary=True, own_price=value
    )
    return book(cart, buyer, actor)


def take_by_hand(order: Order, way: PaymentKind, actor: Actor) -> None:
    """Record that staff have taken the money for an unpaid order.

    Its payment page is closed first, so that the buyer cannot also pay through Stripe.
    """
    sessions.close_page(order, actor)
    with lock(order) as locked:
        if order.state not in UNPAID or order.awaits_bank:
            raise OrderClosed("Do not take the money: this order has been paid, or is cancelled.")
        if reason := kinds.secure(locked):
            why = "its seats have gone" if order.has_seats else spaced(reason)
            raise SoldOut(f"Do not take the money: {why}.")
        order.live = True
        pay_without_stripe(locked, actor, way)
