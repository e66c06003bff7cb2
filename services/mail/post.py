"""Turn a letter into an email, as text and as HTML, and send it."""

from collections.abc import Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr

from flask import current_app

from gateways import clock, mail
from models import Job, Line, Order
from rules.text import one_line
from services.aftersale.passes import qr_png
from services.context import settings
from services.shop import catalogue


@dataclass(frozen=True)
class Letter:
    to: str
    subject: str
    paragraphs: Sequence[str]
    link: tuple[str, str] | None = None  # its label and its URL
    receipt: Order | None = None
    passes: Sequence[Line] = ()
    calendar: bytes | None = None
    unsubscribe_url: str | None = None


def send(letter: Letter, job: Job) -> None:
    mail.send(settings().smtp_url or "", _compose(letter, job))


def _compose(letter: Letter, job: Job) -> EmailMessage:
    sender = settings().mail_from or ""
    message = EmailMessage()
    message["From"], message["To"] = sender, letter.to
    message["Subject"] = one_line(letter.subject).replace("=?", "= ?")  # or it would be decoded
    message["Date"] = format_datetime(clock.now())
    # The same on every try, so a mailbox can drop the copy if a crash makes us send one.
    domain = parseaddr(sender)[1].rpartition("@")[2]
    message["Message-ID"] = f"<{job.id}.{job.created_at:%Y%m%d%H%M%S%f}@{domain}>"
    message["Auto-Submitted"] = "auto-generated"
    if letter.unsubscribe_url:
        message["List-Unsubscribe"] = f"<{letter.unsubscribe_url}>"
        message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    message.set_content(_render("mail/letter.txt", letter), cte="quoted-printable")
    message.add_alternative(_render("mail/letter.html", letter), "html", cte="quoted-printable")
    # Real attachments, which a reader that blocks images still lets the buyer open.
    for code in (line.pass_code or "" for line in letter.passes):
        name, content_id = f"pass-{code}.png", f"<{code}@pass>"
        message.add_attachment(qr_png(code), "image", "png", filename=name, cid=content_id)
    if letter.calendar:
        message.add_attachment(
            letter.calendar, "text", "calendar", filename="classes.ics", params={"charset": "utf-8"}
        )
    # Folding a long URL in a header would encode it, and mail programs would not see a link.
    message.policy = message.policy.clone(max_line_length=998)
    return message


def _render(template: str, letter: Letter) -> str:
    return current_app.jinja_env.get_template(template).render(
        letter=letter, shop=catalogue.current_if_any()
    )
