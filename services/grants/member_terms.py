"""What a membership gives and costs, in the words that pages, emails and Stripe's page share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from gateways import clock
from models import Membership
from models.states import MembershipState
from rules import plans
from rules.language import gettext, ngettext
from rules.methods import CARD, method_label
from rules.money import show
from rules.periods import LINK_AHEAD, period_from
from rules.plans import Plan
from rules.products import Interval, LineTerms, Product
from rules.wording import listed
from services.catalogue import catalogue


def credits_in(terms: LineTerms) -> int | None:
    """How many seats these terms give in each period. None is no limit."""
    return terms.get("credits") if terms["classes"] else 0


def product_for(plan: Plan) -> Product:
    """Today's product with the plan's variant, and with at least what the member joined for."""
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
    if not plan.amount:
        return gettext("free")
    amount = show(plan.amount, plan.currency)
    if catalogue.current().products[plan.product].interval is Interval.YEAR:
        return gettext("%(amount)s a year", amount=amount)
    return gettext("%(amount)s a month", amount=amount)


def what_it_gives(product: Product) -> str:
    products, terms = catalogue.current().products, product.terms_of(product.default_variant)
    gives = [listed(products[slug].name for slug in product.contains)] * bool(product.contains)
    if classes := [products[slug].name for slug in terms["classes"]]:
        gives.insert(0, _seats_in(listed(classes, "or"), terms.get("credits"), product.interval))
    return reduce(_both, gives) if gives else ""


def _seats_in(classes: str, seats: int | None, interval: Interval | None) -> str:
    if seats is None:
        return gettext("Your own seat on any date of %(classes)s", classes=classes)
    if interval is Interval.YEAR:
        return ngettext(
            "%(num)d seat a year in %(classes)s",
            "%(num)d seats a year in %(classes)s",
            seats,
            classes=classes,
        )
    return ngettext(
        "%(num)d seat a month in %(classes)s",
        "%(num)d seats a month in %(classes)s",
        seats,
        classes=classes,
    )


def _both(first: str, second: str) -> str:
    return gettext("%(first)s, and %(second)s", first=first, second=second)


def before_joining(
    product: Product, amount: int, currency: str, card_countries: Sequence[str], methods: list[str]
) -> list[str]:
    """The terms that a buyer is shown first.

    `methods` is empty if there is nothing to pay now, in which case no card can be saved.
    """
    assert product.interval
    shop, now, is_yearly = catalogue.current(), clock.now(), product.interval is Interval.YEAR
    if not amount:
        return [
            gettext("It is free, and renews every year until you cancel.")
            if is_yearly
            else gettext("It is free, and renews every month until you cancel.")
        ]
    day = shop.day(period_from(now, product.interval.months, now, shop.timezone).end)
    renewal = {"amount": show(amount, currency), "day": day}
    return [
        gettext("It renews for %(amount)s on %(day)s, and every year after.", **renewal)
        if is_yearly
        else gettext("It renews for %(amount)s on %(day)s, and every month after.", **renewal),
        *_how_it_is_paid(list(card_countries), methods),
        gettext("You can cancel at any time, and keep what you have paid for."),
    ]


def _how_it_is_paid(card_countries: list[str], methods: list[str]) -> list[str]:
    if not (methods and plans.some_card_can_renew(card_countries)):
        never = gettext(
            "Nothing is charged by itself: each time, we email you a link to pay, "
            "%(days)d days ahead.",
            days=LINK_AHEAD.days,
        )
        return [never]
    said = [gettext("We save your card, and charge it each time.")]
    by_link = [method_label(method) for method in methods if method != CARD]
    if not plans.every_card_can_renew(card_countries):
        by_link.append(gettext("a card issued in India"))
    if by_link:
        said.append(
            gettext(
                "If you pay with %(methods)s, we email you a link to pay, %(days)d days ahead.",
                methods=listed(by_link, "or"),
                days=LINK_AHEAD.days,
            )
        )
    return said


def what_is_changing(membership: Membership) -> str:
    """A sentence about its coming change of plan or price. Empty if there is none."""
    shop, start = catalogue.current(), membership.renews_at
    if (plan := membership.chosen_plan or membership.announced_plan) is None:
        if (begins := membership.plan_starts_at) is None or begins <= clock.now():
            return ""
        return gettext(
            "This plan starts on %(day)s. Until then you have the one before.", day=shop.day(begins)
        )
    while not membership.chosen_plan and membership.unchanged_plan_from(start) != plan:
        months = terms_of(membership.plan)["months"]
        start = period_from(start, months, membership.billing_anchor, shop.timezone).end
    change = {"name": name_of(plan), "price": price_of(plan), "old": price_of(membership.plan)}
    if membership.is_renewing:
        # Translators: each price is such as "£10 a month", or "free".
        said = gettext(
            "From %(day)s, your membership is %(name)s, at %(price)s in place of %(old)s.",
            day=shop.day(start),
            **change,
        )
    else:
        said = gettext(
            "If it goes on, your membership is %(name)s, at %(price)s in place of %(old)s.",
            **change,
        )
    gives = what_it_gives(product_for(plan))
    return " ".join([said, gettext("What it gives: %(gives)s.", gives=gives)]) if gives else said


def what_comes_next(membership: Membership) -> str:
    shop, plan = catalogue.current(), membership.coming_plan
    amount, day = show(plan.amount, plan.currency), shop.day(membership.renews_at)
    match membership.status_at(clock.now()):
        case MembershipState.ENDED:
            day = shop.day(membership.ended_at or membership.paid_until)
            return gettext("Your membership ended on %(day)s.", day=day)
        case MembershipState.ENDING:
            return gettext(
                "Your membership ends on %(when)s, and is not charged again.",
                when=shop.when(membership.paid_until),
            )
        case MembershipState.PAST_DUE if membership.grace_until:
            return gettext(
                "%(amount)s was due on %(day)s. Unless it is paid, "
                "your membership ends on %(when)s.",
                amount=amount,
                day=day,
                when=shop.when(membership.grace_until),
            )
        case MembershipState.PAUSED:
            return _of_a_pause(membership)
    if not plan.amount:
        return gettext("Your membership is free, and renews on %(day)s.", day=day)
    if membership.renews_at <= clock.now():
        return gettext(
            "We have yet to take %(amount)s, for the period from %(day)s. Your membership goes on.",
            amount=amount,
            day=day,
        )
    if membership.card:
        return gettext(
            "Your next payment is %(amount)s on %(day)s, on your %(card)s.",
            amount=amount,
            day=day,
            card=membership.card.in_words,
        )
    return gettext(
        "Your next payment is %(amount)s on %(day)s, and we email you a link to pay, "
        "%(days)d days ahead.",
        amount=amount,
        day=day,
        days=LINK_AHEAD.days,
    )


def _of_a_pause(membership: Membership) -> str:
    shop = catalogue.current()
    day = shop.day(membership.paid_until)
    if not membership.resumes_at:
        return gettext(
            "Your membership is paused from %(day)s. Nothing is charged meanwhile.", day=day
        )
    return gettext(
        "Your membership is paused from %(day)s. It starts again on %(later)s, at %(price)s.",
        day=day,
        later=shop.day(membership.resumes_at),
        price=price_of(membership.coming_plan),
    )
