"""The one place where a sale is made, and its grants are given."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from gateways import clock
from models import Order, Payment, TimelineEntry
from models.database import db
from models.inserts import insert
from models.jobs import JobKind
from models.payments import PaymentKind
from models.states import OrderState, PaymentState, advance, advance_where
from models.timeline import TimelineKind
from rules import tax
from rules.actors import Actor
from rules.language import speaking
from rules.methods import LOCAL_METHODS
from rules.verdict import Reason
from services import jobs, timeline
from services.customers import customers
from services.grants import codes, kinds
from services.grants.imported import Given, grant_all
from services.locks import LockedOrder
from services.orders import app_events, orders
from services.payments import ledger, receipts, refusals
from services.staff import mail_choices


@speaking(None)  # the timeline is in English, and a receipt chooses its order's language
def fulfil(order: LockedOrder, actor: Actor) -> None:
    """Make the sale, or return the money if the sale can no longer stand.

    It does nothing unless the order is settling and its money has been captured.
    """
    tenders = order.tenders
    if order.state is not OrderState.SETTLING:
        return
    if any(tender.state is not PaymentState.CAPTURED for tender in tenders):
        return
    if sum(tender.amount for tender in tenders) != order.due:
        # Part of it was captured in Stripe's dashboard.
        refusals.undo_sale(order, Reason.AMOUNT_MISMATCH, actor)
    elif any(tender.promised or tender.is_in_dispute for tender in tenders):
        refusals.undo_sale(order, Reason.PAYMENT_FAILED, actor)
    elif reason := kinds.secure(order):
        refusals.undo_sale(order, reason, actor)
    else:
        _sell(order, actor)


def pay_without_stripe(
    order: LockedOrder, actor: Actor, way: PaymentKind = PaymentKind.CASH
) -> None:
    """Make the sale of an order whose seats are held, and for which Stripe takes nothing.

    It is free, a gift card pays for it all, or staff have taken what is due by `way`.
    """
    due = order.due
    if due:
        order.cancel_hours = None  # buyers cannot cancel online, since the refund is by hand
    if due and order.card_countries:
        order.check_waived_by = actor.name
    if due or not order.gift_amount:
        _add_tender(order, way if due else PaymentKind.FREE, due)
    orders.start_settling(order, actor)
    fulfil(order, actor)


def fulfil_imported(order_ids: Sequence[int], given: Mapping[int, Given], actor: Actor) -> None:
    """Fulfil many imported orders in a few statements, so that the shop is not locked for long.

    Needs the transaction that wrote them. `given` has an entry for each of their lines, by id.
    They were paid for and confirmed elsewhere, so no mail goes out.
    """
    now = clock.now()
    advance_where(
        Order,
        OrderState.PAID,
        Order.id.in_(order_ids),
        paid_at=now,
        customer_id=customers.id_for(Order.email),
        confirmation_done=True,
    )
    grant_all(given)
    entry = {"at": now, "what": TimelineKind.PAID, "who": actor.name, "detail": "imported"}
    db.session.execute(
        sa.insert(TimelineEntry), [entry | {"order_id": order} for order in order_ids]
    )


def _add_tender(order: LockedOrder, kind: PaymentKind, amount: int) -> None:
    taken = {"state": PaymentState.CAPTURED, "currency": order.currency, "created_at": clock.now()}
    insert(Payment, order=order, kind=kind, amount=amount, **taken)


def _sell(order: LockedOrder, actor: Actor) -> None:
    if order.gift_amount:
        _add_tender(order, PaymentKind.GIFT_CARD, order.gift_amount)
    codes.redeem(order)
    customer_id = customers.find_or_create(order.email, order.name)
    sold = {"paid_at": clock.now(), "customer_id": customer_id, "tax_country": _country(order)}
    if advance(order, OrderState.PAID, **sold):
        _take_on_stripes_tax(order)
        kinds.grant(order)
        timeline.record(order, TimelineKind.PAID, actor)
        ledger.record_sale(order)
        jobs.enqueue(JobKind.MAIL_CONFIRMATION, order.id, order)
        mail_choices.queue_sale_mail(order)
        app_events.announce("order.paid", order)
        receipts.issue(order)  # last, because it locks the series that every sale needs


def _country(order: Order) -> str | None:
    """The sale's country for tax: Stripe Tax's, or else the payment's, or else the visitor's."""
    if (tender := order.stripe_tender) is None:
        return order.country
    local = LOCAL_METHODS.get(tender.method or "")
    taxed_in = tender.stripe_tax.country if tender.stripe_tax else None
    return taxed_in or (local.country if local else tender.card_country) or order.country


def _take_on_stripes_tax(order: LockedOrder) -> None:
    """Replace the lines' tax by Stripe Tax's figures, if the payment has any."""
    if not (order.stripe_tender and (found := order.stripe_tender.stripe_tax)):
        return
    for code, charged in found.by_code.items():
        lines = [it for it in order.lines if it.tax_code == code and not it.product.kind.is_money]
        amounts = [line.amount for line in lines]
        taxes = tax.as_stripe_found(amounts, charged, order.currency)
        for line, included in zip(lines, taxes, strict=True):
            line.tax, line.tax_rate = included, charged.rate
