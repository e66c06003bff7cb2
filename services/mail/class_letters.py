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
from rules.language import gettext, ngettext
from services.catalogue import catalogue
from services.classes import waitlist, waitlist_requests
from services.context import absolute_url
from services.grants import balances, kinds
from services.mail import calendars
from services.mail.order_words import link_to, no_longer_valid, what_to_bring
from services.mail.post import Letter
from services.orders import orders
from services.payments import explanations


def _cancelled(job: Job) -> Letter | None:
    date, order = _subjects(job)
    # Translators: %(name)s is a class, with its day and time.
    sorry = gettext("We are sorry: %(name)s is cancelled.", name=_named(date))
    paragraphs = [sorry, job.details["note"]]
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
            gettext(
                "Our offer to you ends with it, but you keep your place on the waitlist. If the "
                "rest of the course can still be booked, you get a new offer in an email of its "
                "own."
            )
        )
    elif not order.paid_at:
        paragraphs.append(gettext("Your unpaid order for it is cancelled too."))
    elif PaymentKind.IMPORTED in order.tender_kinds:
        paragraphs.append(
            gettext("You booked in our earlier system, so we will be in touch about your payment.")
        )
    if any(not seat.date.is_off(clock.now()) for line in lines for seat in line.booked_seats):
        paragraphs.append(
            gettext(
                "This is about one date of the course. Your pass works for any that are still on."
            )
        )
    elif any(line.is_valid and line not in lines for line in order.main_lines):
        paragraphs.append(gettext("The rest of your order stands."))
    return Letter(
        order.email,
        gettext("Cancelled: %(name)s", name=_named(date)),
        list(filter(None, paragraphs)),
        link_to(order),
        calendars=calendars.cancellations(order, lines),
    )


def _wait_request(job: Job) -> Letter | None:
    request = waitlist_requests.by_secret(job.occasion)
    if request is None or request.date.cancelled_at:
        return None
    text = ngettext(
        "Someone, we hope you, asked to wait for %(num)d seat at %(name)s. "
        "It counts only once you confirm it, within two days. If it was not you, do nothing.",
        "Someone, we hope you, asked to wait for %(num)d seats at %(name)s. "
        "It counts only once you confirm it, within two days. If it was not you, do nothing.",
        request.seats,
        name=_named(request.date),
    )
    subject = gettext("Confirm to join the waitlist: %(name)s", name=_named(request.date))
    url = absolute_url(f"/waitlist/confirm/{waitlist_requests.token_of(request)}")
    return Letter(request.email, subject, [text], (gettext("Confirm"), url))


def _waiting(job: Job) -> Letter | None:
    entry = db.session.get(WaitlistEntry, job.subject_id)
    if entry is None or entry.state is not WaitlistState.WAITING or entry.date.cancelled_at:
        return None
    text = ngettext(
        "You are number %(position)s on the waitlist for %(name)s, for %(num)d seat. "
        "If enough come free, we will email you a link. You pay only if you accept.",
        "You are number %(position)s on the waitlist for %(name)s, for %(num)d seats. "
        "If enough come free, we will email you a link. You pay only if you accept.",
        entry.seats,
        position=waitlist.position(entry),
        name=_named(entry.date),
    )
    subject = gettext("You are on the waitlist: %(name)s", name=_named(entry.date))
    url = absolute_url(f"/waitlist/{waitlist.token_of(entry)}")
    return Letter(entry.email, subject, [text], (gettext("See your place, or leave"), url))


def _wait_is_over(job: Job) -> Letter | None:
    entry = db.session.get(WaitlistEntry, job.subject_id)
    if entry is None or not entry.date.cancelled_at:
        return None
    text = gettext(
        "We are sorry: %(name)s is cancelled, so its waitlist is closed.", name=_named(entry.date)
    )
    link = (gettext("See other dates"), absolute_url("/schedule"))
    return Letter(
        entry.email, gettext("Cancelled: %(name)s", name=_named(entry.date)), [text], link
    )


def _changed(job: Job) -> Letter | None:
    date, order = _subjects(job)
    if (
        date.cancelled_at
        or date.revision != job.details["revision"]
        or not (_on(date, order) or order.state in UNPAID)
    ):
        return None
    shop = catalogue.current()
    text = gettext(
        "%(name)s was to be on %(was)s. It is now on %(when)s, and your booking has moved with it. "
        "If you cannot come, reply to this email.",
        name=shop.name_of(date.product),
        was=shop.when(datetime.fromisoformat(job.details["was"])),
        when=date.when_and_where(shop),
    )
    if others := job.details.get("others"):
        moved = (db.session.get_one(ClassDate, each).when_and_where(shop) for each in others)
        text = "\n".join(
            [text, "", gettext("Other dates of the course have moved too. They are now:"), *moved]
        )
    subject = gettext("New time: %(name)s", name=_named(date))
    return _with_passes(order, subject, text, _on(date, order))


def _new_place(job: Job) -> Letter | None:
    order, shop = db.session.get_one(Order, job.subject_id), catalogue.current()
    theirs = [
        seat
        for seat in order.seats
        if seat.date_id in job.details["dates"] and seat.state is SeatState.CONFIRMED
    ]
    if not (on := sorted({seat.date for seat in theirs}, key=lambda date: date.starts_at)):
        return None
    changed = gettext("The venue or the teacher has changed. It is now:")
    text = "\n".join([changed, *(date.when_and_where(shop) for date in on)])
    lines = [line for line in order.passes if any(seat.line is line for seat in theirs)]
    subject = gettext("New venue or teacher: %(name)s", name=shop.name_of(on[0].product))
    return _with_passes(order, subject, text, lines)


def _reminder(job: Job) -> Letter | None:
    date, order = _subjects(job)
    if date.cancelled_at or date.starts_at <= clock.now() or not (lines := _on(date, order)):
        return None
    subject = gettext("Reminder: %(name)s", name=_named(date))
    text = gettext("We look forward to seeing you. Here is what to show at the door.")
    return replace(_with_passes(order, subject, text, lines), notes=what_to_bring(lines))


def _notice(job: Job) -> Letter | None:
    date, order = _subjects(job)
    return Letter(
        order.email,
        job.details["subject"],
        [job.details["message"], gettext("This is about %(name)s.", name=_named(date))],
        link_to(order),
    )


def _moved(job: Job) -> Letter | None:
    line = db.session.get_one(Line, job.subject_id)
    if not line.is_valid or not line.date or line.date.id != job.details["to"]:
        return None
    subject = gettext("Your seat has moved: %(name)s", name=_named(line.date))
    letter = _with_passes(line.order, subject, gettext("Your pass is the same as before."), [line])
    old_dates = calendars.cancellations(line.order, [line])
    return replace(letter, calendars=[*letter.calendars, *old_dates])


def _credit(job: Job) -> Letter | None:
    lines = [db.session.get_one(Line, it) for it in job.details.get("lines", [job.subject_id])]
    now_has = [*_what_comes_back(lines), *kinds.describe(lines)]
    if job.details.get("released"):
        now_has = [gettext("Your membership no longer pays for this seat, so we have released it.")]
    if not now_has:
        return None
    order = lines[0].order
    return Letter(
        order.email,
        gettext("Your seat is cancelled: %(name)s", name=lines[0].title(catalogue.current())),
        [*now_has, *(no_longer_valid(lines) if len(lines) > 1 else [])],
        link_to(order),
        calendars=calendars.cancellations(order, lines),
    )


def _what_comes_back(lines: list[Line]) -> list[str]:
    return list(dict.fromkeys(_of_its_credit(line) for line in lines if line.by_credit))


def _of_its_credit(line: Line) -> str:
    if line.membership_id:
        return gettext(
            "Your membership paid for it, and it no longer counts as one of your classes."
        )
    balance = balances.that_paid_for(line)
    if balance.is_open and not balance.grant.has_expired(clock.now()):
        return gettext("Each credit that you used is back under its code.")
    return gettext("The credit that paid for it is no longer valid, so it cannot be used again.")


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
    shop = catalogue.current()
    return f"{shop.name_of(date.product)}, {shop.when(date.starts_at)}"


def _with_passes(order: Order, subject: str, text: str, lines: list[Line]) -> Letter:
    files = [calendars.of_bookings(order)] if lines else []
    return Letter(order.email, subject, [text], link_to(order), passes=lines, calendars=files)
