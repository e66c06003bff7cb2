"""Turn a letter into an email, as text and as HTML."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from typing import NamedTuple

from flask import current_app

from gateways import clock
from gateways.pdf import TypesetterFailed
from models import Job, Line, Order, Receipt
from models.jobs import JobKind
from rules.catalogue import Catalogue
from rules.colours import palette
from rules.language import language
from rules.qr import qr_png
from rules.storefront import Brand, TypeStyle
from rules.text import one_line
from services.catalogue import catalogue, logo
from services.context import accounts, settings
from services.mail.calendars import CalendarFile
from services.orders.consents import Confirmed
from services.payments import documents

_LONGEST_LINE = 76  # that RFC 2047 allows to hold an encoded word
_LOGO_ID = "logo@shop"
_TRIES_FOR_A_PDF = 3
# Few mail programs load fonts, so headings get the nearest that a reader is likely to have.
_SANS = "system-ui,-apple-system,'Segoe UI',Roboto,sans-serif"
_HEADING_FONTS = {
    TypeStyle.WARM: "Georgia,serif",
    TypeStyle.CLASSIC: "'Iowan Old Style','Palatino Linotype',Palatino,Georgia,serif",
    TypeStyle.MODERN: "'Avenir Next','Helvetica Neue',Arial,sans-serif",
    TypeStyle.ROUNDED: f"ui-rounded,'Arial Rounded MT Bold',Nunito,{_SANS}",
    TypeStyle.SYSTEM: _SANS,
}

log = logging.getLogger(__name__)


class Note(NamedTuple):
    title: str
    body: str  # the owner's Markdown


class Row(NamedTuple):
    text: str
    figure: str = ""
    links: Sequence[tuple[str, str]] = ()
    is_total: bool = False


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]


@dataclass(frozen=True)
class Letter:
    to: str
    subject: str
    paragraphs: Sequence[str]
    link: tuple[str, str] | None = None  # its label and its URL
    # The heading and a line under it. If it is None, the subject is the heading.
    heading: tuple[str, str] | None = None
    notes: Sequence[Note] = ()
    receipt: Order | None = None
    passes: Sequence[Line] = ()
    consents: Sequence[Confirmed] = ()
    documents: Sequence[Receipt] = ()
    calendars: Sequence[CalendarFile] = ()
    unsubscribe_url: str | None = None
    why_sent: str = ""  # said beside that link
    # These are only for staff.
    sections: Sequence[Section] = ()
    turn_off: tuple[str, str] | None = None  # a link, beside `why_sent`
    is_test: bool = False


def compose(letter: Letter, job: Job) -> EmailMessage:
    shop = catalogue.current_if_any()
    brand = shop.brand if shop else Brand()
    name, address = parseaddr(sender := accounts().mail_from or "")
    # A raw header is sent as it is set here. Python's own folding can lose a space between
    # encoded words, and would encode a long URL so that mail programs see no link.
    message = EmailMessage(policy.SMTP.clone(refold_source="none"))
    if name.isascii():
        message["From"] = sender
    else:
        message.set_raw("From", f"{_encoded('From', name)}\r\n <{address}>")
    message["To"] = letter.to
    if brand.email:
        message["Reply-To"] = brand.email
    subject = f"[Test] {letter.subject}" if letter.is_test else letter.subject
    message.set_raw("Subject", _encoded("Subject", one_line(subject)))
    message["Date"] = format_datetime(clock.now())
    # The same on every try, so a mailbox can drop the copy if a crash makes us send one.
    domain = address.rpartition("@")[2]
    message.set_raw("Message-ID", f"<{job.id}.{job.created_at:%Y%m%d%H%M%S%f}@{domain}>")
    message["Auto-Submitted"] = "auto-generated"
    if letter.unsubscribe_url:
        message.set_raw("List-Unsubscribe", f"<{letter.unsubscribe_url}>")
        message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    _add_bodies(message, letter, shop, brand)
    # Real attachments, which a reader that blocks images still lets the buyer open.
    for code in (line.pass_code or "" for line in letter.passes):
        name, content_id = f"pass-{code}.png", f"<{code}@pass>"
        message.add_attachment(qr_png(code), "image", "png", filename=name, cid=content_id)
    _attach_documents(message, letter, job)
    for file in letter.calendars:
        params = {"charset": "utf-8", "method": file.method}
        message.add_attachment(file.content, "text", "calendar", filename=file.name, params=params)
    message["Content-Language"] = language()  # last, or it would move into the first part
    return message


def _attach_documents(message: EmailMessage, letter: Letter, job: Job) -> None:
    """Passes and news do not wait long for a PDF, whose document is on the order's page too."""
    try:
        for each in letter.documents:
            content, name = documents.as_pdf(each), f"{each.number}.pdf"
            message.add_attachment(content, "application", "pdf", filename=name)
    except TypesetterFailed:
        if job.kind is JobKind.MAIL_DOCUMENTS or job.tries < _TRIES_FOR_A_PDF:
            raise
        log.exception("An email goes without its PDF. Run `holdfirst doctor`.")


def _encoded(header: str, text: str) -> str:
    """Text that looks like an encoded word is encoded too, or a reader would decode it."""
    charset = "us-ascii" if text.isascii() and "=?" not in text else "utf-8"
    return Header(text, charset, _LONGEST_LINE, header).encode(linesep="\r\n")


def _add_bodies(
    message: EmailMessage, letter: Letter, shop: Catalogue | None, brand: Brand
) -> None:
    jinja, picture = current_app.jinja_env, logo.of(brand)
    words = {"letter": letter, "shop": shop, "brand": brand}
    looks = {
        "light": palette(brand.colour),
        "dark": palette(brand.colour, dark=True),
        "sans": _SANS,
        "heading_font": _HEADING_FONTS[brand.type_style],
        "logo": picture,
        "logo_id": _LOGO_ID,
        "home": f"{settings().public_url}/",
    }
    message.set_content(jinja.get_template("mail/letter.txt").render(words), cte="quoted-printable")
    html = jinja.get_template("mail/letter.html").render(words | looks)
    message.add_alternative(html, "html", cte="quoted-printable")
    # Inside the HTML part, it shows where remote images are blocked, and is not an attachment.
    if picture and (part := message.get_body(("html",))):
        part.add_related(picture.png, "image", "png", cid=f"<{_LOGO_ID}>")
        part.set_param("type", "text/html")
