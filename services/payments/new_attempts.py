"""Write a new attempt. Its terms freeze all that Stripe will be told about the order."""

from collections import defaultdict

from gateways import clock
from models import Attempt, Line, Order
from models.inserts import insert
from models.orders import Channel
from models.states import AttemptState
from rules import checkout_request
from rules.catalogue import Catalogue
from rules.checkout_request import LineItem, MemberTerms, Terms
from rules.language import ENGLISH, gettext, language, speaking
from rules.money import show
from rules.plans import some_card_can_renew
from rules.products import Interval
from rules.return_urls import safe_return_url
from services.catalogue import catalogue
from services.context import absolute_url, settings
from services.locks import LockedOrder
from services.orders import orders
from services.payments import line_accounts


def add(order: LockedOrder, method: str, **columns: object) -> Attempt:
    """`columns` are any further columns of the attempt."""
    now = clock.now()
    with speaking(language_of(order)):
        terms = _terms(order, method, catalogue.current())
    return insert(
        Attempt,
        order=order,
        terms=terms,
        bucket=checkout_request.bucket_of(now),
        created_at=now,
        **{"state": AttemptState.CREATING} | columns,
    )


def add_first(order: LockedOrder, method: str) -> None:
    """For an order that is being placed, if its buyer is about to be sent to Stripe."""
    if order.due and order.channel in (Channel.SHOP, Channel.API):
        add(order, method)


def language_of(order: Order) -> str:
    return catalogue.current().offered(order.language)


def _terms(order: Order, method: str, shop: Catalogue) -> Terms:
    def checked(url: str) -> str:
        return safe_return_url(url, absolute_url(""), settings().return_origins)

    terms = Terms(
        shop=shop.shop_id,
        order=order.public_id,
        region=order.region,
        email=order.email,
        currency=order.currency,
        lines=_line_items(order, shop),
        method=method,
        card_countries=order.required_countries,
        has_seats=order.has_seats,
        stripe_tax=settings().stripe_tax,
        success_url=checked(order.success_url or f"/orders/{order.token}?returned=1"),
        cancel_url=checked(order.cancel_url or orders.link_of(order)),
        card_check_url=absolute_url("/checkout/card-check"),
    )
    if line := order.period_line:
        terms["member"] = _member_terms(order, line)
    if language() != ENGLISH:
        terms["language"] = language()
    if locale := checkout_request.locale_for(shop, order.language):
        terms["locale"] = locale
    return terms


def _member_terms(order: Order, line: Line) -> MemberTerms:
    later = show(line.terms["renews_for"], order.currency)
    notice = (
        gettext(
            "This card is saved, and charged %(price)s every year until you cancel.", price=later
        )
        if line.product.interval == Interval.YEAR
        else gettext(
            "This card is saved, and charged %(price)s every month until you cancel.", price=later
        )
    )
    return MemberTerms(
        customer=order.membership.stripe_customer if order.membership else None,
        period="/".join(each.isoformat() for each in order.period) if order.period else None,
        notice=notice if some_card_can_renew(order.required_countries) else "",
    )


def _line_items(order: Order, shop: Catalogue) -> list[LineItem]:
    """The items must add up to what is due. Stripe takes no negative one for a gift card."""
    items = order.items(shop)
    has_mixed_tax = settings().stripe_tax and any(len(item.tax_codes) > 1 for item in items)
    if order.gift_amount or has_mixed_tax or len(items) > checkout_request.MOST_LINE_ITEMS:
        return _summary_items(order, shop, items[0].title)
    return [
        LineItem(name=it.title, amount=it.each, quantity=it.number, tax_code=min(it.tax_codes))
        for it in items
    ]


def _summary_items(order: Order, shop: Catalogue, first_title: str) -> list[LineItem]:
    """The whole order as one item or, for Stripe Tax, as one item for each tax code."""
    by_tax_code = defaultdict(list)
    for line in order.lines_by_family:
        if line.amount:
            by_tax_code[line.tax_code if settings().stripe_tax else ""].append(line)
    to_pay = line_accounts.left_by_gift_card(order)
    items = []
    for code, lines in by_tax_code.items():
        if len(by_tax_code) > 1:
            name, has_more = lines[0].title(shop), len(lines) > 1
        else:
            name, has_more = first_title, len(order.lines) > 1
        if has_more:
            name = gettext("%(name)s, and more", name=name)
        amount = sum(to_pay[line] for line in lines)
        if gift := sum(line.amount for line in lines) - amount:
            less = show(gift, order.currency)
            name = gettext("%(name)s, less %(amount)s by gift card", name=name, amount=less)
        items.append(LineItem(name=name, amount=amount, quantity=1, tax_code=code))
    return items
