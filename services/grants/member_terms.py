"""What a membership gives and costs, in the words that pages, emails and Stripe's page share."""

from collections.abc import Sequence
from dataclasses import replace

from gateways import clock
from models import Membership
from models.states import MembershipState
from rules import plans
from rules.methods import CARD, method_label
from rules.money import show
from rules.periods import LINK_AHEAD, period_from
from rules.plans import Plan
from rules.products import LineTerms, Product
from rules.wording import count
from services.catalogue import catalogue

_BY_LINK = f"we email you a link to pay, {LINK_AHEAD.days} days ahead"


def credits_in(terms: LineTerms) -> int | None:
    """For each period. None is no limit."""
    return terms.get("credits") if terms["classes"] else 0


def product_for(plan: Plan) -> Product:
    """As it is today, with one variant, and never with less than its member joined for."""
    product = catalogue.current().products[plan.product]
    variant = product.variant(plan.variant) or product.default_variant
    today = credits_in(product.terms_of(variant))
    credits = None if today is None or plan.credits is None else max(today, plan.credits)
    return replace(
        product,
        variants=(replace(variant, credits=credits),),
        classes=list(dict.fromkeys([*plan.classes, *product.classes])),
        contains=list(dict.fromkeys([*plan.contains, *product.contains])),
    )


def terms_of(plan: Plan) -> LineTerms:
    product = product_for(plan)
    return product.terms_of(product.default_variant)


def name_of(plan: Plan) -> str:
    product = catalogue.current().products[plan.product]
    variant = product.variant(plan.variant)
    return f"{product.name} ({variant.name})" if variant and variant.name else product.name


def price_of(plan: Plan) -> str:
    interval = catalogue.current().products[plan.product].interval
    return f"{show(plan.amount, plan.currency)} a {interval}" if plan.amount else "free"


def what_it_gives(product: Product) -> str:
    products, gives = catalogue.current().products, []
    terms = product.terms_of(product.default_variant)
    if classes := " or ".join(products[slug].name for slug in terms["classes"]):
        gives.append(
            f"{count(terms['credits'], 'seat')} a {product.interval} in {classes}"
            if "credits" in terms
            else f"Your own seat on any date of {classes}"
        )
    gives += (products[slug].name for slug in product.contains)
    return ", and ".join(gives)


def before_joining(
    product: Product, amount: int, currency: str, card_countries: Sequence[str], methods: list[str]
) -> list[str]:
    """`methods` is empty if nothing is to pay now, so that no card can be saved."""
    assert product.interval
    shop, now = catalogue.current(), clock.now()
    if not amount:
        return [f"It is free, and renews every {product.interval} until you cancel."]
    day = shop.day(period_from(now, product.interval.months, now, shop.timezone).end)
    said = [f"It renews for {show(amount, currency)} on {day}, and every {product.interval} after."]
    if not (methods and plans.some_card_can_renew(list(card_countries))):
        said.append(f"Nothing is charged by itself: each time, {_BY_LINK}.")
    else:
        said.append("We save your card, and charge it each time.")
        by_link = [method_label(method) for method in methods if method != CARD]
        by_link += ["a card issued in India"] * (
            not plans.every_card_can_renew(list(card_countries))
        )
        if by_link:
            said.append(f"If you pay with {' or '.join(by_link)}, {_BY_LINK}.")
    return [*said, "You can cancel at any time, and keep what you have paid for."]


def what_is_changing(membership: Membership) -> str:
    """Empty if nothing is."""
    shop, start = catalogue.current(), membership.renews_at
    if (plan := membership.chosen_plan or membership.announced_plan) is None:
        if (begins := membership.plan_starts_at) is None or begins <= clock.now():
            return ""
        return f"This plan starts on {shop.day(begins)}. Until then you have the one before."
    while not membership.chosen_plan and membership.unchanged_plan_from(start) != plan:
        months = terms_of(membership.plan)["months"]
        start = period_from(start, months, membership.billing_anchor, shop.timezone).end
    gives = what_it_gives(product_for(plan))
    when = f"From {shop.day(start)}" if membership.is_renewing else "If it goes on"
    return (
        f"{when}, your membership is {name_of(plan)}, at {price_of(plan)} in place of "
        f"{price_of(membership.plan)}.{f' What it gives: {gives}.' if gives else ''}"
    )


def what_comes_next(membership: Membership) -> str:
    shop, plan = catalogue.current(), membership.coming_plan
    amount, day = show(plan.amount, plan.currency), shop.day(membership.renews_at)
    match membership.status_at(clock.now()):
        case MembershipState.ENDED:
            day = shop.day(membership.ended_at or membership.paid_until)
            return f"Your membership ended on {day}."
        case MembershipState.ENDING:
            until = shop.when(membership.paid_until)
            return f"Your membership ends on {until}, and is not charged again."
        case MembershipState.PAST_DUE if membership.grace_until:
            until = shop.when(membership.grace_until)
            return f"{amount} was due on {day}. Unless it is paid, your membership ends on {until}."
        case MembershipState.PAUSED:
            then = "Nothing is charged meanwhile."
            if membership.resumes_at:
                then = f"It starts again on {shop.day(membership.resumes_at)}, at {price_of(plan)}."
            return f"Your membership is paused from {shop.day(membership.paid_until)}. {then}"
    if not plan.amount:
        return f"Your membership is free, and renews on {day}."
    if membership.renews_at <= clock.now():
        return f"We have yet to take {amount}, for the period from {day}. Your membership goes on."
    how = f"on your {membership.card.label}" if membership.card else f"and {_BY_LINK}"
    return f"Your next payment is {amount} on {day}, {how}."
