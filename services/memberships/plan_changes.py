"""Give a membership another plan or another price. Neither touches a period that is paid for."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from gateways import clock
from models import Membership
from models.database import db, transaction
from models.states import MembershipState
from rules.actors import Actor
from rules.errors import OrderClosed, QuoteChanged, ShopError
from rules.items import Item
from rules.periods import NOTICE_AHEAD
from rules.plans import Plan
from rules.regions import STANDARD
from rules.wording import count
from services.catalogue import catalogue
from services.grants import member_terms, membership_state
from services.grants.membership_state import News
from services.live_mode import counts_as_real
from services.orders import quotes
from services.orders.quotes import Cart

_HAS_A_FUTURE = (MembershipState.ACTIVE, MembershipState.PAST_DUE, MembershipState.PAUSED)


def options(membership: Membership) -> list[Plan]:
    """A member whose price needs the card check is also offered the price for any card."""
    if membership.state not in _HAS_A_FUTURE:
        return []
    now, coming = clock.now(), membership.coming_plan
    others = [it for it in membership_state.held_by(membership.email) if it is not membership]
    found = [
        plan
        for product in catalogue.current().on_sale
        if product.interval and not any(other.is_of(product.slug) for other in others)
        for variant in product.variants_on_sale(now)
        for plan in _todays(membership, product.slug, variant.slug)
        if _is_same(plan, membership.plan)
        or not (product.first_time_only or variant.limit is not None)
    ]

    def is_no_change(plan: Plan) -> bool:
        own = (each for each in (membership.plan, coming) if _is_same(plan, each))
        return any(bool(plan.card_countries) >= bool(each.card_countries) for each in own)

    # Going back on a change is no way round a price that has been announced.
    can_go_back = _is_changing(membership) and News.NEW_PRICE not in membership.told
    return [membership.plan] * can_go_back + [plan for plan in found if not is_no_change(plan)]


def change(membership: Membership, plan: Plan, actor: Actor) -> None:
    with transaction():
        locked = membership_state.lock(membership.id)
        if locked.state not in _HAS_A_FUTURE:
            raise OrderClosed("This membership is ending, so its plan cannot change.")
        if plan == locked.coming_plan:
            return
        if plan not in options(locked):
            raise QuoteChanged("That plan or its price has changed. Please choose again.")
        if locked.next_plan and not _is_changing(locked):
            locked.told = [*locked.told, News.NEW_PRICE]
        is_undone = plan == locked.plan
        locked.next_plan = None if is_undone else plan
        locked.next_plan_from = None if is_undone else locked.paid_until
        chosen = f"{member_terms.name_of(plan)}, {member_terms.price_of(plan)}"
        membership_state.revise(locked, f"Its next period is {chosen}.", actor)
        membership_state.tell(locked, News.NEW_PLAN)


def on_old_terms(product: str) -> Iterator[tuple[Membership, Plan]]:
    """Its paying members whose price or classes are not today's, each with what would be."""
    members = sa.select(Membership).filter_by(product=product).where(Membership.amount > 0)
    members = members.where(Membership.ended_at.is_(None), counts_as_real(Membership.live))
    for membership in db.session.scalars(members.order_by(Membership.id)).all():
        if plan := _new_terms(membership):
            yield membership, plan


def consequences_of_moving(product: str) -> list[str]:
    moves = Counter((_described(it.plan), _described(plan)) for it, plan in on_old_terms(product))
    said = [f"{number} from {old} to {new}." for (old, new), number in moves.items()]
    notice = (
        f"Each is emailed now. It applies from their first renewal that is {NOTICE_AHEAD.days} "
        "days away or more, or from their next if it is only cheaper."
    )
    return [*said, notice] if said else []


def move_to_todays_terms(product: str, actor: Actor) -> int:
    moved = 0
    for membership, plan in list(on_old_terms(product)):
        with transaction(rereading=False):
            locked = membership_state.lock(membership.id)
            if locked.ended_at or _new_terms(locked) != plan:
                continue
            is_cheaper = (
                replace(plan, amount=locked.amount) == locked.plan and plan.amount < locked.amount
            )
            locked.next_plan = plan
            locked.next_plan_from = locked.paid_until if is_cheaper else clock.now() + NOTICE_AHEAD
            membership_state.record(locked, f"Announced {_described(plan)}.", actor)
            membership_state.tell(locked, News.NEW_PRICE)
            moved += 1
    return moved


def _new_terms(membership: Membership) -> Plan | None:
    if _is_changing(membership):
        return None
    own, known = membership.plan, membership.next_plan or membership.plan
    plans = _todays(membership, own.product, own.variant)
    plan = next((it for it in plans if own.card_countries or not it.card_countries), None)
    return plan if plan and _described(plan) != _described(known) else None


def _described(plan: Plan) -> str:
    classes = "no limit" if plan.credits is None else count(plan.credits, "class", "classes")
    return member_terms.price_of(plan) + (f" ({classes})" if plan.credits != 0 else "")


def _is_same(plan: Plan, other: Plan) -> bool:
    return (plan.product, plan.variant) == (other.product, other.variant)


def _is_changing(membership: Membership) -> bool:
    """To another plan or to the price for any card, and not just to a new price."""
    coming = membership.next_plan
    is_other = coming and (
        not _is_same(coming, membership.plan)
        or (membership.card_countries and not coming.card_countries)
    )
    return bool(is_other)


def _todays(membership: Membership, product: str, variant: str) -> Iterator[Plan]:
    """In the member's own region if their card passes there, and then for any card."""
    cart = Cart([Item(product, variant=variant)], membership.country)
    own = replace(cart, card_from=next(iter(membership.card_countries), None))
    if membership.region != STANDARD or membership.card_countries:
        own = replace(own, region=membership.region)
    seen = None
    for each in (own, replace(cart, opted_out=True)):
        with suppress(ShopError):  # it is not on sale
            quote = quotes.price(each, looks_back=False).quote
            plan = Plan(
                product,
                variant,
                quote.total,
                quote.currency,
                quote.region.slug,
                list(quote.card_countries),
                quote.methods,
                member_terms.credits_in(quote.units[0].terms),
                membership.check_waived_by if quote.card_countries else None,
            )
            card, needed = membership.card, plan.required_countries
            if not (seen and not seen.card_countries) and not (
                card and needed and card.country not in needed
            ):
                yield (seen := plan)
