"""Mail over SMTP."""

import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

_USUAL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
_TIMEOUT_SECONDS = 60
# A server may wait for the recipient before it refuses our own account or sender. Mail that is
# refused so must still go out once the owner has put that right.
_SIGN_IN_FIRST = 530
_ADDRESS = re.compile(rb"\S+@\S+")
_ABOUT_THE_SENDER = re.compile(rb"^5\.1\.[78]\b|sender|authenticat", re.IGNORECASE)
_NO_SUCH_MAILBOX = re.compile(rb"^5\.1\.|user unknown|unknown user|no such", re.IGNORECASE)
_ABOUT_OUR_RIGHTS = re.compile(rb"^5\.7\.|relay", re.IGNORECASE)


class MailError(Exception):
    """Its message never holds an address, so it is fit for the log."""


class RecipientRefused(MailError):
    """For good, so trying again is no use."""


class Outbox:
    """Sends over one connection, which is opened for the first message and after any failure."""

    def __init__(self, smtp_url: str) -> None:
        self._url, self._connection = smtp_url, ExitStack()
        self._server: smtplib.SMTP | None = None

    def send(self, message: EmailMessage) -> None:
        with _translated_errors():
            self._server = self._server or self._connection.enter_context(_signed_in(self._url))
            try:
                # `send_message` would put a > before each line that begins with "From".
                sender, to = (message[name].addresses[0].addr_spec for name in ("From", "To"))
                self._server.sendmail(sender, [to], message.as_bytes())
            except OSError:
                self.close()
                raise

    def close(self) -> None:
        self._server = None
        self._connection.close()


def check(smtp_url: str) -> None:
    with _translated_errors(), _signed_in(smtp_url) as server:
        server.ehlo_or_helo_if_needed()


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except smtplib.SMTPRecipientsRefused as error:
        [(code, text)] = error.recipients.values()
        if code >= 500 and code != _SIGN_IN_FIRST and _blames_recipient(_ADDRESS.sub(b"", text)):
            raise RecipientRefused(f"The mail server refuses the address ({code}).") from None
        raise MailError(f"The mail server answered {code}.") from None
    except smtplib.SMTPResponseException as error:
        raise MailError(f"The mail server answered {error.smtp_code}.") from None
    except OSError as error:
        raise MailError(f"The mail server could not be used ({type(error).__name__}).") from None


def _blames_recipient(text: bytes) -> bool:
    if _ABOUT_THE_SENDER.search(text):
        return False
    return bool(_NO_SUCH_MAILBOX.search(text)) or not _ABOUT_OUR_RIGHTS.search(text)


@contextmanager
def _signed_in(smtp_url: str) -> Iterator[smtplib.SMTP]:
    url = urlsplit(smtp_url)
    host, port = url.hostname or "", url.port or _USUAL_PORTS[url.scheme]
    server = (
        smtplib.SMTP_SSL(host, port, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context())
        if url.scheme == "smtps"
        else smtplib.SMTP(host, port, timeout=_TIMEOUT_SECONDS)
    )
    with closing(server):
        if url.scheme == "smtp+starttls":
            server.starttls(context=ssl.create_default_context())
        if url.username:
            server.login(unquote(url.username), unquote(url.password or ""))
        yield server
        # A failed goodbye must not make us send an accepted message again.
        with suppress(OSError):
            server.quit()
