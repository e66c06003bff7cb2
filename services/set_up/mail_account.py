"""Give the shop a mail server. One is saved only after it has taken a test message."""

from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid

from gateways import clock, mail
from models import StaffMember
from rules.accounts import MAIL_FROM, SMTP_URL
from rules.errors import Invalid
from services.catalogue import catalogue
from services.context import absolute_url, accounts
from services.set_up import stored_accounts


def connect(smtp_url: str, sender: str, owner: StaffMember) -> None:
    stored_accounts.refuse_if_fixed(SMTP_URL)
    if MAIL_FROM in accounts().fixed:  # it is saved too, in case the server stops setting it
        sender = accounts().mail_from or sender
    _send_test(smtp_url, sender, owner)
    values = {SMTP_URL: smtp_url, MAIL_FROM: sender}
    stored_accounts.save(values, owner.actor, "Set the shop's mail server")


def send_test(owner: StaffMember) -> None:
    given = accounts()
    if not (given.smtp_url and given.mail_from):
        raise Invalid("The shop has no mail server yet.")
    _send_test(given.smtp_url, given.mail_from, owner)


def _send_test(smtp_url: str, sender: str, owner: StaffMember) -> None:
    message = EmailMessage(policy.SMTP)
    message["From"], message["To"] = sender, owner.email
    message["Subject"] = "A test message from your shop"
    message["Date"] = format_datetime(clock.now())
    message["Message-ID"] = make_msgid(domain=message["From"].addresses[0].domain)
    message.set_content(
        f"{catalogue.current().name} can send email.\n\n"
        "If this message was in your spam folder, buyers' emails will be too. Your mail provider "
        "can tell you which SPF and DKIM records to add to your domain.\n\n"
        f"{absolute_url('/staff/setup')}\n",
        cte="quoted-printable",
    )
    try:
        mail.send_now(smtp_url, message)
    except mail.MailError as error:
        raise Invalid(f"The test message was not sent. {error}") from None
