"""Sell seats at the door, by a QR code or for money taken by hand."""

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from blueprints import fields
from blueprints.answers import done, not_done, submission_key
from blueprints.layout import shop
from blueprints.staff.access import actor, back
from blueprints.staff.selling import SaleForm, named_way, way_by_hand, with_code
from gateways import clock
from models import Order
from models.orders import Channel
from models.payments import PaymentKind
from models.states import OrderState
from rules.errors import NotFound, invalid
from rules.items import MOST_SEATS_FOR_VISITORS
from rules.money import show
from rules.qr import qr_png
from rules.wording import spaced
from services.catalogue import dates as class_dates
from services.checkout import bookings, checkout
from services.checkout.saved_cart import items_on
from services.classes import door, rosters, walk_ins
from services.orders import orders
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import stages

blueprint = Blueprint("walk_ins", __name__, url_prefix="/<ref>/walk-in")


class WalkInForm(SaleForm):
    name = fields.Text("Name", required=True)
    seats = fields.Whole("Seats", (0, MOST_SEATS_FOR_VISITORS))
    code = fields.Text("Gift card or code")
    email = fields.Email("Email")


@blueprint.route("", methods=["GET", "POST"])
def new(ref: str) -> ResponseReturnValue:
    date = class_dates.get(ref)
    form = WalkInForm.of(shop().products[date.product.slug], clock.now())
    with form.answering():
        if form.validate_on_submit():
            name, way = form.name.data, way_by_hand(request.form.get("payment"))
            channel = Channel.STAFF if way else Channel.LINK
            buyer = Buyer(form.email.data, channel, name, request_key=f"door:{submission_key()}")
            if len(guests := form.guests([name])) > MOST_SEATS_FOR_VISITORS:
                raise invalid("seats", f"A walk-in has at most {MOST_SEATS_FOR_VISITORS} seats.")
            cart = Cart(
                items_on(ref, guests),
                by_staff=True,
                walk_in=True,
                credits_of=form.whose_credits(),
                paid_by=way or PaymentKind.CASH,
            )
            cart = with_code(cart, form.code.data)
            # The page shows the price of one plain seat, so any other total must be shown first.
            has_other_total = len(guests) > 1 or guests[0]["add_ons"] or form.code.data
            form.ask_to_pay(cart, by_hand=bool(way and (has_other_total or cart.credits_of)))
            order = bookings.book(cart, buyer, actor())
            return redirect(_page_of(ref, order), 303)
    seats, unpaid = class_dates.availability_of(ref), walk_ins.unpaid(date)
    return form.page("door/walk_in.html", date=date, seats=seats, unpaid=unpaid)


@blueprint.get("/<order_id>")
def page(ref: str, order_id: str) -> str:
    order = walk_ins.get(date := class_dates.get(ref), order_id)
    stages.buyer_is_looking(order, back_from_stripe=False)
    return render_template(
        "door/walk_in_order.html",
        date=date,
        order=order,
        stage=stages.stage_of(order),
        party=rosters.whole_party(date.id, order),
    )


@blueprint.get("/<order_id>/link.png")
def walk_in_link(ref: str, order_id: str) -> Response:
    order = walk_ins.get(class_dates.get(ref), order_id)
    if order.state is not OrderState.PENDING:
        raise NotFound("This link can no longer be paid.")
    return Response(qr_png(orders.link_of(order)), mimetype="image/png")


@blueprint.post("/<order_id>/paid/<how>")
def take_by_hand(ref: str, order_id: str, how: str) -> ResponseReturnValue:
    order = walk_ins.get(class_dates.get(ref), order_id)
    bookings.take_by_hand(order, way := named_way(how), actor())
    return done(f"Take {show(order.due, order.currency)} {way.how}.", _page_of(ref, order))


@blueprint.post("/<order_id>/admit")
def admit(ref: str, order_id: str) -> ResponseReturnValue:
    order = walk_ins.get(date := class_dates.get(ref), order_id)
    seats, key = (seat for seat in order.seats if seat.date_id == date.id), submission_key()
    entries = [door.Entry(f"{key}-{seat.id}", seat.id) for seat in seats]
    answer, url = door.admit(date, order, entries, actor()), url_for("door.pages.date", ref=ref)
    if answer.result is door.Result.ADMITTED:
        return done(f"Admitted: {answer.name}.", url)
    return not_done(f"Nobody was admitted. {answer.name}: {spaced(answer.result)}.", url)


@blueprint.post("/<order_id>/cancel")
def cancel(ref: str, order_id: str) -> ResponseReturnValue:
    checkout.withdraw(walk_ins.get(class_dates.get(ref), order_id), actor())
    return back()


def _page_of(ref: str, order: Order) -> str:
    return url_for(".page", ref=ref, order_id=order.public_id)
