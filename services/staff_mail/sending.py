"""Send one of these emails. They are English, and no part of any order's or customer's history."""

from collections.abc import Callable
from datetime import timedelta

from gateways import clock
from gateways.mail import Outbox
from models import Job
from models.jobs import JobKind
from rules.language import speaking
from services.mail import post
from services.mail.post import Letter
from services.staff_mail import alerts, sales, summaries

_NEWS_FOR = timedelta(days=3)

WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_ALERT: alerts.letter,
    JobKind.MAIL_SALE: sales.letter,
    JobKind.MAIL_SUMMARY: summaries.letter,
}


@speaking(None)
def send(outbox: Outbox, job: Job) -> None:
    # An alert tells only of what still needs attention, so it does not grow stale.
    is_stale = job.kind is not JobKind.MAIL_ALERT and job.created_at < clock.now() - _NEWS_FOR
    if not is_stale and (letter := WRITERS[job.kind](job)):
        outbox.send(post.compose(letter, job))
