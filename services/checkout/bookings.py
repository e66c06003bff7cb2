"""Orders that staff make: payment links, and cash or complimentary bookings."""

from collections import Counter

from gateways import clock
from models import Order, Payment
from models.orders import Channel
from models.states import UNPAID
from rules.actors import Actor
from rules.errors import Invalid, OrderClosed, SoldOut
from rules.methods import CARD
from rules.quote import Item
from rules.verdict import Reason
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


def offer_again(payment: Payment, actor: Actor) -> Order:
    """Send a link for what a refused payment was for. After a refused card, any card can pay it."""
    old = payment.order
    if old.tenders or old.state in UNPAID:
        raise OrderClosed("That order is paid, or can still be paid, so it needs no new link.")
    if not old.email:
        raise Invalid("The shop no longer has that buyer's email address.")
    items = [Item(product=line.product.slug) for line in old.lines if not line.date]
    for date, wanted in Counter(line.date for line in old.lines if line.date).items():
        names = tuple(line.attendee or "" for line in old.lines if line.date is date)
        items.append(Item(date=date.ref, seats=wanted, names=names))
    region = None if payment.returned_for is Reason.CARD_COUNTRY else old.region
    once = f"offer:{old.public_id}:{clock.now():%Y%m%d}"
    buyer = Buyer(old.email, Channel.LINK, old.name, old.country, old.reference, request_key=once)
    return book(Cart(items, region=region), buyer, actor)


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
