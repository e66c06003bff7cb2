"""Create and expire Stripe Checkout Sessions, which buyers know as the payment page."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from gateways import clock
from models import Attempt, Line, Order
from models.inserts import insert
from models.orders import Channel
from models.states import UNPAID, AttemptState, OrderState, advance
from models.timeline import TimelineKind
from rules import checkout_request
from rules.actors import Actor
from rules.catalogue import Catalogue
from rules.checkout_request import LineItem, MemberTerms, Terms
from rules.errors import Invalid, MethodUnavailable, OrderClosed, UpstreamError, UpstreamRefused
from rules.language import ENGLISH, gettext, language, speaking
from rules.methods import CARD, method_label
from rules.money import show
from rules.plans import some_card_can_renew
from rules.products import Interval
from rules.return_urls import safe_return_url
from rules.stripe_facts import NewSession
from rules.verdict import Reason
from rules.wording import listed
from services import timeline
from services.catalogue import catalogue
from services.context import absolute_url, accounts, settings, stripe
from services.locks import LockedOrder, lock
from services.orders import attempts, orders
from services.payments import line_accounts
from services.payments.settle import settle

# Stripe refuses a session that would expire within half an hour.
_SHORTEST_PAGE = timedelta(minutes=35)


def open_url(order: Order, method: str, actor: Actor) -> str:
    """The URL of the order's one payable session. Raises OrderClosed if it can have none."""
    require_method(method, order.methods)
    if accounts().live and not order.live:  # it was placed just as the shop went live
        raise OrderClosed(gettext("This order can no longer be paid."))
    try:
        return _open_url(order, method, actor)
    except UpstreamError as error:
        error.order_id = order.public_id
        raise


def require_method(method: str, offered: list[str]) -> None:
    if method not in offered:
        ways = listed(map(method_label, offered), "or")
        raise Invalid(gettext("This order can be paid by %(ways)s.", ways=ways))


def close_page(order: Order, actor: Actor) -> Attempt | None:
    """Make sure that the order's session takes no more money. If it has been paid, settle it."""
    with lock(order) as locked:
        attempt = order.active_attempt
        attempts.withdraw_active(locked, actor)
    if attempt and attempt.state is AttemptState.CLOSING:
        expire(attempt, actor)
    return attempt


def expire(attempt: Attempt, actor: Actor, *, may_fulfil: bool = False) -> None:
    assert attempt.session_id
    try:
        stripe().expire_session(attempt.session_id)
    except UpstreamError:
        # A session that is not open gives a bare 400, so only a read tells what happened.
        if settle(attempt, actor, may_fulfil=may_fulfil).status == "open":
            raise
    else:
        settle(attempt, actor, may_fulfil=may_fulfil)


def _open_url(order: Order, method: str, actor: Actor) -> str:
    live = order.active_attempt
    if live and not _suits(live, method):
        close_page(order, actor)
    elif live and live.state is AttemptState.OPEN:
        settle(live, actor)  # it may have been paid, or have expired, since we last heard
    attempt = order.active_attempt
    if attempt is None or attempt.state is not AttemptState.CREATING or attempt.charged_card:
        with lock(order) as locked:
            attempt = _attempt_for(locked, method)
    if attempt.state is AttemptState.CREATING:
        _create(attempt, actor)
    if attempt.state is not AttemptState.OPEN or not attempt.url:
        raise OrderClosed(gettext("This order can no longer be paid."))
    return attempt.url


def _suits(attempt: Attempt, method: str) -> bool:
    if attempt.charged_card:
        usable = False
    elif attempt.state is AttemptState.CREATING:
        usable = checkout_request.session_expiry(attempt.bucket) > clock.now() + _SHORTEST_PAGE
    else:
        usable = attempt.state is AttemptState.OPEN
    terms, order = attempt.terms, attempt.order
    is_in_its_language = terms.get("language", ENGLISH) == _language_of(order)
    return (
        usable and attempt.method == method and terms["email"] == order.email and is_in_its_language
    )


def _language_of(order: Order) -> str:
    return catalogue.current().offered(order.language)


def _attempt_for(order: LockedOrder, method: str) -> Attempt:
    now = clock.now()
    if order.state in UNPAID and (live := order.active_attempt):
        if live.charged_card:
            raise OrderClosed(gettext("Your saved card is being charged for this order."))
        return live
    if order.state is not OrderState.PENDING or order.deadline <= now or not order.due:
        raise OrderClosed(gettext("This order can no longer be paid."))
    return new_attempt(order, method)


def first_attempt(method: str) -> Callable[[LockedOrder], None]:
    """For `placing.place`, to write it in the order's own transaction."""

    def add(order: LockedOrder) -> None:
        if order.due and order.channel in (Channel.SHOP, Channel.API):
            new_attempt(order, method)

    return add


def new_attempt(order: LockedOrder, method: str, **more: object) -> Attempt:
    now = clock.now()
    with speaking(_language_of(order)):
        terms = _terms(order, method, catalogue.current())
    return insert(
        Attempt,
        order=order,
        terms=terms,
        bucket=checkout_request.bucket_of(now),
        created_at=now,
        **{"state": AttemptState.CREATING} | more,
    )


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
    """They must add up to what is due, and Stripe takes none that is negative."""
    items = order.items(shop)
    has_mixed_tax = settings().stripe_tax and any(len(item.tax_codes) > 1 for item in items)
    if order.gift_amount or has_mixed_tax or len(items) > checkout_request.MOST_LINE_ITEMS:
        return _summed_up(order, shop, items[0].title)
    return [
        LineItem(name=it.title, amount=it.each, quantity=it.number, tax_code=min(it.tax_codes))
        for it in items
    ]


def _summed_up(order: Order, shop: Catalogue, first: str) -> list[LineItem]:
    """As one line or, for Stripe Tax, as one for each tax code."""
    groups = defaultdict(list)
    for line in (line for line in order.lines_by_family if line.amount):
        groups[line.tax_code if settings().stripe_tax else ""].append(line)
    to_pay = line_accounts.left_by_gift_card(order)
    items = []
    for code, lines in groups.items():
        amount = sum(to_pay[line] for line in lines)
        name = lines[0].title(shop) if len(groups) > 1 else first
        if len(lines if len(groups) > 1 else order.lines) > 1:
            name = gettext("%(name)s, and more", name=name)
        if gift := sum(line.amount for line in lines) - amount:
            less = show(gift, order.currency)
            name = gettext("%(name)s, less %(amount)s by gift card", name=name, amount=less)
        items.append(LineItem(name=name, amount=amount, quantity=1, tax_code=code))
    return items


def _create(attempt: Attempt, actor: Actor) -> None:
    body = checkout_request.session_body(attempt.id, attempt.terms, attempt.bucket)
    key = checkout_request.idempotency_key(attempt.id, attempt.bucket, body)
    try:
        session = stripe().create_session(body, key)
    except UpstreamRefused as error:
        # After a timeout, 409 or 429 the same attempt is resent. Stripe replays any other error.
        if not error.busy:
            _give_up(attempt, error, actor)
        raise
    with lock(attempt.order) as order:
        _store(order, attempt, session, actor)
    if attempt.method != CARD and attempt.method not in session.methods:
        with suppress(UpstreamError):  # the sweep will see to it
            close_page(attempt.order, actor)
        raise _unavailable(attempt)


def _store(order: LockedOrder, attempt: Attempt, session: NewSession, actor: Actor) -> None:
    found = {"session_id": session.session_id, "url": session.url}
    if advance(attempt, AttemptState.OPEN, **found, **attempts.first_watch()):
        with speaking(None):
            timeline.record(order, TimelineKind.PAGE_OPENED, actor, method_label(attempt.method))
        return
    attempt.session_id = session.session_id
    if attempt.state is AttemptState.CLOSED:
        # It was closed while Stripe was making the session, so the sweep expires that unseen.
        attempt.may_be_paid = True
        attempts.look_within(order, attempt, timedelta())


def _give_up(attempt: Attempt, error: UpstreamRefused, actor: Actor) -> None:
    with lock(attempt.order) as order:
        if attempt.state is not AttemptState.CREATING:
            return
        advance(attempt, AttemptState.CLOSED)
        timeline.record(
            order, TimelineKind.PAGE_FAILED, actor, f"{error.status} {error.code or ''}".strip()
        )
        if error.code == "amount_too_small":
            orders.cancel(order, Reason.TOTAL_TOO_SMALL, actor)
    if error.code == "amount_too_small":
        total = show(order.due, order.currency)
        raise Invalid(
            gettext(
                "%(amount)s is less than the smallest payment Stripe takes. Nothing is held or "
                "charged.",
                amount=total,
            )
        )
    if error.status == 400 and attempt.method != CARD:
        raise _unavailable(attempt)


def _unavailable(attempt: Attempt) -> MethodUnavailable:
    return MethodUnavailable(
        gettext(
            "%(method)s is not available just now. You can still pay by card.",
            method=method_label(attempt.method),
        )
    )
