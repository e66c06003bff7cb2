"""Make every call that the shop relies on, with a test key, and check Stripe's answers.

The same checks run against Stripe and against the sandbox. They leave no order behind.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

from gateways import clock
from rules import checkout_request, member_requests, trial_sessions
from rules.accounts import is_test_key
from rules.checkout_request import LineItem, MemberTerms, Terms
from rules.errors import Invalid, KeyRefused, UpstreamError, UpstreamRefused
from rules.methods import CARD, NO_REFUNDS, method_label
from rules.money import show
from rules.periods import Period
from rules.permissions import refusal_and_remedy
from rules.regions import STANDARD
from rules.stripe_facts import Intent, MembershipCopy
from rules.trial_sessions import TrialSession
from rules.verdict import Reason, objection
from services.catalogue import catalogue
from services.context import (
    absolute_url,
    accounts,
    require_for_selling,
    settings,
    stripe,
    webhook_url,
)
from services.payments import trial_events
from services.upkeep.doctor import Finding

_AMOUNT, _CURRENCY = 1000, "USD"  # which an account in any country can charge
WEBHOOK_PATIENCE_SECONDS = 30.0
LAST_STEP = "Events"


class _Surprise(Exception):
    """Stripe answered, but not as the shop expects."""


def require_test_key() -> None:
    require_for_selling()
    if not is_test_key(accounts().stripe_secret_key or ""):
        raise Invalid(
            "A trial sale makes payments, so it needs a test key. Nothing was sent to Stripe."
        )


def pages_to_try() -> list[TrialSession]:
    """Raises if there can be no trial."""
    require_test_key()
    if not (pages := trial_sessions.one_of_each_kind(catalogue.current())):
        raise Invalid("Nothing with a price is on sale, so there is no sale to try.")
    return pages


def run() -> Iterator[tuple[str, Finding]]:
    """Each finding comes as soon as it is known."""
    pages = pages_to_try()
    trial_events.forget()
    steps: dict[str, Callable[[], Finding]] = {
        **{f"Page ({page.kind})": partial(_open_and_expire, page) for page in pages},
        "US card": _refuse_and_release,
        "Indian card": _capture_and_refund,
        **({"Renewal": _save_and_renew} if any(page.is_membership for page in pages) else {}),
        "Lists": _list_for_the_audit,
        "Books": _list_for_the_books,
        LAST_STEP: _wait_for_events,
    }
    for name, step in steps.items():
        yield name, _outcome_of(step)


def _outcome_of(step: Callable[[], Finding]) -> Finding:
    try:
        return step()
    except KeyRefused as error:
        return Finding("fault", f"{refusal_and_remedy(error.ability)} Stripe said: {error.said}")
    except UpstreamRefused as error:
        return Finding("fault", f"Stripe answered {error.status}: {error.said}")
    except (UpstreamError, _Surprise) as error:
        return Finding("fault", str(error))


def _unique_id() -> str:
    return f"{trial_events.label()}-{secrets.token_hex(8)}"


def _expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise _Surprise(f"{what} was {found}, where the shop expects {expected}.")


def _open_and_expire(trial: TrialSession) -> Finding:
    bucket, number = checkout_request.bucket_of(clock.now()), secrets.randbelow(10**12)
    body = checkout_request.session_body(number, _terms(trial), bucket)
    try:
        page = stripe().create_session(body, checkout_request.idempotency_key(number, bucket, body))
    except UpstreamRefused as error:
        if error.status == 400 and trial.method != CARD:
            return _method_is_off(trial, f"Stripe said: {error.said}")
        raise
    try:
        _expect("A new page", stripe().read_session(page.session_id).status, "open")
        items = stripe().tax_of(page.session_id).by_code
        code = trial.line.get("tax_code", "") if settings().stripe_tax else ""
        _expect("Its lines' tax codes", list(items), [code])
    finally:
        stripe().expire_session(page.session_id)
    _expect("An expired page", stripe().read_session(page.session_id).status, "expired")
    _expect("Its total", page.total, trial.line["amount"])
    _expect("What it offers that has no refunds", [m for m in page.methods if m in NO_REFUNDS], [])
    offered = f"It offered {', '.join(page.methods)}."
    if trial.method != CARD and trial.method not in page.methods:
        return _method_is_off(trial, offered)
    if trial.method == CARD and trial.card_countries:
        _expect("What it offers", ", ".join(page.methods), CARD)
    return Finding("ok", f"Opened for {show(page.total, trial.currency)}, and expired. {offered}")


def _method_is_off(trial: TrialSession, evidence: str) -> Finding:
    return Finding(
        "advice",
        f"Its buyers will be offered the card. Turn {method_label(trial.method)} on in Stripe's "
        f"dashboard, or take it out of the catalogue. {evidence}",
    )


def _terms(trial: TrialSession, customer: str | None = None) -> Terms:
    terms = Terms(
        shop=catalogue.current().shop_id,
        order=trial_events.label(),
        region=trial.region,
        email="trial@example.com",
        currency=trial.currency,
        lines=[trial.line],
        method=trial.method,
        card_countries=list(trial.card_countries),
        has_seats=trial.has_seats,
        stripe_tax=settings().stripe_tax,
        success_url=absolute_url("/account"),
        cancel_url=absolute_url("/account"),
        card_check_url=absolute_url("/checkout/card-check"),
    )
    shop = catalogue.current()
    if locale := checkout_request.locale_for(shop, shop.offered_languages[-1]):
        terms["locale"] = locale
    if trial.is_membership:
        terms["member"] = MemberTerms(customer=customer, period=None, notice="This is a trial.")
    return terms


@contextmanager
def _authorised(card: str, country: str, verdict: Reason | None) -> Iterator[Intent]:
    """Authorise a test card, and judge it as if it paid India's price. A failure releases it."""
    intent_id = stripe().set_up.authorise_test_card(card, _AMOUNT, _CURRENCY, trial_events.label())
    try:
        intent = stripe().read_intent(intent_id)
        _expect("The payment", intent.status, "requires_capture")
        _expect("The card's country", intent.card_country, country)
        found = objection(
            intent, total=_AMOUNT, currency=_CURRENCY, card_countries=["IN"], method=CARD
        )
        _expect("The objection to it", found, verdict)
        yield intent
    except (UpstreamError, _Surprise):
        with suppress(UpstreamError):
            stripe().cancel(intent_id, 0)
        raise


def _refuse_and_release() -> Finding:
    with _authorised("pm_card_us", "US", Reason.CARD_COUNTRY) as intent:
        _expect("A released payment", stripe().cancel(intent.id, 0).status, "canceled")
    return Finding("ok", "Authorised, read as from US, refused for India's price, and released.")


def _capture_and_refund() -> Finding:
    with _authorised("pm_card_in", "IN", None) as intent:
        captured = stripe().capture(intent.id, 0)
    _expect("A captured payment", (captured.status, captured.amount), ("succeeded", _AMOUNT))
    our_id = _unique_id()
    if (made := stripe().refund(intent.id, _AMOUNT, our_id, 0)).outcome == "failed":
        raise _Surprise(f"The refund failed ({made.failure}).")
    listed = [(refund.our_id, refund.amount) for refund in stripe().refunds(intent.id)]
    _expect("Its list of refunds", listed, [(our_id, _AMOUNT)])
    _expect("The amount refunded", stripe().read_intent(intent.id).refunded, _AMOUNT)
    _expect("Its list of disputes", stripe().disputes(intent.id), [])
    return Finding("ok", "Authorised, read as from IN, captured, and refunded.")


def _save_and_renew() -> Finding:
    line = LineItem(name="Trial", amount=_AMOUNT, quantity=1)
    trial = TrialSession(STANDARD, _CURRENCY, line, CARD, (), has_seats=False, is_membership=True)
    label = trial_events.label()
    with stripe().set_up.test_customer() as customer:
        first = stripe().set_up.authorise_test_card(
            "pm_card_gb", _AMOUNT, _CURRENCY, label, customer
        )
        card = stripe().capture(first, 0).saved_card
        stripe().refund(first, _AMOUNT, _unique_id(), 0)
        if card is None:
            raise _Surprise("The first payment saved no card.")
        terms = _terms(trial, customer)
        tax = (
            stripe().calculate_tax(member_requests.tax_body(terms)) if terms["stripe_tax"] else None
        )
        body = member_requests.charge_body(0, terms, card.id, tax)
        renewal = stripe().authorise_saved_card(body, _unique_id())
        stripe().cancel(renewal.id, 0)
        _expect("A renewal", (renewal.status, renewal.card_country), ("requires_capture", "GB"))
        listed = [each.id for each in stripe().latest_intents_of(customer)]
        _expect("The customer's list of payments", listed, [renewal.id, first])
        stripe().write_copy(customer, copy := MembershipCopy(1, renews=False), "trial@example.com")
        _expect("The note on the customer", stripe().read_copy(customer), copy)
        _open_a_card_page(customer)
        stripe().detach_card(card.id)
    return Finding("ok", "A card was saved, authorised again with nobody there, and removed.")


def _open_a_card_page(customer: str) -> None:
    body = member_requests.card_page_body(
        trial_events.label(),
        customer,
        "",
        "",
        absolute_url("/account"),
        for_tax=settings().stripe_tax,
    )
    page = stripe().create_session(body, _unique_id())
    try:
        _expect("A page for a new card", stripe().read_card_page(page.session_id).open_at, page.url)
    finally:
        stripe().expire_session(page.session_id)


def _list_for_the_audit() -> Finding:
    stripe().intents_of(catalogue.current().shop_id)
    stripe().disputes(None)
    return Finding("ok", "The account's payments and disputes can be listed, as the audit does.")


def _list_for_the_books() -> Finding:
    shop_id, now = catalogue.current().shop_id, clock.now()
    lately = Period(now - timedelta(days=30), now + timedelta(hours=1))
    stripe().page_of_disputes(lately, None)
    refunds = stripe().page_of_refunds(lately, None).facts
    payouts = stripe().page_of_payouts(lately, None).facts
    found = stripe().page_of_transactions(shop_id, lately, None).facts
    if payout := next((each for each in payouts if each.can_be_opened), None):
        stripe().page_of_transactions(shop_id, payout.stripe_id, None)
    by_source = {each.source_id: each for each in reversed(found)}
    sent = (each for each in refunds if each.id in by_source and each.outcome != "failed")
    if refund := next(sent, None):
        entered = by_source[refund.id]
        read_as = entered.intent_id, entered.original_amount
        _expect("A refund's balance transaction", read_as, (refund.intent_id, -refund.amount))
    return Finding("ok", "Refunds, payouts and balance transactions can be listed, for the books.")


def _wait_for_events() -> Finding:
    give_up_at = time.monotonic() + WEBHOOK_PATIENCE_SECONDS
    while (missing := trial_events.missing()) and time.monotonic() < give_up_at:
        time.sleep(0.2)
    if not missing:
        return Finding("ok", f"All {len(trial_events.EXPECTED)} kinds of event reached the shop.")
    waited = f"in {WEBHOOK_PATIENCE_SECONDS:.0f} seconds"
    if len(missing) < len(trial_events.EXPECTED):
        return Finding(
            "fault",
            f"These did not arrive {waited}: {', '.join(missing)}. If every step above went "
            "well, add them to the webhook endpoint.",
        )
    return Finding(
        "fault",
        f"No event arrived {waited}. See that the shop is running on this database, that Stripe "
        f"can reach {webhook_url()}, and that the shop has that "
        "endpoint's signing secret.",
    )
