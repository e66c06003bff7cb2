"""Send the email that a job asks for, and record that it went."""

from gateways.mail import Outbox
from models import Job
from models.timeline import TimelineKind
from rules.actors import WORKER
from services import locks, timeline
from services.locks import lock
from services.mail import post, unsent
from services.mail.letters import WRITERS


def send(outbox: Outbox, job: Job) -> None:
    order = locks.read_by_id(job.order_id) if job.order_id else None
    letter = WRITERS[job.kind](job)
    if letter and letter.to:
        outbox.send(post.compose(letter, job))
    if order:
        with lock(order) as locked:
            unsent.finish(locked, job)  # at once: a crash before this commit sends a copy
            if letter and letter.to:
                timeline.record(locked, TimelineKind.MAIL_SENT, WORKER, letter.subject)
