"""Create and expire Stripe Checkout Sessions, which buyers know as the payment page."""

from contextlib import suppress
from datetime import timedelta

from gateways import clock
from models import Attempt, Order
from models.states import UNPAID, AttemptState, OrderState, advance
from models.timeline import TimelineKind
from rules import checkout_request
from rules.actors import Actor
from rules.errors import Invalid, MethodUnavailable, OrderClosed, UpstreamError, UpstreamRefused
from rules.language import ENGLISH, gettext, speaking
from rules.methods import CARD, method_label
from rules.money import show
from rules.stripe_facts import NewSession
from rules.verdict import Reason
from rules.wording import listed
from services import timeline
from services.context import accounts, stripe
from services.locks import LockedOrder, lock
from services.orders import attempts, orders
from services.payments import new_attempts
from services.payments.settle import settle

# Stripe refuses a session that would expire within half an hour.
_SHORTEST_PAGE = timedelta(minutes=35)


def open_url(order: Order, method: str, actor: Actor) -> str:
    """The URL of the order's payment page, which is created unless an open one can be reused.

    An order never has two that can be paid. Raises OrderClosed if it can have none.
    """
    require_method(method, order.methods)
    if accounts().live and not order.live:  # it was placed just as the shop went live
        raise _no_longer_payable()
    try:
        return _open_url(order, method, actor)
    except UpstreamError as error:
        error.order_id = order.public_id
        raise


def require_method(method: str, offered: list[str]) -> None:
    if method not in offered:
        ways = listed(map(method_label, offered), "or")
        raise Invalid(gettext("This order can be paid by %(ways)s.", ways=ways))


def close_page(order: Order, actor: Actor) -> None:
    """Make sure that the order's page takes no more money. If it has been paid, settle it."""
    with lock(order) as locked:
        attempt = order.active_attempt
        attempts.withdraw_active(locked, actor)
    if attempt and attempt.state is AttemptState.CLOSING:
        _expire(attempt, actor)


def settle_and_fulfil(attempt: Attempt, actor: Actor) -> None:
    """Do all that the attempt's state at Stripe calls for. The webhook and the sweep call this."""
    reading = settle(attempt, actor, may_fulfil=True)
    if reading.status == "open" and attempt.state in (AttemptState.CLOSING, AttemptState.CLOSED):
        _expire(attempt, actor, may_fulfil=True)


def _expire(attempt: Attempt, actor: Actor, *, may_fulfil: bool = False) -> None:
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
    earlier = order.active_attempt
    if earlier and not _can_reuse(earlier, method):
        close_page(order, actor)
    elif earlier and earlier.state is AttemptState.OPEN:
        settle(earlier, actor)  # it may have been paid, or have expired, since we last heard

    attempt = order.active_attempt
    if not (attempt and attempt.awaits_page):
        with lock(order) as locked:
            attempt = _find_or_add_attempt(locked, method)
    if attempt.awaits_page:
        _create_session(attempt, actor)
    if attempt.state is not AttemptState.OPEN or not attempt.url:
        raise _no_longer_payable()
    return attempt.url


def _can_reuse(attempt: Attempt, method: str) -> bool:
    """Whether its page is still usable, and has the right method, email address and language."""
    if attempt.awaits_page:
        is_usable = checkout_request.session_expiry(attempt.bucket) > clock.now() + _SHORTEST_PAGE
    else:
        is_usable = attempt.state is AttemptState.OPEN
    return (
        is_usable
        and attempt.method == method
        and attempt.terms["email"] == attempt.order.email
        and attempt.terms.get("language", ENGLISH) == new_attempts.language_of(attempt.order)
    )


def _find_or_add_attempt(order: LockedOrder, method: str) -> Attempt:
    if order.state in UNPAID and (active := order.active_attempt):
        if active.charged_card:
            raise OrderClosed(gettext("Your saved card is being charged for this order."))
        return active
    if order.state is not OrderState.PENDING or order.deadline <= clock.now() or not order.due:
        raise _no_longer_payable()
    return new_attempts.add(order, method)


def _create_session(attempt: Attempt, actor: Actor) -> None:
    """The attempt is committed already, so a repeat of this call has the same idempotency key."""
    body = checkout_request.session_body(attempt.id, attempt.terms, attempt.bucket)
    key = checkout_request.idempotency_key(attempt.id, attempt.bucket, body)
    try:
        session = stripe().create_session(body, key)
    except UpstreamRefused as error:
        # After a 409 or 429 the same attempt can be sent again. Stripe would replay any other
        # error, so the attempt is closed.
        if not error.busy:
            _record_refusal(attempt, error, actor)
        raise
    with lock(attempt.order) as order:
        _store_session(order, attempt, session, actor)
    if attempt.method != CARD and attempt.method not in session.methods:
        with suppress(UpstreamError):  # the sweep expires it later
            close_page(attempt.order, actor)
        raise _unavailable(attempt)


def _store_session(order: LockedOrder, attempt: Attempt, session: NewSession, actor: Actor) -> None:
    found = {"session_id": session.session_id, "url": session.url}
    if advance(attempt, AttemptState.OPEN, **found, **attempts.first_watch()):
        with speaking(None):
            timeline.record(order, TimelineKind.PAGE_OPENED, actor, method_label(attempt.method))
        return
    attempt.session_id = session.session_id
    if attempt.state is AttemptState.CLOSED:
        # The attempt was closed while Stripe made the session. Nobody has its URL, and the sweep
        # expires it.
        attempt.may_be_paid = True
        attempts.look_within(order, attempt, timedelta())


def _record_refusal(attempt: Attempt, error: UpstreamRefused, actor: Actor) -> None:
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


def _no_longer_payable() -> OrderClosed:
    return OrderClosed(gettext("This order can no longer be paid."))


def _unavailable(attempt: Attempt) -> MethodUnavailable:
    return MethodUnavailable(
        gettext(
            "%(method)s is not available just now. You can still pay by card.",
            method=method_label(attempt.method),
        )
    )
