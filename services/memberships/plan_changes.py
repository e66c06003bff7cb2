"""Give a membership another plan or another price. Neither touches a period that is paid for."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from gateways import clock
from models import Membership
from models.database import db, transaction
from rules.actors import Actor
from rules.errors import OrderClosed, QuoteChanged, ShopError
from rules.items import Item
from rules.language import gettext, speaking
from rules.periods import NOTICE_AHEAD
from rules.plans import Plan
from rules.regions import STANDARD
from rules.wording import count
from services.catalogue import catalogue
from services.grants import member_terms, membership_state
from services.grants.membership_state import MemberNews
from services.live_mode import counts_as_real
from services.orders import quotes
from services.orders.quotes import Cart


def options(membership: Membership) -> list[Plan]:
    """The plans that it can change to. A card-checked price comes with the one for any card."""
    if not membership.will_continue:
        return []
    now, coming = clock.now(), membership.coming_plan
    others = [it for it in membership_state.held_by(membership.email) if it is not membership]
    found = [
        plan
        for product in catalogue.current().on_sale
        if product.interval and not any(other.is_of(product.slug) for other in others)
        for variant in product.variants_on_sale(now)
        for plan in _plans_at_todays_prices(membership, product.slug, variant.slug)
        if _is_same_variant(plan, membership.plan)
        or not (product.first_time_only or variant.limit is not None)
    ]

    def is_no_change(plan: Plan) -> bool:
        """The same variant is a change only if it does away with the card check."""
        own = (each for each in (membership.plan, coming) if _is_same_variant(plan, each))
        return any(plan.card_countries or not each.card_countries for each in own)

    own = membership.unchanged_plan_from(membership.renews_at)
    can_go_back = membership.chosen_plan is not None and own.takes(membership.card)
    changes = [plan for plan in found if not is_no_change(plan)]
    return [own, *changes] if can_go_back else changes


def way_on_with_any_card(membership: Membership) -> str | None:
    """For a member whose card has been refused: a button's label, if their plan has that price."""
    own = membership.coming_plan
    for plan in options(membership) if own.required_countries else ():
        if _is_same_variant(plan, own) and not plan.required_countries:
            # Translators: the price is such as "£20 a month".
            return gettext("Change to %(price)s, with any card", price=member_terms.price_of(plan))
    return None


def change(membership: Membership, plan: Plan, actor: Actor) -> None:
    with transaction():
        locked = membership_state.lock(membership.id)
        if not locked.will_continue:
            raise OrderClosed(gettext("This membership is ending, so its plan cannot change."))
        if plan == locked.coming_plan:
            return
        if plan not in options(locked):
            raise QuoteChanged(gettext("That plan or its price has changed. Please choose again."))
        is_undone = plan == locked.unchanged_plan_from(locked.renews_at)
        locked.chosen_plan = None if is_undone else plan
        with speaking(None):  # its history is for staff
            chosen = f"{member_terms.name_of(plan)}, {member_terms.price_of(plan)}"
        membership_state.revise(locked, f"Its next period is {chosen}.", actor)
        membership_state.tell(locked, MemberNews.NEW_PLAN)


def on_old_terms(product: str) -> Iterator[tuple[Membership, Plan]]:
    """The product's paying members on an old price or old contents, each with today's plan."""
    members = sa.select(Membership).filter_by(product=product).where(Membership.amount > 0)
    members = members.where(Membership.ended_at.is_(None), counts_as_real(Membership.live))
    for membership in db.session.scalars(members.order_by(Membership.id)).all():
        if plan := _new_terms(membership):
            yield membership, plan


def consequences_of_moving(product: str) -> list[str]:
    moves = Counter((_described(it.plan), _described(plan)) for it, plan in on_old_terms(product))
    said = [
        f"{count(number, 'member')}: from {old} to {new}." for (old, new), number in moves.items()
    ]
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
            is_same = _described(replace(plan, amount=locked.amount)) == _described(locked.plan)
            is_cheaper = is_same and plan.amount < locked.amount
            locked.announced_plan = plan
            locked.announced_from = locked.paid_until if is_cheaper else clock.now() + NOTICE_AHEAD
            membership_state.record(locked, f"Announced {_described(plan)}.", actor)
            membership_state.tell(locked, MemberNews.NEW_PRICE)
            moved += 1
    return moved


def _new_terms(membership: Membership) -> Plan | None:
    if membership.chosen_plan:
        return None
    own = membership.plan
    known = membership.announced_plan or membership.plan
    plans = _plans_at_todays_prices(membership, own.product, own.variant)
    plan = next((it for it in plans if own.card_countries or not it.card_countries), None)
    return plan if plan and _described(plan) != _described(known) else None


def _described(plan: Plan) -> str:
    product = member_terms.product_for(plan)
    in_one_order = replace(
        product, classes=sorted(product.classes), contains=sorted(product.contains)
    )
    gives = member_terms.what_it_gives(in_one_order)
    price = member_terms.price_of(plan)
    return f"{price} ({gives})" if gives else price


def _is_same_variant(plan: Plan, other: Plan) -> bool:
    return (plan.product, plan.variant) == (other.product, other.variant)


def _plans_at_todays_prices(membership: Membership, product: str, variant: str) -> Iterator[Plan]:
    """The plan in the member's own region if their card passes there, and the plan for any card."""
    cart = Cart([Item(product, variant=variant)], membership.country)
    own = replace(cart, card_from=next(iter(membership.card_countries), None))
    if membership.region != STANDARD or membership.card_countries:
        own = replace(own, region=membership.region)
    seen = None
    for each in (own, replace(cart, opted_out=True)):
        with suppress(ShopError):  # it is not on sale
            quote = quotes.price(each, checks_history=False).quote
            unit = quote.units[0]
            plan = Plan(
                product=product,
                variant=variant,
                amount=quote.total,
                currency=quote.currency,
                region=quote.region.slug,
                card_countries=list(quote.card_countries),
                methods=quote.methods,
                credits=member_terms.credits_in(unit.terms),
                classes=unit.product.classes,
                contains=unit.product.contains,
                check_waived_by=membership.check_waived_by if quote.card_countries else None,
            )
            if plan.takes(membership.card) and (seen is None or seen.card_countries):
                seen = plan
                yield plan
