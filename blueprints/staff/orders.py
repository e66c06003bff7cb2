"""The list of orders, and bookings that staff make."""

import secrets
from collections import Counter
from decimal import Decimal
from typing import Annotated, Literal

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue
from pydantic import Field

from blueprints import forms
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor
from models import Order
from models.orders import Channel
from models.states import RefundState
from rules.emails import Email
from rules.errors import invalid
from rules.quote import MOST_SEATS, Item
from rules.text import NAME_LENGTH, Name, one_line
from rules.wording import spaced
from services.checkout import bookings
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import ledger
from services.reports import lists as queries

blueprint = Blueprint("orders", __name__, url_prefix="/orders")


@blueprint.app_template_filter()
def contents(order: Order) -> list[str]:
    titles = Counter(line.title(shop()) for line in order.lines)
    return [f"{number} × {title}" if number > 1 else title for title, number in titles.items()]


def _tax(order: Order, *, credited: bool) -> Decimal | None:
    taxed = [each for each in order.receipts if each.tax is not None and not each.is_cancelled]
    total = sum(each.tax or 0 for each in taxed if bool(each.refund) == credited)
    return lists.major(total, order.currency) if taxed else None


def _still_to_go_back(order: Order) -> int:
    queued = (each for each in order.refunds if each.state is RefundState.REQUESTED)
    return order.owed + sum(refund.amount for refund in queued)


BUYER_COLUMNS: lists.Columns = {
    "Order": lambda order: order.public_id,
    "Placed": lambda order: order.created_at,
    "Through": lambda order: order.channel,
    "Status": lambda order: order.state,
    "Reason": lambda order: (
        spaced(order.reason) or (order.outcome if order.outcome != order.state else "")
    ),
    "Name": lambda order: order.name,
    "Email": lambda order: order.email,
    "Items": lambda order: "; ".join(contents(order)),
}
_COLUMNS: lists.Columns = {
    **BUYER_COLUMNS,
    "Paid": lambda order: order.paid_at,
    "Currency": lambda order: order.currency,
    "Total": lambda order: lists.major(order.total, order.currency),
    "Refunded": lambda order: lists.major(ledger.refunded(order), order.currency),
    "Tax": lambda order: _tax(order, credited=False),
    "Tax refunded": lambda order: _tax(order, credited=True),
    "Receipts": lambda order: " ".join(
        each.number for each in order.receipts if not each.is_cancelled
    ),
    "Dispute": lambda order: "; ".join(
        dispute.status for payment in order.payments for dispute in payment.disputes
    ),
    "Region": lambda order: shop().region_name(order.region),
    "Visitor's country": lambda order: order.country,
    "Card's country": lambda order: order.stripe_tender and order.stripe_tender.card_country,
    "Paid by": lambda order: "; ".join(each.method or each.kind for each in order.tenders),
    "Stripe payment": lambda order: order.stripe_tender and order.stripe_tender.intent_id,
    "Reference": lambda order: order.reference,
    "Test order": lambda order: not order.live,
    "Lost in disputes": lambda order: lists.major(ledger.lost(order), order.currency),
    "Exchanged for credit": lambda order: lists.major(order.exchanged, order.currency),
    "Owed to the buyer": lambda order: lists.major(_still_to_go_back(order), order.currency),
}


class BookingForm(forms.Form):
    item: str
    payment: Literal["link", "cash", "complimentary"]
    once: Annotated[str, Field(max_length=64)]  # the same if the form is sent twice
    seats: int = Field(1, ge=1, le=MOST_SEATS)
    names: str = ""
    email: Email = ""
    name: Name | None = None
    region: str | None = None
    waive: bool = False

    def book(self) -> Order:
        waived_by = actor().name if self.waive else None
        channel = Channel.LINK if self.payment == "link" else Channel.STAFF
        buyer = Buyer(
            self.email,
            channel,
            self.name,
            request_key=f"staff:{self.once}",
            check_waived_by=waived_by,
        )
        cart = Cart(
            [self._item()],
            region=self.region,
            by_staff=True,
            complimentary=self.payment == "complimentary",
        )
        return bookings.book(cart, buyer, actor())

    def _item(self) -> Item:
        kind, _, key = self.item.partition(":")
        names = tuple(name for line in self.names.splitlines() if (name := one_line(line)))
        if len(names) > self.seats or any(len(name) > NAME_LENGTH for name in names):
            raise invalid(
                "names", f"Give at most one name for each seat, of up to {NAME_LENGTH} characters."
            )
        if not (self.email or self.name):
            raise invalid("name", "Give a name or an email address.")
        return (
            Item(date=key, seats=self.seats, names=names) if kind == "date" else Item(product=key)
        )


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond("orders", queries.orders(lists.search(), lists.chosen()), _COLUMNS)


@blueprint.route("/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    shop()
    with forms.showing_problems():
        if forms.is_posted():
            order = forms.read(BookingForm).book()
            flash("The booking is made.", "done")
            return redirect(url_for("staff.order.page", order_id=order.public_id), 303)
    upcoming = queries.class_dates("", past=False).slice(0, 1000)
    return forms.page("staff/booking_form.html", dates=upcoming, once=secrets.token_hex(12))
