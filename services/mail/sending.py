"""Send the email that a job asks for, and record that it went."""

from gateways import clock
from gateways.mail import Outbox
from models import Job, SentMail
from models.database import transaction
from models.inserts import insert_unread
from models.timeline import TimelineKind
from rules.actors import WORKER
from services import jobs, locks, timeline
from services.locks import lock
from services.mail import post, unsent
from services.mail.letters import WRITERS
from services.mail.post import Letter


def send(outbox: Outbox, job: Job) -> None:
    order = locks.read_by_id(job.order_id) if job.order_id else None
    letter = WRITERS[job.kind](job)
    if letter and letter.to:
        outbox.send(post.compose(letter, job))
    if order:
        buyer = order.email
        with lock(order) as locked:
            unsent.finish(locked, job)  # at once: a crash before this commit sends a copy
            if letter and letter.to:
                timeline.record(locked, TimelineKind.MAIL_SENT, WORKER, letter.subject)
                if letter.to != buyer:  # a gift card
                    _record(letter, job)
    elif letter and letter.to:
        with transaction(rereading=False):
            jobs.mark_done(job)
            _record(letter, job)


def _record(letter: Letter, job: Job) -> None:
    about = {"kind": job.kind, "subject_id": job.subject_id}
    insert_unread(SentMail, email=letter.to, subject=letter.subject, at=clock.now(), **about)
