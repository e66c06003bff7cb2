"""Mail over SMTP."""

import re
import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

_USUAL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
# RFC 5321's for the end of a message. Giving up on a server that then accepts it sends a copy.
_TIMEOUT_SECONDS = 600
_TIMEOUT_TO_SIGN_IN = 60
_TIMEOUT_WHILE_SOMEONE_WAITS = 15
# A server may wait for the recipient before it refuses our own account or sender. Mail that is
# refused so must still go out once the owner has put that right.
_SIGN_IN_FIRST = 530
_SEND_THE_MESSAGE = 354
_ADDRESS = re.compile(rb"\S+@\S+")
_ABOUT_THE_SENDER = re.compile(rb"^5\.1\.[78]\b|sender|authenticat", re.IGNORECASE)
_NO_SUCH_MAILBOX = re.compile(rb"^5\.1\.|user unknown|unknown user|no such", re.IGNORECASE)
_ABOUT_OUR_RIGHTS = re.compile(rb"^5\.7\.|relay", re.IGNORECASE)
_CAUSES = {
    smtplib.SMTPAuthenticationError: "It does not accept the user name and password.",
    smtplib.SMTPSenderRefused: "It needs a user name and password, or does not allow this sender.",
    smtplib.SMTPNotSupportedError: "It offers no encryption, or no signing in, on that port.",
    smtplib.SMTPServerDisconnected: "It hung up or fell silent, so the port may be wrong.",
    ssl.SSLCertVerificationError: "Its certificate is not valid for that name.",
    socket.gaierror: "Its name was not found.",
    ConnectionRefusedError: "Nothing listens on that port.",
    TimeoutError: "It did not answer in time. Some hosting companies block the ports for mail.",
}


class MailError(Exception):
    """Its message never has an email address in it, so it is safe to log."""


class RecipientRefused(MailError):
    """The refusal is permanent, so trying again is no use."""


class ServerUnusable(MailError):
    """No message can be sent, so this one is not to blame, however long that lasts."""


class Unanswered(MailError):
    """The message was sent and no answer came, so it may have been delivered."""


class _Smtp(smtplib.SMTP):
    """smtplib's errors do not say how far a message had got."""

    last_code = 0

    def getreply(self) -> tuple[int, bytes]:
        self.last_code, text = super().getreply()
        return self.last_code, text


class _SmtpOverTls(_Smtp, smtplib.SMTP_SSL):
    pass


class Outbox:
    """Sends over one connection, which is opened for the first message and after any failure."""

    def __init__(self, smtp_url: str, timeout: float = _TIMEOUT_SECONDS) -> None:
        self._url, self._timeout, self._connection = smtp_url, timeout, ExitStack()
        self._server: _Smtp | None = None

    def send(self, message: EmailMessage) -> None:
        with _translated_errors():
            if self._server is None:
                self._server = self._connection.enter_context(_signed_in(self._url, self._timeout))
            try:
                # `send_message` would put a > before each line that begins with "From".
                sender, to = (message[name].addresses[0].addr_spec for name in ("From", "To"))
                self._server.sendmail(sender, [to], message.as_bytes())
            except OSError:
                is_unanswered = self._server.last_code == _SEND_THE_MESSAGE
                self.close()
                if is_unanswered:
                    raise Unanswered("The mail server took it, but gave no answer.") from None
                raise

    def close(self) -> None:
        self._server = None
        self._connection.close()


def send_now(smtp_url: str, message: EmailMessage) -> None:
    with closing(Outbox(smtp_url, _TIMEOUT_WHILE_SOMEONE_WAITS)) as outbox:
        outbox.send(message)


def check(smtp_url: str) -> None:
    with _translated_errors(), _signed_in(smtp_url, _TIMEOUT_WHILE_SOMEONE_WAITS) as server:
        server.ehlo_or_helo_if_needed()


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except smtplib.SMTPRecipientsRefused as error:
        [(code, text)] = error.recipients.values()
        if code < 500:
            raise MailError(f"The mail server answered {code}.") from None
        if code != _SIGN_IN_FIRST and _blames_recipient(_ADDRESS.sub(b"", text)):
            raise RecipientRefused(f"The mail server refuses the address ({code}).") from None
        raise ServerUnusable(f"The mail server answered {code}.") from None
    except smtplib.SMTPResponseException as error:
        answer = f"The mail server answered {error.smtp_code}."
        if isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500:
            raise MailError(answer) from None
        raise ServerUnusable(f"{answer} {_CAUSES.get(type(error), '')}".strip()) from None
    except OSError as error:
        cause = _CAUSES.get(type(error), f"The error was {type(error).__name__}.")
        raise ServerUnusable(f"The mail server could not be used. {cause}") from None


def _blames_recipient(text: bytes) -> bool:
    if _ABOUT_THE_SENDER.search(text):
        return False
    return bool(_NO_SUCH_MAILBOX.search(text)) or not _ABOUT_OUR_RIGHTS.search(text)


@contextmanager
def _signed_in(smtp_url: str, timeout: float) -> Iterator[_Smtp]:
    url = urlsplit(smtp_url)
    host, port = url.hostname or "", url.port or _USUAL_PORTS[url.scheme]
    at_first = min(timeout, _TIMEOUT_TO_SIGN_IN)
    server = (
        _SmtpOverTls(host, port, timeout=at_first, context=ssl.create_default_context())
        if url.scheme == "smtps"
        else _Smtp(host, port, timeout=at_first)
    )
    with closing(server):
        if url.scheme == "smtp+starttls":
            server.starttls(context=ssl.create_default_context())
        if url.username:
            server.login(unquote(url.username), unquote(url.password or ""))
        assert server.sock
        connection = server.sock
        connection.settimeout(timeout)
        yield server
        # A failed goodbye must not make us send an accepted message again.
        with suppress(OSError):
            connection.settimeout(at_first)
            server.quit()
