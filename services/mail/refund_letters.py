"""Emails about money that goes back, what ends with it, and corrected documents."""

from collections.abc import Callable

from models import Job, Line, Order, Receipt, Refund
from models.database import db
from models.jobs import JobKind
from models.payments import PaymentKind
from models.receipts import ReceiptKind
from models.states import OrderState, RefundState
from rules.language import gettext
from rules.money import show
from services.customers import purchases
from services.mail import calendars
from services.mail.order_words import about_order, no_longer_valid
from services.mail.post import Letter
from services.payments import explanations


def _refund(job: Job) -> Letter | None:
    refund = db.session.get_one(Refund, job.subject_id)
    order = refund.payment.order
    is_decided = refund.is_sent or refund.by_hand or refund.is_to_gift_card
    if not is_decided or refund.quiet or not refund.payment.kept:
        return None
    amount, ended = show(refund.amount, order.currency), _ended_lines(order)
    paragraphs = [*_how_it_goes_back(refund, amount), *no_longer_valid(ended)]
    if order.state is OrderState.PAID:
        paragraphs.append(
            gettext("The rest of your order stands.") if ended else gettext("Your order stands.")
        )
    return about_order(
        order,
        gettext("A refund of %(amount)s", amount=amount),
        paragraphs,
        naming=ended,
        documents=[each for each in order.receipts if each.refund is refund and each.stands],
        calendars=calendars.cancellations(order, ended),
    )


def _how_it_goes_back(refund: Refund, amount: str) -> list[str]:
    if refund.is_to_gift_card and not refund.is_sent:
        return explanations.stuck_with_a_gift_card(refund.payment.order)
    if refund.is_to_gift_card:
        said = gettext("%(amount)s has gone back to your gift card.", amount=amount)
    elif refund.payment.intent_id:
        said = gettext(
            "We have refunded %(amount)s to the way you paid. It can take up to ten days to show.",
            amount=amount,
        )
    elif refund.payment.kind is PaymentKind.CASH:
        said = gettext(
            "You paid in cash, so we will give the %(amount)s back to you ourselves.", amount=amount
        )
    elif refund.payment.kind is PaymentKind.TRANSFER:
        said = gettext(
            "You paid by bank transfer, so we will give the %(amount)s back to you ourselves.",
            amount=amount,
        )
    elif refund.payment.kind is PaymentKind.CARD_READER:
        said = gettext(
            "You paid by card reader, so we will give the %(amount)s back to you ourselves.",
            amount=amount,
        )
    else:
        said = gettext("We will give the %(amount)s back to you ourselves.", amount=amount)
    return [said]


def _refund_failed(job: Job) -> Letter | None:
    refund = db.session.get_one(Refund, job.subject_id)
    order = refund.payment.order
    if refund.state is not RefundState.FAILED or refund.payment.frozen_by_dispute:
        return None
    text = gettext(
        "Our refund of %(amount)s did not go through. "
        "We still owe it to you, and will send it again or be in touch.",
        amount=show(refund.amount, refund.payment.currency),
    )
    cancellations = (it for it in order.receipts if it.kind is ReceiptKind.CANCELLATION)
    return about_order(
        order,
        gettext("A refund to you failed"),
        [text],
        naming=_ended_lines(order),
        documents=[each for each in cancellations if each.refund is refund],
    )


def _refund_withheld(job: Job) -> Letter | None:
    refund = db.session.get_one(Refund, job.subject_id)
    if refund.state is not RefundState.WITHHELD:
        return None
    order, text = refund.payment.order, explanations.money_withheld(refund.payment)
    ended = _ended_lines(order)
    return about_order(
        order,
        gettext("A refund to you is held up"),
        [text, *no_longer_valid(ended)],
        naming=ended,
        calendars=calendars.cancellations(order, ended),
    )


def _ended(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.subject_id)
    ended = [line for line in _ended_lines(order) if line.id in job.details["lines"]]
    text = gettext(
        "Its price has gone back to you already, or is owed to you, so nothing more is refunded."
    )
    if not any(line.refunded or line.goodwill for line in ended):
        text = gettext("There is nothing for us to refund.")
    had_credit = any(line.balance and not line.balance.currency for line in ended)
    credit = [gettext("Any credit that was given for it has ended too.")] if had_credit else []
    return about_order(
        order,
        gettext("No longer valid"),
        [*no_longer_valid(ended), *credit, text],
        naming=ended,
        calendars=calendars.cancellations(order, ended),
    )


def _documents(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.order_id)
    found = [it for it in order.receipts if it.number in job.details["numbers"] and it.stands]
    if not found:
        return None
    return about_order(order, found[0].title, list(map(_is_attached, found)), documents=found)


def _is_attached(document: Receipt) -> str:
    if document.replaces:
        return gettext(
            "%(document)s is attached. It replaces %(number)s.",
            document=document.title,
            number=document.replaces,
        )
    return gettext("%(document)s is attached.", document=document.title)


def _ended_lines(order: Order) -> list[Line]:
    return [line for line in order.lines if purchases.has_ended(line)]


WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_REFUND: _refund,
    JobKind.MAIL_REFUND_FAILED: _refund_failed,
    JobKind.MAIL_REFUND_WITHHELD: _refund_withheld,
    JobKind.MAIL_ENDED: _ended,
    JobKind.MAIL_DOCUMENTS: _documents,
}
