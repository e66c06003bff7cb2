"""The emails that a buyer gets. Each is written when it is sent, from what is true by then."""

from collections.abc import Callable

from gateways import clock
from models import Attempt, Grant, Job, Order, Payment
from models.database import db
from models.jobs import JobKind
from models.states import OrderState
from rules.card_check import ways_to_pay
from rules.gifts import Gift
from rules.language import gettext, ngettext
from rules.money import show
from rules.verdict import Reason
from services.catalogue import catalogue
from services.checkout import second_tries
from services.grants import balances, gift_cards, kinds, membership_state
from services.mail import calendars, class_letters, member_letters, personal_letters, refund_letters
from services.mail.order_words import about_order, link_to, what_to_bring
from services.mail.post import Letter
from services.memberships import plan_changes
from services.orders import consents, orders
from services.payments import explanations


def _confirmation(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.subject_id)
    is_a_copy = job.kind is JobKind.MAIL_CONFIRMATION and order.confirmation_done
    if order.state is not OrderState.PAID or is_a_copy:
        return None
    thanks = (
        gettext("Thank you, %(name)s.", name=order.name) if order.name else gettext("Thank you.")
    )
    at_the_door = gettext("At the door, show each pass's QR code, or read out the code beside it.")
    news = gettext("Your order is confirmed")
    if order.is_renewal:
        news = gettext("Your membership is renewed")
    return about_order(
        order,
        news,
        [
            f"{thanks} {explanations.what_was_paid(order)}",
            *([at_the_door] if order.passes else []),
            *kinds.describe(order.lines),
            gettext("Your order page has your receipt, and anything to download or open."),
        ],
        receipt=order,
        passes=order.passes,
        notes=what_to_bring(order.passes),
        consents=consents.confirmed(order),
        documents=[each for each in order.receipts if each.stands and each.amount],
        calendars=[calendars.of_bookings(order)] if order.passes else [],
    )


def _sent_again(job: Job) -> Letter | None:
    order = db.session.get_one(Order, job.subject_id)
    if order.state is OrderState.PAID:
        return _confirmation(job)
    text = gettext(
        "Here is the link to your order. Its page says what has become of it, and of any payment."
    )
    paragraphs = [text, _what_was_ordered(order), *kinds.describe(order.lines)]
    return about_order(order, gettext("Your order"), paragraphs)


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
        paragraphs.append(gettext("The order is paid for by another payment, and stands."))
    elif reason is Reason.CARD_COUNTRY and order.is_renewal and order.membership:
        paragraphs.append(
            gettext("Pay with another card, or change to the price for any card.")
            if plan_changes.way_on_with_any_card(order.membership)
            else gettext("You could try another card.")
        )
    elif reason is Reason.CARD_COUNTRY:
        # Translators: %(ways)s is a phrase such as "UPI, or a card issued in India".
        advice = gettext(
            "To pay %(amount)s, order again in the shop with %(ways)s.",
            amount=show(order.total, order.currency),
            ways=ways_to_pay(order.region, order.card_countries, order.methods),
        )
        if offer := second_tries.offer_after_refusal(order, order.country):
            advice += " " + gettext("Or use the same card at the price below.")
            link = explanations.label_of_offer(offer.quote), second_tries.url_of_offer(order)
        paragraphs.append(advice)
    paragraphs.append(_what_was_ordered(order))
    news, gone = gettext("We have not kept a payment"), []
    if reason is Reason.CARD_COUNTRY:
        news = gettext("We could not accept your card")
    elif reason is Reason.SOLD_OUT and order.cancelled_dates:
        news = gettext("Sorry, a class is cancelled")
        gone = [seat.line for seat in order.seats if seat.date.cancelled_at]
    elif reason is Reason.SOLD_OUT:
        news, gone = gettext("Sorry, sold out"), [it.line for it in order.seats if it.was_gone]
    return about_order(order, news, paragraphs, link, naming=gone)


def _failed(job: Job) -> Letter | None:
    order = db.session.get_one(Attempt, job.subject_id).order
    if order.tenders:
        return None
    paragraphs = [
        gettext("Nothing has been bought, and you have not been charged."),
        _what_was_ordered(order),
    ]
    news = gettext("Your payment did not go through")
    return about_order(order, news, paragraphs, _way_on(order))


def _payment_link(job: Job) -> Letter | None:
    order, shop = db.session.get_one(Order, job.subject_id), catalogue.current()
    if order.state is not OrderState.PENDING:
        return None
    until = shop.when(order.hold_until)
    if order.is_offer:
        text = ngettext(
            "You were on the waitlist, and we are holding %(num)d seat for you until %(when)s. "
            "If you cannot come, please decline, so that the next person can.",
            "You were on the waitlist, and we are holding %(num)d seats for you until %(when)s. "
            "If you cannot come, please decline, so that the next person can.",
            len(order.main_lines),
            when=until,
        )
        subject = gettext("There is room for you: %(name)s", name=order.lines[0].title(shop))
        link = gettext("Accept or decline"), orders.link_of(order)
        return Letter(order.email, subject, [text], link, receipt=order)
    text = gettext("Here is your link to pay. You can pay until %(when)s.", when=until)
    if order.has_seats:
        text = gettext("Here is your link to pay. Your seats are held until %(when)s.", when=until)
    link = gettext("Pay %(amount)s", amount=show(order.due, order.currency)), orders.link_of(order)
    return about_order(order, gettext("Your link to pay"), [text], link, receipt=order)


def _gift(job: Job) -> Letter | None:
    grant = db.session.get_one(Grant, job.subject_id)
    line, card = grant.line, balances.balance_of(grant)
    left = card.usable_at(clock.now())
    if not left or job.details["of"] != gift_cards.version_of(grant):
        return None
    gift, shop, worth = Gift.of(line.answers), catalogue.current(), show(left, line.order.currency)
    sent = gettext(
        "You have been sent a gift card of %(amount)s for %(shop)s.", amount=worth, shop=shop.name
    )
    if line.order.name:
        sent = gettext(
            "%(name)s has sent you a gift card of %(amount)s for %(shop)s.",
            name=line.order.name,
            amount=worth,
            shop=shop.name,
        )
    how = gettext("Enter this code at checkout. What you do not spend stays on the card.")
    paragraphs = [
        line.attendee and gettext("For %(name)s", name=line.attendee),
        sent,
        gift.message and gettext("“%(text)s”", text=gift.message),
        f"{how}\n{grant.code}",
        job.details["has_new_code"]
        and gettext("If we have sent you this card before, its code has changed."),
        gift_cards.why_not(card),
    ]
    subject = gettext("A gift card of %(amount)s for you", amount=worth)
    link = gettext("See or print your gift card"), gift_cards.url_of(grant)
    return Letter(gift.email, subject, list(filter(None, paragraphs)), link)


def _what_was_ordered(order: Order) -> str:
    items = (f"{item.number} × {item.title}" for item in order.items(catalogue.current()))
    return "\n".join([gettext("The order was for:"), *items])


def _way_on(order: Order) -> tuple[str, str]:
    if order.membership:
        return gettext("See your membership"), membership_state.url_of(order.membership)
    if order.state is not OrderState.CANCELLED:
        return link_to(order)
    label = gettext("Buy what is left") if order.reason is Reason.SOLD_OUT else gettext("Try again")
    return label, f"{orders.url_of(order)}/again"


WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_CONFIRMATION: _confirmation,
    JobKind.MAIL_RETURNED: _returned,
    JobKind.MAIL_FAILED: _failed,
    JobKind.MAIL_GIFT: _gift,
    JobKind.MAIL_RESEND: _sent_again,
    JobKind.MAIL_LINK: _payment_link,
    **class_letters.WRITERS,
    **member_letters.WRITERS,
    **personal_letters.WRITERS,
    **refund_letters.WRITERS,
}
