"""What we tell a buyer whose purchase did not go through, alike on page and in email."""

from models import ClassDate, Order, Payment
from models.states import UNPAID, PaymentState, RefundState
from rules.card_check import which_cards
from rules.countries import in_sentence
from rules.methods import CARD, method_label
from rules.money import show
from rules.quote import Quote
from rules.verdict import Reason
from services.catalogue import catalogue

_WHY = {
    Reason.EXPIRED: "The time to pay ran out.",
    Reason.REPLACED: "A newer checkout took the place of this one.",
    Reason.WITHDRAWN: "This order was withdrawn before it was paid.",
    Reason.SOLD_OUT: "By the time your payment came, a date in this order was sold out or over.",
    Reason.AMOUNT_MISMATCH: "The amount paid was not the total of this order.",
    Reason.PAYMENT_FAILED: "The payment did not go through.",
    Reason.TOTAL_TOO_SMALL: "The total was less than the smallest payment that Stripe takes.",
    Reason.TOO_MANY_DECLINES: "Too many payments were declined, so we closed the payment page.",
    Reason.ALREADY_MEMBER: "By the time your payment came, you had this membership already.",
    Reason.MEMBERSHIP_CHANGED: "The membership was cancelled or changed before this was paid.",
    Reason.ORDER_CLOSED: "A payment came after this order was already paid or cancelled.",
}


def why(reason: Reason, order: Order) -> str:
    if reason is Reason.SOLD_OUT and order.cancelled_dates:
        named = " and ".join(map(_named, order.cancelled_dates))
        return f"We have had to cancel {named}."
    gone = dict.fromkeys(seat.date for seat in order.seats if seat.was_gone)
    if reason is Reason.SOLD_OUT and gone:
        named = " and ".join(map(_named, gone))
        return f"By the time your payment came, {named} could no longer be booked."
    if reason is not Reason.CARD_COUNTRY:
        return _WHY[reason]
    country = order.refused_card_country
    found = (
        f"Yours was issued in {in_sentence(country)}."
        if country
        else "We could not tell where yours was issued."
    )
    return f"That price needs {which_cards(order.region, order.card_countries)}. {found}"


def _named(date: ClassDate) -> str:
    return f"{date.product.name} on {catalogue.current().when(date.starts_at)}"


def way_on_with_the_card(quote: Quote) -> str:
    """The label of a refused buyer's button."""
    total = show(quote.total, quote.currency)
    if quote.card_countries and quote.placed.country:
        return f"Buy for {total}, the price in {in_sentence(quote.placed.country)}"
    return f"Buy for {total} with any card"


def money_returned(payment: Payment) -> str:
    """Where the money of a payment that we did not keep is now."""
    amount = show(payment.amount, payment.currency)
    paid_otherwise = payment.order.tenders
    not_charged = "That payment was not taken." if paid_otherwise else "You have not been charged."
    if payment.state is PaymentState.AUTHORISED:
        return f"{not_charged} We are releasing the {amount} authorisation on your card."
    if payment.state is PaymentState.RELEASED:
        return (
            f"{not_charged} We released the {amount} authorisation on your card. "
            "Your bank may show it as pending for several days before it clears."
        )
    if payment.withheld:
        return f"{amount} was taken. {money_withheld(payment)}"
    if payment.lost:
        return f"{amount} was taken, and {money_lost(payment)}."
    if payment.owed:
        return (
            f"{amount} was taken, and our refund of it failed. We will get it to you another way."
        )
    return (
        f"{amount} was taken, and we are refunding it in full. A refund can take up to ten "
        "days to show."
    )


def money_withheld(payment: Payment) -> str:
    owed = f"We owe you {show(payment.withheld, payment.currency)}"
    if payment.is_in_dispute:
        return (
            f"{owed}, but cannot send it while your payment is disputed. If your bank does not "
            "return it, we will refund it when the dispute ends."
        )
    return f"{owed}. After a dispute it cannot go back the way you paid, so we will be in touch."


def money_owed(order: Order) -> list[str]:
    """Of a sale."""
    said = [money_withheld(tender) for tender in order.tenders if tender.withheld]
    for refund in (refund for tender in order.tenders for refund in tender.refunds):
        amount = show(refund.amount, order.currency)
        if refund.state is RefundState.FAILED:
            said.append(
                f"A refund to you failed. We still owe you {amount}, and will send it again or be "
                "in touch."
            )
        elif refund.state is RefundState.OWED:
            said.append(f"We owe you {amount}, and will hand it back in person.")
    return said + stuck_with_a_gift_card(order)


def stuck_with_a_gift_card(order: Order) -> list[str]:
    return [
        f"{show(refund.amount, order.currency)} cannot go back to the gift card that paid it. We "
        "will be in touch."
        for refund in order.refunds
        if refund.is_to_gift_card and refund.state is RefundState.IN_QUESTION
    ]


def money_going_back(order: Order, amount: int, to_gift_card: int) -> str:
    rest = show(amount - to_gift_card, order.currency)
    way = "to the way you paid. It can take up to ten days to show"
    said = []
    if to_gift_card and not stuck_with_a_gift_card(order):
        said.append(f"{show(to_gift_card, order.currency)} has gone back to your gift card.")
    if amount > to_gift_card:
        said.append(f"We are refunding {rest} {way if order.stripe_tender else 'in person'}.")
    return " ".join(said)


def what_was_paid(order: Order) -> str:
    total, by_card = show(order.total, order.currency), show(order.gift_amount, order.currency)
    if not order.gift_amount:
        return f"You paid {total}." if order.total else "There was nothing to pay."
    return f"You paid {total}, {f'of which {by_card}' if order.due else 'all'} by gift card."


def money_lost(payment: Payment) -> str:
    return f"your bank took {show(payment.lost, payment.currency)} back for you in a dispute"


def local_methods(order: Order) -> list[str]:
    return [method_label(method) for method in order.methods if method != CARD]


def after_decline(order: Order | None) -> str | None:
    if not (order and order.state in UNPAID and order.declines):
        return None
    local = " or ".join(local_methods(order))
    other_way = f"pay with {local}" if local else "try another card"
    if order.declines[-1].code == "insufficient_funds":
        return f"Your bank declined the payment for lack of funds. You could {other_way}."
    return (
        "Your bank declined the payment. Many cards block payments abroad until you allow "
        f"international use in your bank's app. Allow it and try again, or {other_way}."
    )
