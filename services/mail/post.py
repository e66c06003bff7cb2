"""Turn a letter into an email, as text and as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr

from flask import current_app

from gateways import clock
from models import Job, Line, Order, Receipt
from rules.qr import qr_png
from rules.text import one_line
from services.catalogue import catalogue
from services.context import settings
from services.mail.calendars import CalendarFile
from services.payments import documents

_LONGEST_LINE = 76  # that RFC 2047 allows to hold an encoded word


@dataclass(frozen=True)
class Letter:
    to: str
    subject: str
    paragraphs: Sequence[str]
    link: tuple[str, str] | None = None  # its label and its URL
    receipt: Order | None = None
    passes: Sequence[Line] = ()
    documents: Sequence[Receipt] = ()
    calendars: Sequence[CalendarFile] = ()
    unsubscribe_url: str | None = None
    why_sent: str = ""  # said beside that link


def compose(letter: Letter, job: Job) -> EmailMessage:
    name, address = parseaddr(sender := settings().mail_from or "")
    # A raw header is sent as it is set here. Python's own folding can lose a space between
    # encoded words, and would encode a long URL so that mail programs see no link.
    message = EmailMessage(policy.SMTP.clone(refold_source="none"))
    if name.isascii():
        message["From"] = sender
    else:
        message.set_raw("From", f"{_encoded('From', name)}\r\n <{address}>")
    message["To"] = letter.to
    message.set_raw("Subject", _encoded("Subject", one_line(letter.subject)))
    message["Date"] = format_datetime(clock.now())
    # The same on every try, so a mailbox can drop the copy if a crash makes us send one.
    domain = address.rpartition("@")[2]
    message.set_raw("Message-ID", f"<{job.id}.{job.created_at:%Y%m%d%H%M%S%f}@{domain}>")
    message["Auto-Submitted"] = "auto-generated"
    if letter.unsubscribe_url:
        message.set_raw("List-Unsubscribe", f"<{letter.unsubscribe_url}>")
        message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    message.set_content(_render("mail/letter.txt", letter), cte="quoted-printable")
    message.add_alternative(_render("mail/letter.html", letter), "html", cte="quoted-printable")
    # Real attachments, which a reader that blocks images still lets the buyer open.
    for code in (line.pass_code or "" for line in letter.passes):
        name, content_id = f"pass-{code}.png", f"<{code}@pass>"
        message.add_attachment(qr_png(code), "image", "png", filename=name, cid=content_id)
    for each in letter.documents:
        content, name = documents.as_pdf(each), f"{each.number}.pdf"
        message.add_attachment(content, "application", "pdf", filename=name)
    for file in letter.calendars:
        params = {"charset": "utf-8", "method": file.method}
        message.add_attachment(file.content, "text", "calendar", filename=file.name, params=params)
    return message


def _encoded(header: str, text: str) -> str:
    """Text that looks like an encoded word is encoded too, or a reader would decode it."""
    charset = "us-ascii" if text.isascii() and "=?" not in text else "utf-8"
    return Header(text, charset, _LONGEST_LINE, header).encode(linesep="\r\n")


def _render(template: str, letter: Letter) -> str:
    return current_app.jinja_env.get_template(template).render(
        letter=letter, shop=catalogue.current_if_any()
    )
