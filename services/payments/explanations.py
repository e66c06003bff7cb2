"""What a buyer is told about their money, in the same words on a page and in an email."""

from collections.abc import Collection

from models import ClassDate, Order, Payment
from models.states import UNPAID, PaymentState, RefundState
from rules.card_check import which_cards
from rules.countries import in_sentence
from rules.language import gettext, lazy_gettext, ngettext
from rules.methods import CARD, method_label
from rules.money import show
from rules.quote import Quote
from rules.verdict import Reason
from rules.wording import listed
from services.catalogue import catalogue

_WHY = {
    Reason.EXPIRED: lazy_gettext("The time to pay ran out."),
    Reason.REPLACED: lazy_gettext("A newer checkout took the place of this one."),
    Reason.WITHDRAWN: lazy_gettext("This order was withdrawn before it was paid."),
    Reason.SOLD_OUT: lazy_gettext(
        "By the time your payment came, a date in this order was sold out or over."
    ),
    Reason.AMOUNT_MISMATCH: lazy_gettext("The amount paid was not the total of this order."),
    Reason.PAYMENT_FAILED: lazy_gettext("The payment did not go through."),
    Reason.TOTAL_TOO_SMALL: lazy_gettext(
        "The total was less than the smallest payment that Stripe takes."
    ),
    Reason.TOO_MANY_DECLINES: lazy_gettext(
        "Too many payments were declined, so we closed the payment page."
    ),
    Reason.ALREADY_MEMBER: lazy_gettext(
        "By the time your payment came, you had this membership already."
    ),
    Reason.MEMBERSHIP_CHANGED: lazy_gettext(
        "The membership was cancelled or changed before this was paid."
    ),
    Reason.ORDER_CLOSED: lazy_gettext(
        "A payment came after this order was already paid or cancelled."
    ),
}


def why(reason: Reason, order: Order) -> str:
    if reason is Reason.SOLD_OUT and order.cancelled_dates:
        return gettext("We have had to cancel %(classes)s.", classes=_named(order.cancelled_dates))
    gone = dict.fromkeys(seat.date for seat in order.seats if seat.was_gone)
    if reason is Reason.SOLD_OUT and gone:
        return ngettext(
            "By the time your payment came, %(classes)s could no longer be booked.",
            "By the time your payment came, %(classes)s could no longer be booked.",
            len(gone),
            classes=_named(gone),
        )
    if reason is not Reason.CARD_COUNTRY:
        return str(_WHY[reason])
    cards = which_cards(order.region, order.card_countries)
    if country := order.refused_card_country:
        # Translators: %(cards)s is a phrase such as "a card issued in India".
        return gettext(
            "That price needs %(cards)s. Yours was issued in %(country)s.",
            cards=cards,
            country=in_sentence(country),
        )
    # Translators: %(cards)s is a phrase such as "a card issued in India".
    return gettext(
        "That price needs %(cards)s. We could not tell where yours was issued.", cards=cards
    )


def _named(dates: Collection[ClassDate]) -> str:
    shop = catalogue.current()
    return listed(
        # Translators: a class, and its day and time.
        gettext("%(name)s on %(when)s", name=shop.name_of(it.product), when=shop.when(it.starts_at))
        for it in dates
    )


def label_of_offer(quote: Quote) -> str:
    """The label of the button that offers a refused buyer a price that their card can pay."""
    total = show(quote.total, quote.currency)
    if quote.card_countries and quote.placed.country:
        country = in_sentence(quote.placed.country)
        return gettext(
            "Buy for %(amount)s, the price in %(country)s", amount=total, country=country
        )
    return gettext("Buy for %(amount)s with any card", amount=total)


def money_returned(payment: Payment) -> str:
    """Where the money of a payment that we did not keep is now."""
    amount = show(payment.amount, payment.currency)
    if payment.state in (PaymentState.AUTHORISED, PaymentState.RELEASED):
        return f"{_not_charged(payment.order)} {_release_of(payment, amount)}"
    if payment.withheld:
        taken = gettext("%(amount)s was taken.", amount=amount)
        return f"{taken} {money_withheld(payment)}"
    if payment.lost:
        return gettext(
            "%(amount)s was taken, and your bank took %(lost)s back for you in a dispute.",
            amount=amount,
            lost=show(payment.lost, payment.currency),
        )
    if payment.owed:
        return gettext(
            "%(amount)s was taken, and our refund of it failed. We will get it to you another way.",
            amount=amount,
        )
    return gettext(
        "%(amount)s was taken, and we are refunding it in full. A refund can take up to ten "
        "days to show.",
        amount=amount,
    )


def _not_charged(order: Order) -> str:
    if order.tenders:
        return gettext("That payment was not taken.")
    return gettext("You have not been charged.")


def _release_of(payment: Payment, amount: str) -> str:
    if payment.state is PaymentState.AUTHORISED:
        return gettext("We are releasing the %(amount)s authorisation on your card.", amount=amount)
    return gettext(
        "We released the %(amount)s authorisation on your card. "
        "Your bank may show it as pending for several days before it clears.",
        amount=amount,
    )


def money_withheld(payment: Payment) -> str:
    amount = show(payment.withheld, payment.currency)
    if payment.is_in_dispute:
        return gettext(
            "We owe you %(amount)s, but cannot send it while your payment is disputed. If your "
            "bank does not return it, we will refund it when the dispute ends.",
            amount=amount,
        )
    return gettext(
        "We owe you %(amount)s. After a dispute it cannot go back the way you paid, so we will be "
        "in touch.",
        amount=amount,
    )


def money_owed(order: Order) -> list[str]:
    """A sentence for each refund of a sale that has not reached the buyer."""
    said = [money_withheld(tender) for tender in order.tenders if tender.withheld]
    for refund in (refund for tender in order.tenders for refund in tender.refunds):
        amount = show(refund.amount, order.currency)
        if refund.state is RefundState.FAILED:
            said.append(
                gettext(
                    "A refund to you failed. We still owe you %(amount)s, and will send it again "
                    "or be in touch.",
                    amount=amount,
                )
            )
        elif refund.state is RefundState.OWED:
            said.append(
                gettext("We owe you %(amount)s, and will hand it back in person.", amount=amount)
            )
    return said + stuck_with_a_gift_card(order)


def stuck_with_a_gift_card(order: Order) -> list[str]:
    return [
        gettext(
            "%(amount)s cannot go back to the gift card that paid it. We will be in touch.",
            amount=show(refund.amount, order.currency),
        )
        for refund in order.refunds
        if refund.is_to_gift_card and refund.state is RefundState.IN_QUESTION
    ]


def money_going_back(order: Order, amount: int, to_gift_card: int) -> str:
    said, rest = [], show(amount - to_gift_card, order.currency)
    if to_gift_card and not stuck_with_a_gift_card(order):
        back = show(to_gift_card, order.currency)
        said.append(gettext("%(amount)s has gone back to your gift card.", amount=back))
    if amount > to_gift_card and order.stripe_tender:
        said.append(
            gettext(
                "We are refunding %(amount)s to the way you paid. It can take up to ten days to "
                "show.",
                amount=rest,
            )
        )
    elif amount > to_gift_card:
        said.append(gettext("We are refunding %(amount)s in person.", amount=rest))
    return " ".join(said)


def what_was_paid(order: Order) -> str:
    total = show(order.total, order.currency)
    if order.gift_amount and order.due:
        part = show(order.gift_amount, order.currency)
        return gettext(
            "You paid %(total)s, of which %(part)s by gift card.", total=total, part=part
        )
    if order.gift_amount:
        return gettext("You paid %(total)s, all by gift card.", total=total)
    if order.total:
        return gettext("You paid %(total)s.", total=total)
    return gettext("There was nothing to pay.")


def what_went_back(order: Order) -> str:
    """A sentence such as: £5.00 refunded, £10.00 exchanged for credit."""
    said = []
    if amount := order.refunded - order.refunding:
        said.append(gettext("%(amount)s refunded", amount=show(amount, order.currency)))
    if amount := order.refunding:
        said.append(gettext("%(amount)s being refunded", amount=show(amount, order.currency)))
    if amount := order.owed:
        said.append(gettext("%(amount)s still owed to you", amount=show(amount, order.currency)))
    if amount := order.exchanged:
        said.append(gettext("%(amount)s exchanged for credit", amount=show(amount, order.currency)))
    if amount := order.lost:
        lost = show(amount, order.currency)
        said.append(gettext("%(amount)s taken back by your bank", amount=lost))
    # Translators: this only ends a phrase with a full stop.
    return gettext("%(text)s.", text=", ".join(said))


def local_methods(order: Order) -> list[str]:
    return [method_label(method) for method in order.methods if method != CARD]


def after_decline(order: Order | None) -> str | None:
    if not (order and order.state in UNPAID and order.declines):
        return None
    local = listed(local_methods(order), "or")
    if order.declines[-1].code == "insufficient_funds":
        what = gettext("Your bank declined the payment for lack of funds.")
        if local:
            advice = gettext("You could pay with %(method)s.", method=local)
        else:
            advice = gettext("You could try another card.")
    else:
        what = gettext(
            "Your bank declined the payment. Many cards block payments abroad until you allow "
            "international use in your bank's app."
        )
        if local:
            advice = gettext("Allow it and try again, or pay with %(method)s.", method=local)
        else:
            advice = gettext("Allow it and try again, or try another card.")
    return f"{what} {advice}"
