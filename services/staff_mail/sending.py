"""Send one of these emails. They are English, and no part of any order's or customer's history."""

from collections.abc import Callable

from gateways.mail import Outbox
from models import Job
from models.jobs import JobKind
from rules.language import speaking
from services.mail import post
from services.mail.post import Letter
from services.staff_mail import alerts, sales, summaries

WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_ALERT: alerts.letter,
    JobKind.MAIL_SALE: sales.letter,
    JobKind.MAIL_SUMMARY: summaries.letter,
}


@speaking(None)
def send(outbox: Outbox, job: Job) -> None:
    if letter := WRITERS[job.kind](job):
        outbox.send(post.compose(letter, job))
