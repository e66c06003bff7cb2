"""Emails that are about no order or date: links to sign in, and offers."""

from collections.abc import Callable

from gateways import clock
from models import Job, NurtureStep, StaffMember, Subscriber
from models.database import db
from models.jobs import JobKind
from rules.money import show
from services.catalogue import catalogue
from services.context import absolute_url
from services.customers import purchases, sign_in_links
from services.mail.post import Letter
from services.nurture import nurture
from services.staff import team


def _sign_in(job: Job) -> Letter | None:
    link = sign_in_links.by_secret(job.key.rpartition(":")[2])
    to_book = job.details.get("to_book")
    if link is None or not (to_book or purchases.orders_of(link.email, None)):
        return None
    url = sign_in_links.url_of(link)
    if to_book:
        text = (
            "Confirm that this is your address, and then finish your order. This link works once, "
            "for an hour. If you did not ask for it, you can ignore it."
        )
        return Letter(link.email, "Confirm your address", [text], ("Confirm", f"{url}?to=book"))
    text = (
        "This link opens your orders. It works once, for an hour. If you did not ask for it, "
        "you can ignore it."
    )
    return Letter(link.email, "Your link to your orders", [text], ("Open your orders", url))


def _password(job: Job) -> Letter | None:
    if (member := db.session.get(StaffMember, job.subject_id)) is None:
        return None
    link = ("Choose a password", team.password_link(member))
    if member.password_hash:
        text = "This link works once, for an hour. If you did not ask for it, you can ignore it."
        return Letter(member.email, "Reset your password", [text], link)
    text = f"You have been given the {member.role} role. This link works once, for a week."
    return Letter(member.email, "You are invited to join the staff", [text], link)


def _consent(job: Job) -> Letter | None:
    person = db.session.get(Subscriber, job.subject_id)
    if person is None or person.confirmed_at or nurture.has_bought(person):
        return None
    url = nurture.consent_url(person)
    text = (
        "Someone, we hope you, asked us to send offers to this address. If it was not you, "
        "do nothing, and you will hear no more."
    )
    return Letter(person.email, "Do you want our offers?", [text], ("Yes, send me offers", url))


def _nurture_step(job: Job) -> Letter | None:
    """Consent and purchase are looked at now, not when the step was queued."""
    person, due = (
        db.session.get(Subscriber, job.subject_id),
        db.session.get(NurtureStep, job.details["step"]),
    )
    if not (person and due) or person.unsubscribed_at or nurture.has_bought(person):
        return None
    paragraphs, url = [due.message], absolute_url("/pricing")
    if due.percent or due.amount:
        code = nurture.personal_code(job, person, due)
        worth = f"{code.percent}%" if code.percent else show(code.amount or 0, code.currency or "")
        until = catalogue.current().when(code.expires_at or clock.now())
        paragraphs.append(
            f"Your code {code.code} takes {worth} off one order, with this email address, "
            f"until {until}."
        )
        url += f"?code={code.code}"
    stop = nurture.unsubscribe_url(person)
    return Letter(
        person.email, due.subject, paragraphs, ("Go to the shop", url), unsubscribe_url=stop
    )


WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_SIGN_IN: _sign_in,
    JobKind.MAIL_PASSWORD: _password,
    JobKind.MAIL_CONSENT: _consent,
    JobKind.MAIL_NURTURE: _nurture_step,
}
