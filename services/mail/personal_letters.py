"""Emails that are about no order or date: links to sign in, offers and news."""

from collections.abc import Callable

from gateways import clock
from models import Job, News, NurtureStep, StaffMember, Subscriber
from models.database import db
from models.jobs import JobKind
from rules.language import gettext
from rules.money import show
from rules.tax import rate_label
from services.catalogue import catalogue
from services.context import absolute_url
from services.customers import purchases, sign_in_links
from services.mail.order_words import link_to
from services.mail.post import Letter
from services.nurture import news, steps, subscribers
from services.staff import team


def _sign_in(job: Job) -> Letter | None:
    link = sign_in_links.by_secret(job.occasion)
    to_book = job.details.get("to_book")
    if link is None or not (to_book or purchases.orders_of(link.email, None)):
        return None
    url = sign_in_links.url_of(link)
    if to_book:
        text = gettext(
            "Confirm that this is your address, and then finish your order. This link works once, "
            "for an hour. If you did not ask for it, you can ignore it."
        )
        subject, button = gettext("Confirm your address"), (gettext("Confirm"), f"{url}?to=book")
    elif link.back:
        text = gettext(
            "This link signs you in, and leads back to your order. It works once, for an hour. "
            "If you did not ask for it, you can ignore it."
        )
        subject, button = gettext("Your link to sign in"), (gettext("Sign in"), url)
    else:
        text = gettext(
            "This link opens your orders. It works once, for an hour. If you did not ask for it, "
            "you can ignore it."
        )
        subject, button = gettext("Your link to your orders"), (gettext("Open your orders"), url)
    return Letter(link.email, subject, [text], button)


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
    if person is None or person.confirmed_at or subscribers.has_bought(person):
        return None
    url = subscribers.consent_url(person)
    text = gettext(
        "Someone, we hope you, asked us to send offers to this address. If it was not you, "
        "do nothing, and you will hear no more."
    )
    return Letter(
        person.email,
        gettext("Do you want our offers?"),
        [text],
        (gettext("Yes, send me offers"), url),
    )


def _nurture_step(job: Job) -> Letter | None:
    """Consent and purchase are looked at now, not when the step was queued."""
    person, due = (
        db.session.get(Subscriber, job.subject_id),
        db.session.get(NurtureStep, job.details["step"]),
    )
    if not (person and due) or person.unsubscribed_at or subscribers.has_bought(person):
        return None
    paragraphs, url = [due.message], absolute_url("/pricing")
    if due.percent or due.amount:
        code = steps.personal_code(job, person, due)
        worth = (
            rate_label(str(code.percent))
            if code.percent
            else show(code.amount or 0, code.currency or "")
        )
        until = catalogue.current().when(code.expires_at or clock.now())
        paragraphs.append(
            gettext(
                "Your code %(code)s takes %(amount)s off one order, with this email address, "
                "until %(when)s.",
                code=code.code,
                amount=worth,
                when=until,
            )
        )
        url += f"?code={code.code}"
    stop = subscribers.unsubscribe_url(person)
    return Letter(
        person.email,
        due.subject,
        paragraphs,
        (gettext("Go to the shop"), url),
        unsubscribe_url=stop,
        why_sent=gettext("You asked us for offers."),
    )


def _news(job: Job) -> Letter | None:
    written = db.session.get(News, job.subject_id)
    if not (written and (order := news.order_to_write_to(written, job.details["customer"]))):
        return None
    return Letter(
        order.email,
        written.subject,
        [written.message],
        link_to(order),
        unsubscribe_url=news.unsubscribe_url(order.customer_id),
        why_sent=_why_news(catalogue.current().name_of(written.product)),
    )


def _news_test(job: Job) -> Letter | None:
    if (member := db.session.get(StaffMember, job.subject_id)) is None:
        return None
    return Letter(
        member.email,
        f"Test: {job.details['subject']}",
        [job.details["message"], "This is a test. Each owner's button opens their own order."],
        ("View your order", absolute_url("/account")),
        unsubscribe_url=news.unsubscribe_url(None),
        why_sent=_why_news(job.details["product"]),
    )


def _why_news(product: str) -> str:
    # Translators: %(name)s is a product that they have bought.
    return gettext("We are writing because you have %(name)s.", name=product)


WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_SIGN_IN: _sign_in,
    JobKind.MAIL_PASSWORD: _password,
    JobKind.MAIL_CONSENT: _consent,
    JobKind.MAIL_NURTURE: _nurture_step,
    JobKind.MAIL_NEWS: _news,
    JobKind.MAIL_NEWS_TEST: _news_test,
}
