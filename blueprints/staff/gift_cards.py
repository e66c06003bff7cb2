"""Gift cards: what is on each, and what staff can do to one."""

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import widgets

from blueprints import fields, forms
from blueprints.answers import done, submission_key
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor
from gateways import clock
from models import Balance
from models.orders import Channel
from rules.errors import invalid
from rules.gifts import LONGEST_MESSAGE, Gift
from rules.items import Item
from rules.money import show
from services.checkout import bookings
from services.grants import balances, gift_card_changes, gift_cards
from services.orders.placing import Buyer
from services.reports import lists as queries

blueprint = Blueprint("gift_cards", __name__, url_prefix="/gift-cards")

_VIEWS = {"": "With money on them", "all": "All"}
# An export gets passed round, so it has no code that could be spent.
_COLUMNS: lists.Columns = {
    "Ends in": lambda card: card.grant.code[-4:],
    "Issued": lambda card: card.grant.valid_from,
    "Order": lambda card: card.grant.line.order.public_id,
    "Buyer": lambda card: card.grant.line.order.buyer,
    "For": lambda card: card.grant.line.attendee,
    "Currency": lambda card: card.currency,
    "Value": lambda card: lists.major(card.issued, card.currency),
    "Balance": lambda card: lists.major(card.usable_at(clock.now()), card.currency),
    "State": gift_cards.state_of,
}


class IssueForm(forms.Form):
    value = fields.Amount("Value", required=True)
    name = fields.Text("Whom it is for", required=True)
    email = fields.Email("Their email")
    day = fields.TypedField("Day to send it", widget=widgets.DateInput())
    message = fields.Paragraphs("Message", longest=LONGEST_MESSAGE)

    def for_whom(self) -> Item:
        gift = Gift(self.email.data, self.message.data, self.day.data or "")
        if problem := gift.problem(shop().day_of(clock.now())):
            raise invalid("day", problem)
        return Item(names=(self.name.data,), answers=(gift.answers,))


class ChangeForm(forms.Form):
    what = fields.Radios(
        "Change it",
        choices={"add": "Add money", "take": "Take money off", "void": "Void the card"},
    )
    amount = fields.Amount("Amount")
    reason = fields.Text("Why", required=True)


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "gift_cards",
        _VIEWS,
        lambda view: queries.gift_cards(lists.search(), in_use=not view),
        _COLUMNS,
        state_of=gift_cards.state_of,
        owed=gift_cards.outstanding(),
    )


@blueprint.route("/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    form = IssueForm()
    form.value.currency = shop().currency
    with form.answering():
        if form.validate_on_submit():
            value, for_whom = _positive_amount(form.value, shop().currency), form.for_whom()
            buyer = Buyer("", Channel.STAFF, request_key=f"gift:{submission_key()}")
            order = bookings.issue_gift_card(value, for_whom, buyer, actor())
            url = url_for(".card", card_id=balances.balance_of(order.lines[0].grants[0]).id)
            return done("The gift card is issued.", url, sends_mail=bool(form.email.data))
    return form.page("staff/gift_card_form.html")


@blueprint.route("/<id:card_id>", methods=["GET", "POST"])
def card(card_id: int) -> ResponseReturnValue:
    found, is_sending = gift_cards.get(card_id), "email" in request.form
    gift = Gift.of(found.grant.line.answers)
    change = ChangeForm(sent=not is_sending)
    send = forms.EmailForm(sent=is_sending, email=gift.email)
    change.amount.currency = found.currency or ""
    form = send if is_sending else change
    with form.answering():
        if form.validate_on_submit():
            message = _send(found, gift, send) if is_sending else _change(found, change)
            return done(message, request.path, sends_mail=is_sending)
    return form.page(
        "staff/gift_card.html",
        card=found,
        state=gift_cards.state_of(found),
        gift=gift,
        change=change,
        send=send,
        history=balances.history(found),
    )


def _change(card: Balance, form: ChangeForm) -> str:
    currency = card.currency or ""
    if form.what.data == "void":
        ends = f"Its {show(card.balance, currency)} can no longer be spent. This cannot be undone."
        form.ask_first([ends], "Void it")
        gift_card_changes.void(card, form.reason.data, actor())
        return "The gift card is void."
    change = _positive_amount(form.amount, currency) * (1 if form.what.data == "add" else -1)
    gift_card_changes.adjust(card, change, form.reason.data, actor())
    return f"It now has {show(card.balance, currency)}."


def _send(card: Balance, gift: Gift, form: forms.EmailForm) -> str:
    changes_code = gift.email not in ("", form.email.data)
    said = f"Its code changes, in case {gift.email} has it. A printed copy stops working."
    form.ask_first([said] if changes_code else [], "Send it with a new code")
    gift_card_changes.send_now(card, form.email.data, actor())
    return f"It is on its way to {form.email.data}."


def _positive_amount(field: fields.Amount, currency: str) -> int:
    if not field.data:
        raise invalid(field.name, "Give an amount of more than 0.")
    return fields.in_minor_units(field, currency)
