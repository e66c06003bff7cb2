"""Which language an email is written in, and its links open in."""

from collections.abc import Callable
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

from models import Job, Membership, Subscriber, WaitlistEntry
from models.database import db
from models.jobs import JobKind
from rules.language import spoken
from services.catalogue import catalogue
from services.classes import waitlist_requests
from services.customers import customers, sign_in_links
from services.grants import membership_state

FOR_STAFF = (JobKind.MAIL_PASSWORD, JobKind.MAIL_NEWS_TEST)
_PAGES_THAT_REMEMBER = ("/orders/", "/pay/", "/gift-cards/", "/waitlist/")


class _Reader(Protocol):
    @property
    def email(self) -> str: ...
    @property
    def language(self) -> str | None: ...


class _Person(NamedTuple):
    email: str
    language: str | None = None


def language_for(job: Job) -> str | None:
    """The first language that is known, of these in turn.

    They are the order's, that of the job's subject, that of the request that queued the job, and
    that of the reader's newest order.
    """
    if job.kind in FOR_STAFF or (shop := catalogue.current_if_any()) is None:
        return None
    if not shop.is_multilingual:
        return shop.language
    if job.order and job.order.language:
        return shop.offered(job.order.language)
    reader = _READERS.get(job.kind, lambda job: job.order)(job) or _Person("")
    return shop.offered(
        reader.language or job.details.get("language") or customers.last_language_of(reader.email)
    )


def link_in_language(url: str) -> str:
    """The URL with the email's language, so that its page does not follow the browser's."""
    parts = urlsplit(url)
    if not (spoken() and catalogue.current().is_multilingual):
        return url
    if parts.path.startswith(_PAGES_THAT_REMEMBER):
        return url
    return f"{url}{'&' if parts.query else '?'}lang={spoken()}"


def _member(job: Job) -> _Reader:
    membership = db.session.get_one(Membership, job.subject_id)
    return _Person(membership.email, membership_state.language_of(membership))


def _signing_in(job: Job) -> _Reader | None:
    link = sign_in_links.by_secret(job.occasion)
    return _Person(link.email) if link else None


def _customer(job: Job) -> _Reader | None:
    customer = customers.find(job.details["customer"])
    return _Person(customer.email) if customer else None


# How to find an email's reader. For any other kind, it is the buyer of the job's order.
_READERS: dict[JobKind, Callable[[Job], _Reader | None]] = {
    JobKind.MAIL_WAIT_REQUEST: lambda job: waitlist_requests.by_secret(job.occasion),
    JobKind.MAIL_WAITING: lambda job: db.session.get(WaitlistEntry, job.subject_id),
    JobKind.MAIL_WAIT_OVER: lambda job: db.session.get(WaitlistEntry, job.subject_id),
    JobKind.MAIL_CONSENT: lambda job: db.session.get(Subscriber, job.subject_id),
    JobKind.MAIL_NURTURE: lambda job: db.session.get(Subscriber, job.subject_id),
    JobKind.MAIL_MEMBERSHIP: _member,
    JobKind.MAIL_NEW_PRICE: _member,
    JobKind.MAIL_SIGN_IN: _signing_in,
    JobKind.MAIL_NEWS: _customer,
}
