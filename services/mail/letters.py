"""The emails that a buyer gets. Each is written when it is sent, from what is true by then."""

from collections.abc import Callable

from gateways import clock
from models import Attempt, Grant, Job, Line, Order, Payment, Refund
from models.database import db
from models.jobs import JobKind
from models.receipts import ReceiptKind
from models.states import OrderState, RefundState
from rules.card_check import ways_to_pay
from rules.gifts import Gift
from rules.money import show
from rules.verdict import Reason
from rules.wording import count
from services.catalogue import catalogue
from services.checkout import second_tries
from services.grants import balances, gift_cards, kinds, membership_state
from services.mail import calendars, class_letters, member_letters, personal_letters
from services.mail.post import Letter
from services.orders import orders
from services.payments import explanations


def _confirmation(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.subject_id)
    is_a_copy = job.kind is JobKind.MAIL_CONFIRMATION and order.confirmation_done
    if order.state is not OrderState.PAID or is_a_copy:
        return None
    thanks = f"Thank you, {order.name}." if order.name else "Thank you."
    paid = explanations.what_was_paid(order)
    at_the_door = "At the door, show each pass's QR code, or read out the code beside it."
    subject = f"Your order {order.public_id} is confirmed"
    if order.is_renewal:
        subject = f"Your membership is renewed (order {order.public_id})"
    return Letter(
        to=order.email,
        subject=subject,
        paragraphs=[
            f"{thanks} {paid}",
            *([at_the_door] if order.passes else []),
            *kinds.describe(order.lines),
            "Your order page has your receipt, and anything to download or open.",
        ],
        link=("View your order", orders.url_of(order)),
        receipt=order,
        passes=order.passes,
        documents=[each for each in order.receipts if each.stands and each.amount],
        calendars=[calendars.of_bookings(order)] if order.passes else [],
    )


def _sent_again(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.subject_id)
    if order.state is OrderState.PAID:
        return _confirmation(job)
    paragraphs = [
        "Here is the link to your order. Its page says what has become of it, and of any payment.",
        _what_was_ordered(order),
        *kinds.describe(order.lines),
    ]
    link = ("View your order", orders.url_of(order))
    return Letter(order.email, f"Your order {order.public_id}", paragraphs, link)


def _returned(job: Job) -> Letter | None:
    payment = db.session.get_one(Payment, job.subject_id)
    order, reason = payment.order, payment.returned_for
    if reason is None or payment.refusal_shown:
        return None
    if reason is Reason.CARD_COUNTRY and payment.attempt and payment.attempt.charged_card:
        return None  # the email that asks them to pay says so
    paragraphs = [explanations.why(reason, order), explanations.money_returned(payment)]
    link = _way_on(order)
    if order.tenders:
        paragraphs.append("The order is paid for by another payment, and stands.")
    elif reason is Reason.CARD_COUNTRY and order.is_renewal:
        paragraphs.append("Pay with another card, or change to the price for any card.")
    elif reason is Reason.CARD_COUNTRY:
        ways = ways_to_pay(order.region, order.card_countries, order.methods)
        paragraphs.append(
            f"To pay {show(order.total, order.currency)}, order again in the shop with {ways}."
        )
        if offer := second_tries.offer_after_refusal(order, order.country):
            paragraphs[-1] += " Or use the same card at the price below."
            link = explanations.way_on_with_the_card(offer.quote), second_tries.url_of_offer(order)
    paragraphs.append(_what_was_ordered(order))
    gone = "Sorry, a class is cancelled" if order.cancelled_dates else "Sorry, sold out"
    subjects = {Reason.CARD_COUNTRY: "We could not accept your card", Reason.SOLD_OUT: gone}
    subject = subjects.get(reason, "We have not kept a payment")
    return Letter(order.email, f"{subject} (order {order.public_id})", paragraphs, link)


def _failed(job: Job) -> Letter | None:
    order = db.session.get_one(Attempt, job.subject_id).order
    if order.tenders:
        return None
    paragraphs = [
        "Nothing has been bought, and you have not been charged.",
        _what_was_ordered(order),
    ]
    subject = f"Your payment did not go through (order {order.public_id})"
    return Letter(order.email, subject, paragraphs, _way_on(order))


def _refund(job: Job) -> Letter | None:
    refund = db.session.get_one(Refund, job.subject_id)
    order = refund.payment.order
    is_decided = refund.is_sent or refund.by_hand or refund.is_to_gift_card
    if not is_decided or refund.quiet or not refund.payment.kept:
        return None
    amount = show(refund.amount, order.currency)
    through_stripe = (
        f"We have refunded {amount} to the way you paid. It can take up to ten days to show."
    )
    how = refund.payment.kind.how
    by_hand = f"You paid {how}, so we will give the {amount} back to you ourselves."
    paragraphs = [through_stripe if refund.payment.intent_id else by_hand]
    if refund.is_to_gift_card:
        is_back = [f"{amount} has gone back to your gift card."] * refund.is_sent
        paragraphs = is_back or explanations.stuck_with_a_gift_card(order)
    ended = [line for line in order.lines if line.is_void]
    paragraphs += _no_longer_valid(ended)
    if order.state is OrderState.PAID:
        paragraphs.append("The rest of your order stands." if ended else "Your order stands.")
    link = ("View your order", orders.url_of(order))
    return Letter(
        order.email,
        f"A refund of {amount} (order {order.public_id})",
        paragraphs,
        link,
        documents=[each for each in order.receipts if each.refund is refund and each.stands],
        calendars=calendars.cancellations(order, ended),
    )


def _refund_failed(job: Job) -> Letter | None:
    refund = db.session.get_one(Refund, job.subject_id)
    order = refund.payment.order
    if refund.state is not RefundState.FAILED or refund.payment.frozen_by_dispute:
        return None
    text = (
        f"Our refund of {show(refund.amount, refund.payment.currency)} did not go through. "
        "We still owe it to you, and will send it again or be in touch."
    )
    link = ("View your order", orders.url_of(order))
    cancellations = (it for it in order.receipts if it.kind is ReceiptKind.CANCELLATION)
    return Letter(
        order.email,
        f"A refund to you failed (order {order.public_id})",
        [text],
        link,
        documents=[each for each in cancellations if each.refund is refund],
    )


def _documents(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.order_id)
    found = [it for it in order.receipts if it.number in job.details["numbers"] and it.stands]
    if not found:
        return None
    paragraphs = [
        f"{each.title} is attached." + f" It replaces {each.replaces}." * bool(each.replaces)
        for each in found
    ]
    subject = f"{found[0].title} (order {order.public_id})"
    link = ("View your order", orders.url_of(order))
    return Letter(order.email, subject, paragraphs, link, documents=found)


def _refund_withheld(job: Job) -> Letter | None:
    refund = db.session.get_one(Refund, job.subject_id)
    if refund.state is not RefundState.WITHHELD:
        return None
    order, text = refund.payment.order, explanations.money_withheld(refund.payment)
    ended = [line for line in order.lines if line.is_void]
    return Letter(
        order.email,
        f"A refund to you is held up (order {order.public_id})",
        [text, *_no_longer_valid(ended)],
        ("View your order", orders.url_of(order)),
        calendars=calendars.cancellations(order, ended),
    )


def _ended(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.subject_id)
    ended = [line for line in order.lines if line.id in job.details["lines"]]
    text = "Its price has gone back to you already, or is owed to you, so nothing more is refunded."
    if not any(line.refunded or line.goodwill for line in ended):
        text = "There is nothing for us to refund."
    had_credit = any(line.balance and not line.balance.currency for line in ended)
    credit = ["Any credit that was given for it has ended too."] * had_credit
    return Letter(
        order.email,
        f"No longer valid (order {order.public_id})",
        [*_no_longer_valid(ended), *credit, text],
        ("View your order", orders.url_of(order)),
        calendars=calendars.cancellations(order, ended),
    )


def _payment_link(job: Job) -> Letter | None:
    order, shop = db.session.get_one(Order, job.subject_id), catalogue.current()
    if order.state is not OrderState.PENDING:
        return None
    until = "Your seats are held until" if order.has_seats else "You can pay until"
    paragraphs = [f"Here is your link to pay. {until} {shop.when(order.hold_until)}."]
    if order.is_offer:
        seats = count(len(order.main_lines), "seat")
        paragraphs = [
            f"You were on the waitlist, and we are holding {seats} for you until "
            f"{shop.when(order.hold_until)}. If you cannot come, please decline, so that the next "
            "person can."
        ]
        return Letter(
            order.email,
            f"There is room for you: {order.lines[0].title(shop)}",
            paragraphs,
            ("Accept or decline", orders.link_of(order)),
            receipt=order,
        )
    link = (f"Pay {show(order.due, order.currency)}", orders.link_of(order))
    return Letter(
        order.email, f"Your link to pay (order {order.public_id})", paragraphs, link, receipt=order
    )


def _gift(job: Job) -> Letter | None:
    grant = db.session.get_one(Grant, job.subject_id)
    line, card = grant.line, balances.balance_of(grant)
    left = card.usable_at(clock.now())
    if not left or job.details["of"] != gift_cards.version_of(grant):
        return None
    gift, shop, worth = Gift.of(line.answers), catalogue.current(), show(left, line.order.currency)
    sender = f"{line.order.name} has sent you" if line.order.name else "You have been sent"
    paragraphs = [
        line.attendee and f"For {line.attendee}",
        f"{sender} a gift card of {worth} for {shop.name}.",
        gift.message and f"“{gift.message}”",
        f"Enter this code at checkout. What you do not spend stays on the card.\n{grant.code}",
        job.details["has_new_code"]
        and "If we have sent you this card before, its code has changed.",
        gift_cards.why_not(card),
    ]
    link = ("See or print your gift card", gift_cards.url_of(grant))
    return Letter(
        gift.email, f"A gift card of {worth} for you", list(filter(None, paragraphs)), link
    )


def _what_was_ordered(order: Order) -> str:
    items = (f"{item.number} × {item.title}" for item in order.items(catalogue.current()))
    return "\n".join(["The order was for:", *items])


def _no_longer_valid(ended: list[Line]) -> list[str]:
    return ["\n".join(["No longer valid:", *map(_told_apart, ended)])] if ended else []


def _told_apart(line: Line) -> str:
    """A party's seats share a title, and the buyer must know whose pass has ended."""
    whose = ", ".join(filter(None, [line.attendee, line.pass_code and f"pass {line.pass_code}"]))
    title = line.title(catalogue.current())
    return f"{title} ({whose})" if whose else title


def _way_on(order: Order) -> tuple[str, str]:
    if order.membership:
        return "See your membership", membership_state.url_of(order.membership)
    if order.state is not OrderState.CANCELLED:
        return "View your order", orders.url_of(order)
    label = "Buy what is left" if order.reason is Reason.SOLD_OUT else "Try again"
    return label, f"{orders.url_of(order)}/again"


WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_CONFIRMATION: _confirmation,
    JobKind.MAIL_RETURNED: _returned,
    JobKind.MAIL_FAILED: _failed,
    JobKind.MAIL_REFUND: _refund,
    JobKind.MAIL_REFUND_FAILED: _refund_failed,
    JobKind.MAIL_REFUND_WITHHELD: _refund_withheld,
    JobKind.MAIL_DOCUMENTS: _documents,
    JobKind.MAIL_ENDED: _ended,
    JobKind.MAIL_GIFT: _gift,
    JobKind.MAIL_RESEND: _sent_again,
    JobKind.MAIL_LINK: _payment_link,
    **class_letters.WRITERS,
    **member_letters.WRITERS,
    **personal_letters.WRITERS,
}
