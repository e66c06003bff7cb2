"""Orders that staff make: payment links, and cash or complimentary bookings."""

from models import Order
from models.orders import Channel
from models.states import UNPAID
from rules.actors import Actor
from rules.errors import OrderClosed, SoldOut
from rules.methods import CARD
from services.checkout import checkout
from services.grants import kinds
from services.locks import lock
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import sessions
from services.payments.fulfil import pay_without_stripe


def book(cart: Cart, buyer: Buyer, actor: Actor) -> Order:
    """A payment link, which is emailed to the buyer, or a cash or complimentary booking."""
    return checkout.for_seller(cart, buyer, CARD, actor, mail_link=buyer.channel is Channel.LINK)


def take_cash(order: Order, actor: Actor) -> None:
    """Its page is expired first, so that only one of the two payments can win."""
    sessions.retire_live(order, actor)
    with lock(order) as locked:
        if order.state not in UNPAID or order.awaits_bank:
            raise OrderClosed("Do not take the cash: this order has been paid, or is cancelled.")
        if not kinds.secure(locked):
            raise SoldOut("Do not take the cash: its seats have gone.")
        order.live = True
        pay_without_stripe(locked, actor)
