"""Stop thieves from trying out stolen cards on the shop's pages, which Stripe charges for."""

from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Decline, Order
from models.database import db
from rules.emails import mailbox_of
from rules.verdict import Reason
from rules.wording import count
from services import limits

_DECLINES_OF_AN_ORDER = 6
_DECLINES_OF_A_NETWORK, _DECLINES_OF_THE_SHOP = 10, 50  # in an hour
_HOUR, _STAFF_TOLD_FOR = timedelta(hours=1), timedelta(days=1)
_DECLINES_SINCE = sa.select(sa.func.count(Decline.id)).where(Decline.at > sa.bindparam("since"))
# Many renewals fall due together, and some of those are always declined.
_IN_CHECKOUTS = _DECLINES_SINCE.join(Decline.order).where(Order.membership_id.is_(None))
_FROM_NETWORK = _DECLINES_SINCE.join(Decline.order).where(
    Order.network_digest == sa.bindparam("network")
)


def is_suspected(order: Order) -> bool:
    """Whether the order's page should be closed. Declines of a saved card do not count."""
    our_own = sum(bool(each.charged_card and each.intent_id) for each in order.attempts)
    if (declines := len(order.declines) - our_own) >= _DECLINES_OF_AN_ORDER:
        return True
    return declines > 0 and _has_many_declines(order.network_digest)


def slow_down(network: str, signed_in_email: str | None) -> None:
    """Limit checkouts from a network that has had many declines. Raises Throttled.

    A customer who has signed in has an allowance of their own.
    """
    if _has_many_declines(network):
        subject = mailbox_of(signed_in_email) if signed_in_email else network
        limits.spend(limits.CHECKOUT_AFTER_DECLINES.on(subject))


def news() -> tuple[str, Order | None] | None:
    """A warning for staff if there are signs of it, with the latest order that was closed."""
    since = {"since": clock.now() - _STAFF_TOLD_FOR}
    if not (declines := db.session.scalars(_DECLINES_SINCE, since).one()):
        return None
    closed = sa.select(sa.func.count(Order.id.distinct()), sa.func.max(Order.id)).join(
        Order.declines
    )
    closed = closed.where(Decline.at > since["since"], Order.reason == Reason.TOO_MANY_DECLINES)
    pages, latest = db.session.execute(closed).one()
    this_hour = db.session.scalars(_IN_CHECKOUTS, {"since": clock.now() - _HOUR}).one()
    if not pages and this_hour < _DECLINES_OF_THE_SHOP:
        return None
    text = (
        f"Someone may be trying stolen cards. In the last day, {declines} payments were declined, "
        f"and the shop closed {count(pages, 'payment page')} for it. Look at the declines in "
        "Stripe's dashboard, and refund any sale that seems to be from the same source."
    )
    return text, db.session.get(Order, latest) if latest else None


def _has_many_declines(network: str | None) -> bool:
    values = {"since": clock.now() - _HOUR, "network": network}
    return db.session.connection().scalars(_FROM_NETWORK, values).one() >= _DECLINES_OF_A_NETWORK
