"""Send the email that a job asks for, and record that it went."""

from dataclasses import replace

from gateways import clock
from gateways.mail import Outbox
from models import Job, SentMail
from models.database import transaction
from models.inserts import insert_unread
from models.timeline import TimelineKind
from rules.actors import WORKER
from rules.language import speaking
from services import jobs, locks, timeline
from services.locks import lock
from services.mail import post, unsent
from services.mail.languages import language_for, link_in_language
from services.mail.letters import WRITERS
from services.mail.post import Letter


def send(outbox: Outbox, job: Job) -> None:
    order = locks.read_by_id(job.order_id) if job.order_id else None
    with speaking(language_for(job)):
        letter = WRITERS[job.kind](job)
        if letter and letter.to:
            outbox.send(post.compose(_with_links_in_language(letter), job))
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


def _with_links_in_language(letter: Letter) -> Letter:
    link, stop = letter.link, letter.unsubscribe_url
    return replace(
        letter,
        link=link and (link[0], link_in_language(link[1])),
        unsubscribe_url=stop and link_in_language(stop),
    )


def _record(letter: Letter, job: Job) -> None:
    about = {"kind": job.kind, "subject_id": job.subject_id}
    insert_unread(SentMail, email=letter.to, subject=letter.subject, at=clock.now(), **about)
