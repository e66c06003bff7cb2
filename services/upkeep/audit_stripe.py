"""Check the shop's payments against Stripe's own books."""

from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import joinedload, selectinload

from models import Order, Payment
from models.database import db
from models.states import PaymentState
from rules.money import show
from rules.stripe_facts import DisputeFact, Intent
from rules.verdict import proves_country
from services.catalogue import catalogue
from services.context import accounts, stripe
from services.upkeep.audit import Breach


def breaches() -> list[Breach]:
    theirs = {intent.id: intent for intent in stripe().intents_of(catalogue.shop_id() or "")}
    recorded = (
        sa.select(Payment)
        .where(Payment.intent_id.is_not(None), Payment.order.has(Order.live == accounts().live))
        .options(
            joinedload(Payment.order),
            joinedload(Payment.attempt),
            selectinload(Payment.refunds),
            selectinload(Payment.disputes),
        )
        .execution_options(populate_existing=True)
    )
    disputes = defaultdict(list)
    for dispute in stripe().disputes(None):
        disputes[dispute.intent_id].append(dispute)
    found = []
    for payment in db.session.scalars(recorded):
        if accounts().live and payment.attempt and payment.attempt.is_a_test:
            continue
        for promise, detail in (
            *_differences(payment, theirs.pop(payment.intent_id or "", None)),
            *_dispute_differences(payment, disputes[payment.intent_id]),
        ):
            found.append(Breach(promise, f"order {payment.order.public_id}", detail))
    for intent in theirs.values():
        if intent.succeeded and intent.refunded < intent.amount:
            detail = f"took {show(intent.amount, intent.currency)} at Stripe, and no order has it"
            found.append(Breach("money", f"payment {intent.id}", detail))
        elif intent.authorised:
            found.append(
                Breach(
                    "money", f"payment {intent.id}", "is authorised at Stripe, and has no verdict"
                )
            )
    return found


def _differences(payment: Payment, intent: Intent | None) -> Iterator[tuple[str, str]]:
    if intent is None:
        yield "money", f"has a payment that Stripe does not know, {payment.intent_id}"
        return
    expected = {PaymentState.CAPTURED: intent.succeeded, PaymentState.AUTHORISED: intent.authorised}
    if not expected.get(payment.state, not intent.succeeded and not intent.authorised):
        yield "money", f"has a payment that is {payment.state} here, but {intent.status} at Stripe"
    if not intent.succeeded:
        return
    refunded = sum(
        refund.amount for refund in payment.refunds if refund.is_sent and not refund.by_hand
    )
    if refunded != intent.refunded:
        ours, stripes = show(refunded, payment.currency), show(intent.refunded, intent.currency)
        yield "money", f"has {ours} refunded here, but {stripes} at Stripe"
    order = payment.order
    if (
        payment.kept
        and order.paid_at
        and (intent.amount, intent.currency) != (order.due, order.currency)
    ):
        yield "amount", f"was charged {show(intent.amount, intent.currency)} at Stripe"
    checked = payment.kept and order.required_countries
    if checked and not proves_country(intent.method, intent.card_country, order.card_countries):
        yield (
            "region",
            f"has a regional price paid from {intent.card_country or 'nowhere known'} at Stripe",
        )


def _dispute_differences(payment: Payment, theirs: list[DisputeFact]) -> Iterator[tuple[str, str]]:
    ours = {dispute.stripe_id: dispute for dispute in payment.disputes}
    for fact in theirs:
        row = ours.get(fact.id)
        if not (row and row.amount == fact.amount and row.agrees_with(fact.status)):
            here = f"{show(row.amount, payment.currency)} {row.status}" if row else "unknown"
            dispute = f"a dispute {fact.id} of {show(fact.amount, payment.currency)}"
            yield "money", f"has {dispute} that is {fact.status} at Stripe, but {here} here"
