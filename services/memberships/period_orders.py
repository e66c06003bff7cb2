"""The order for a membership's next period. It is a payment link, which a saved card may pay."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gateways import clock
from models import Membership, Order
from models.database import db, transaction
from models.orders import Channel, is_current_at
from models.states import IN_CHECKOUT, OrderState
from rules.actors import Actor
from rules.catalogue import Catalogue
from rules.errors import OrderClosed
from rules.items import Unit
from rules.language import gettext
from rules.periods import GRACE, Period, period_from
from rules.placement import Placement
from rules.quote import Quote
from rules.regions import Price
from services import locks
from services.catalogue import catalogue
from services.context import require_for_selling
from services.grants import licences, member_terms, membership_state
from services.locks import LockedOrder
from services.orders import placing
from services.orders.placing import Buyer
from services.orders.quotes import Cart, Priced


def open_order(membership: Membership) -> Order | None:
    """Its renewal that is unpaid or is being settled, if there is one."""
    unfinished = membership_state.orders_of(membership).where(Order.state.in_(IN_CHECKOUT))
    order_id = db.session.scalar(unfinished.with_only_columns(Order.id).order_by(Order.id))
    return locks.read_by_id(order_id) if order_id else None


def current_order(membership: Membership) -> Order | None:
    """The order whose period gives access now."""
    paid = membership_state.orders_of(membership).filter_by(state=OrderState.PAID)
    return db.session.scalar(paid.where(is_current_at(clock.now())))


def paid_orders(membership: Membership) -> list[Order]:
    """The paid orders whose periods are not over, oldest first."""
    paid = membership_state.orders_of(membership).filter_by(state=OrderState.PAID)
    return list(
        db.session.scalars(paid.where(Order.period_ends_at > clock.now()).order_by(Order.id))
    )


def next_period(membership: Membership) -> Period:
    months = member_terms.terms_of(membership.coming_plan)["months"]
    zone = catalogue.current().timezone
    return period_from(membership.renews_at, months, membership.billing_anchor, zone)


def place(membership: Membership, start: datetime, actor: Actor) -> Order:
    """The order for the next period, which is placed unless it is open already.

    Raises OrderClosed if the next period no longer begins at `start`.
    """
    require_for_selling()
    with transaction():
        locked = membership_state.lock(membership.id)
        if not locked.is_renewing or locked.renews_at != start:
            raise OrderClosed(gettext("The membership has just changed. Look at it again."))
        return open_order(locked) or _write(locked, actor)


def _write(membership: Membership, actor: Actor) -> Order:
    shop = catalogue.current()
    plan = membership.coming_plan
    period = next_period(membership)
    until = membership.grace_until or max(clock.now(), period.start) + GRACE
    priced = Priced(
        _quote(membership, shop), Cart([], by_staff=True, offered_until=until), shop, {}
    )
    billed = membership_state.orders_of(membership).where(Order.paid_at.is_not(None))
    buyer = Buyer(
        email=membership.email,
        channel=Channel.LINK,
        name=membership.name,
        country=membership.country,
        reference=membership.reference,
        check_waived_by=plan.check_waived_by,
        language=membership_state.language_of(membership),
        membership_id=membership.id,
        period_starts_at=period.start,
        period_ends_at=period.end,
        billing=db.session.scalar(
            billed.with_only_columns(Order.billing).order_by(Order.id.desc()).limit(1)
        ),
    )
    earlier = membership_state.orders_of(membership).filter_by(currency=plan.currency)
    last = db.session.scalar(earlier.order_by(Order.id.desc()).limit(1))

    def keep_terms(order: LockedOrder) -> None:
        order.methods = plan.methods
        if not plan.amount:  # a free renewal is live if its membership is, whatever the shop's mode
            order.live = membership.live
        today = shop.every_region.get(plan.region)
        if last and not (today and today.currency == plan.currency):  # so it has no rate today
            order.rate, order.rate_base = last.rate, last.rate_base

    return placing.place(priced, buyer, actor, None, keep_terms)


def _quote(membership: Membership, shop: Catalogue) -> Quote:
    """A quote at the member's own price, even if the product or their region has changed."""
    plan = membership.coming_plan
    units = list(_units(membership, shop))
    region = shop.every_region.get(plan.region, shop.standard)
    amounts = dict.fromkeys(units, 0) | {units[0]: plan.amount}
    return Quote(
        placed=Placement(replace(region, slug=plan.region, currency=plan.currency)),
        units=units,
        prices={units[0]: Price.at_standard(plan.amount, plan.currency)},
        list_amounts=amounts,
        amounts=amounts,
        card_countries=tuple(plan.card_countries),
    )


def _units(membership: Membership, shop: Catalogue) -> Iterator[Unit]:
    """The period, and the products that it includes. A licence key is issued only once."""
    product = member_terms.product_for(membership.coming_plan)
    period = Unit(product, product.default_variant)
    yield period
    has_a_key = {key.line.product.slug for key in licences.of_membership(membership)}
    for part in (shop.products[slug] for slug in product.contains):
        copy = part.default_variant
        if part.slug in has_a_key:
            copy = replace(copy, activations=None)
        yield Unit(replace(part, variants=(copy,)), copy, parent=period)
