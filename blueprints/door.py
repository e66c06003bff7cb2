"""Check-in on a phone."""

from datetime import timedelta

from flask import Blueprint, Response, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request

from blueprints import fields, forms
from blueprints.answers import submission_key
from blueprints.layout import shop, shop_if_any
from blueprints.shop.seats import pass_of
from blueprints.staff import access, lists
from blueprints.staff.access import actor, back
from blueprints.staff.bookings import ask_for_cash
from gateways import clock
from models import ClassDate, Order
from models.access import Role
from models.orders import Channel
from models.states import OrderState
from rules.errors import NotFound
from rules.qr import qr_png
from rules.quote import MOST_SEATS_FOR_VISITORS, Item
from services.catalogue import dates as class_dates
from services.checkout import bookings, checkout
from services.classes import door, rosters
from services.orders import details, orders
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import stages

blueprint = Blueprint("door", __name__, url_prefix="/door")
access.guard(blueprint, Role.DOOR)

# Beyond this, a phone on a weak signal is better served by the search.
_MOST_PARTIES_SHOWN = 150
_MOST_OTHER_DATES = 20


class WalkInForm(forms.Form):
    name = fields.Text("Name", required=True)
    seats = fields.Whole("Seats", (1, MOST_SEATS_FOR_VISITORS), default=1)
    email = fields.Email("Email")


@blueprint.get("")
def dates() -> str:
    if shop_if_any() is None:
        return render_template("door/dates.html", today=[], others=[])
    midnight = shop().midnight_before(clock.now())
    is_on, is_today = ClassDate.cancelled_at.is_(None), class_dates.on_day_from(midnight)
    # From yesterday, for a class that runs past midnight.
    others = ClassDate.starts_at >= midnight - timedelta(days=1), ~is_today
    return render_template(
        "door/dates.html",
        today=class_dates.availability(is_on, is_today),
        others=class_dates.availability(is_on, *others, most=_MOST_OTHER_DATES),
    )


@blueprint.get("/<ref>")
def page(ref: str) -> ResponseReturnValue:
    """Each phone asks for the list every few seconds, and seldom has anything changed."""
    if not htmx_request.htmx or "_flashes" in session:
        return _page(ref)
    version = forms.version_of((rosters.version(ref), lists.search(), session.get("csrf_token")))
    is_unchanged = request.if_none_match.contains_weak(version)
    response = Response(status=304) if is_unchanged else Response(_page(ref))
    response.set_etag(version, weak=True)
    return response


def _page(ref: str, answer: door.Answer | None = None) -> str:
    date = class_dates.get(ref)
    everyone = rosters.parties(date)
    parties = [party for party in everyone if party.matches(lists.search())]
    return render_template(
        "door/page.html",
        date=date,
        answer=answer,
        is_today=_is_today(date),
        parties=parties[:_MOST_PARTIES_SHOWN],
        more=len(parties) > _MOST_PARTIES_SHOWN,
        arrived=sum(party.arrived for party in everyone),
        sold=sum(len(party.rows) for party in everyone),
    )


@blueprint.post("/<ref>")
def admit(ref: str) -> ResponseReturnValue:
    """A pass, or so many of a party."""
    scan_id = request.form.get("scan_id", "")[:64] or None
    if party := request.form.get("party"):
        date = class_dates.get(ref)
        number = max(1, request.form.get("number", 1, type=int))
        answer = door.admit_some(date, door.booking_on(date, party), number, actor(), scan_id)
    else:
        answer = door.check_in(ref, request.form.get("code", ""), actor(), scan_id)
    return (
        render_template("door/_answer.html", answer=answer)
        if htmx_request.htmx
        else _page(ref, answer)
    )


@blueprint.post("/<ref>/<order_id>/undo/<id:arrival_id>")
def undo(ref: str, order_id: str, arrival_id: int) -> ResponseReturnValue:
    date = class_dates.get(ref)
    door.undo(date, door.booking_on(date, order_id), arrival_id, actor())
    return back()


@blueprint.post("/<ref>/<order_id>/name/<code>")
def name_guest(ref: str, order_id: str, code: str) -> ResponseReturnValue:
    order = door.booking_on(class_dates.get(ref), order_id)
    (form := forms.NameForm()).require_valid()
    details.rename(pass_of(order, code), form.name.data, actor())
    return back()


@blueprint.route("/<ref>/walk-in", methods=["GET", "POST"])
def walk_in(ref: str) -> ResponseReturnValue:
    date, form = class_dates.get(ref), WalkInForm()
    with form.answering():
        if form.validate_on_submit():
            name, is_cash = form.name.data, request.form.get("payment") == "cash"
            channel = Channel.STAFF if is_cash else Channel.LINK
            buyer = Buyer(form.email.data, channel, name, request_key=f"door:{submission_key()}")
            item = Item(date=ref, seats=form.seats.data, names=(name,))
            cart = Cart([item], by_staff=True, walk_in=True)
            # The page has the price of only one seat.
            ask_for_cash(form, cart if is_cash and item.seats > 1 else None)
            order = bookings.book(cart, buyer, actor())
            return redirect(url_for(".walk_in_order", ref=ref, order_id=order.public_id), 303)
    return form.page("door/walk_in.html", date=date, seats=class_dates.availability_of(ref))


@blueprint.get("/<ref>/walk-in/<order_id>")
def walk_in_order(ref: str, order_id: str) -> str:
    order = _walk_in(ref, order_id)
    stages.buyer_is_looking(order, back_from_stripe=False)
    return render_template(
        "door/walk_in_order.html",
        date=class_dates.get(ref),
        order=order,
        stage=stages.stage_of(order),
    )


@blueprint.get("/<ref>/walk-in/<order_id>/link.png")
def walk_in_link(ref: str, order_id: str) -> Response:
    order = _walk_in(ref, order_id)
    if order.state is not OrderState.PENDING:
        raise NotFound("This link can no longer be paid.")
    return Response(qr_png(orders.link_of(order)), mimetype="image/png")


@blueprint.post("/<ref>/walk-in/<order_id>/cancel")
def cancel_walk_in(ref: str, order_id: str) -> ResponseReturnValue:
    checkout.withdraw(_walk_in(ref, order_id), actor())
    return back()


def _is_today(date: ClassDate) -> bool:
    """Or it began yesterday, and is still going."""
    now, day = clock.now(), shop().midnight_before
    return day(date.starts_at) == day(now) or date.starts_at <= now < date.ends_at


def _walk_in(ref: str, order_id: str) -> Order:
    """The door may show or cancel only what it sold itself."""
    order = door.booking_on(class_dates.get(ref), order_id)
    if not order.is_walk_in:
        raise NotFound("That is not a walk-in.")
    return order
