"""Emails about a date, or about a seat on one."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from gateways import clock
from models import ClassDate, Job, Line, Order, WaitlistEntry
from models.database import db
from models.jobs import JobKind
from models.payments import PaymentKind
from models.states import UNPAID, SeatState, WaitlistState
from rules.wording import count
from services.catalogue import catalogue
from services.classes import waitlist, waitlist_requests
from services.context import absolute_url
from services.grants import kinds
from services.mail import calendars
from services.mail.post import Letter
from services.orders import orders
from services.payments import explanations

_NO_LONGER_COUNTS = "Your membership paid for it, and it no longer counts as one of your classes."
_CREDITS_ARE_BACK = (
    "Each credit that you used is back under its code, if that has not expired or been refunded."
)


def _cancelled(job: Job) -> Letter | None:
    date, order = _subjects(job)
    paragraphs = [f"We are sorry: {_named(date)} is cancelled.", job.details["note"]]
    payment = order.stripe_tender
    to_gift_card = job.details.get("to_gift_card", 0)
    if payment and payment.withheld:
        paragraphs.append(explanations.money_going_back(order, to_gift_card, to_gift_card))
        paragraphs.append(explanations.money_withheld(payment))
    elif (order.refunded or order.owed) and (money := job.details["money"]):
        paragraphs.append(explanations.money_going_back(order, money, to_gift_card))
    paragraphs += explanations.stuck_with_a_gift_card(order)
    lines = [line for line in order.lines if any(seat.date is date for seat in line.seats)]
    paragraphs += kinds.describe(lines)
    if order.paid_at:
        paragraphs += _what_comes_back(lines)
    if orders.keeps_waitlist_place(order):
        paragraphs.append(
            "Our offer to you ends with it, but you keep your place on the waitlist. If the rest "
            "of the course can still be booked, you get a new offer in an email of its own."
        )
    elif not order.paid_at:
        paragraphs.append("Your unpaid order for it is cancelled too.")
    elif PaymentKind.IMPORTED in order.tender_kinds:
        paragraphs.append(
            "You booked in our earlier system, so we will be in touch about your payment."
        )
    if any(not seat.date.is_off(clock.now()) for line in lines for seat in line.booked_seats):
        paragraphs.append(
            "This is about one date of the course. Your pass works for any that are still on."
        )
    elif any(line.is_valid and line not in lines for line in order.main_lines):
        paragraphs.append("The rest of your order stands.")
    return Letter(
        order.email,
        f"Cancelled: {_named(date)}",
        list(filter(None, paragraphs)),
        _link(order),
        calendars=calendars.cancellations(order, lines),
    )


def _wait_request(job: Job) -> Letter | None:
    request = waitlist_requests.by_secret(job.key.rpartition(":")[2])
    if request is None or request.date.cancelled_at:
        return None
    text = (
        f"Someone, we hope you, asked to wait for {count(request.seats, 'seat')} at "
        f"{_named(request.date)}. It counts only once you confirm it, within two days. If it was "
        "not you, do nothing."
    )
    link = ("Confirm", absolute_url(f"/waitlist/confirm/{waitlist_requests.token_of(request)}"))
    return Letter(
        request.email, f"Confirm to join the waitlist: {_named(request.date)}", [text], link
    )


def _waiting(job: Job) -> Letter | None:
    entry = db.session.get(WaitlistEntry, job.subject_id)
    if entry is None or entry.state is not WaitlistState.WAITING or entry.date.cancelled_at:
        return None
    text = (
        f"You are number {waitlist.position(entry)} on the waitlist for {_named(entry.date)}, "
        f"for {count(entry.seats, 'seat')}. If enough come free, we will email you a link. You "
        "pay only if you accept."
    )
    link = ("See your place, or leave", absolute_url(f"/waitlist/{waitlist.token_of(entry)}"))
    return Letter(entry.email, f"You are on the waitlist: {_named(entry.date)}", [text], link)


def _wait_is_over(job: Job) -> Letter | None:
    entry = db.session.get(WaitlistEntry, job.subject_id)
    if entry is None or not entry.date.cancelled_at:
        return None
    text = f"We are sorry: {_named(entry.date)} is cancelled, so its waitlist is closed."
    link = ("See other dates", absolute_url("/schedule"))
    return Letter(entry.email, f"Cancelled: {_named(entry.date)}", [text], link)


def _changed(job: Job) -> Letter | None:
    date, order = _subjects(job)
    if (
        date.cancelled_at
        or date.revision != job.details["revision"]
        or not (_on(date, order) or order.state in UNPAID)
    ):
        return None
    shop = catalogue.current()
    was = shop.when(datetime.fromisoformat(job.details["was"]))
    text = (
        f"{date.product.name} was to be on {was}. It is now on {date.when_and_where(shop)}, and "
        "your booking has moved with it. If you cannot come, reply to this email."
    )
    if others := job.details.get("others"):
        moved = (db.session.get_one(ClassDate, each).when_and_where(shop) for each in others)
        text = "\n".join(
            [text, "", "Other dates of the course have moved too. They are now:", *moved]
        )
    return _with_passes(order, f"New time: {_named(date)}", text, _on(date, order))


def _new_place(job: Job) -> Letter | None:
    order, shop = db.session.get_one(Order, job.subject_id), catalogue.current()
    theirs = [
        seat
        for seat in order.seats
        if seat.date_id in job.details["dates"] and seat.state is SeatState.CONFIRMED
    ]
    if not (on := sorted({seat.date for seat in theirs}, key=lambda date: date.starts_at)):
        return None
    text = "\n".join(
        ["The venue or the teacher has changed. It is now:", *(d.when_and_where(shop) for d in on)]
    )
    lines = [line for line in order.passes if any(seat.line is line for seat in theirs)]
    return _with_passes(order, f"New venue or teacher: {on[0].product.name}", text, lines)


def _reminder(job: Job) -> Letter | None:
    date, order = _subjects(job)
    if date.cancelled_at or date.starts_at <= clock.now() or not (lines := _on(date, order)):
        return None
    return _with_passes(
        order,
        f"Reminder: {_named(date)}",
        "We look forward to seeing you. Here is what to show at the door.",
        lines,
    )


def _notice(job: Job) -> Letter | None:
    date, order = _subjects(job)
    return Letter(
        order.email,
        job.details["subject"],
        [job.details["message"], f"This is about {_named(date)}."],
        _link(order),
    )


def _moved(job: Job) -> Letter | None:
    line = db.session.get_one(Line, job.subject_id)
    if not line.is_valid or not line.date or line.date.id != job.details["to"]:
        return None
    subject = f"Your seat has moved: {_named(line.date)}"
    letter = _with_passes(line.order, subject, "Your pass is the same as before.", [line])
    old_dates = calendars.cancellations(line.order, [line])
    return replace(letter, calendars=[*letter.calendars, *old_dates])


def _credit(job: Job) -> Letter | None:
    line = db.session.get_one(Line, job.subject_id)
    now_has = _what_comes_back([line]) or kinds.describe([line])
    if job.details.get("released"):
        now_has = ["Your membership no longer pays for this seat, so we have released it."]
    if not now_has:
        return None
    return Letter(
        line.order.email,
        f"Your seat is cancelled: {line.title(catalogue.current())}",
        now_has,
        _link(line.order),
        calendars=calendars.cancellations(line.order, [line]),
    )


def _what_comes_back(lines: list[Line]) -> list[str]:
    said = (
        _NO_LONGER_COUNTS if it.membership_id else _CREDITS_ARE_BACK for it in lines if it.by_credit
    )
    return list(dict.fromkeys(said))


WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_CANCELLED: _cancelled,
    JobKind.MAIL_WAIT_REQUEST: _wait_request,
    JobKind.MAIL_WAITING: _waiting,
    JobKind.MAIL_WAIT_OVER: _wait_is_over,
    JobKind.MAIL_CHANGED: _changed,
    JobKind.MAIL_NEW_PLACE: _new_place,
    JobKind.MAIL_REMINDER: _reminder,
    JobKind.MAIL_NOTICE: _notice,
    JobKind.MAIL_MOVED: _moved,
    JobKind.MAIL_CREDIT: _credit,
}


def _subjects(job: Job) -> tuple[ClassDate, Order]:
    assert job.order
    return db.session.get_one(ClassDate, job.subject_id), job.order


def _on(date: ClassDate, order: Order) -> list[Line]:
    return [line for line in order.passes if any(seat.date is date for seat in line.booked_seats)]


def _named(date: ClassDate) -> str:
    return f"{date.product.name}, {catalogue.current().when(date.starts_at)}"


def _link(order: Order) -> tuple[str, str]:
    return "View your order", orders.url_of(order)


def _with_passes(order: Order, subject: str, text: str, lines: list[Line]) -> Letter:
    files = [calendars.of_bookings(order)] if lines else []
    return Letter(order.email, subject, [text], _link(order), passes=lines, calendars=files)
