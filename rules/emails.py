"""Email addresses: one spelling for each."""

from typing import Annotated

from email_validator import EmailNotValidError, validate_email
from pydantic import AfterValidator, StringConstraints

from rules.language import ENGLISH, gettext, language


def clean_email(text: str) -> str:
    """The address in its one spelling. Raises ValueError, with the reason, if it is not valid."""
    if "=?" in text:  # mail software would decode what follows into another address
        raise ValueError(gettext("An email address cannot contain =?."))
    try:
        address = validate_email(
            text.strip(), check_deliverability=False, allow_smtputf8=False, test_environment=True
        )
    except EmailNotValidError:
        if language() == ENGLISH:  # the library's reasons are more exact, but only in English
            raise
        raise ValueError(
            gettext("That is not a valid email address. Check it for typing mistakes.")
        ) from None
    # In practice every mailbox ignores case, so two spellings must not make two customers.
    return (address.ascii_email or address.normalized).lower()


def normalised(text: str) -> str:
    """For looking someone up. It accepts an invalid address, which then matches nobody."""
    try:
        return clean_email(text)
    except ValueError:
        return text.strip().lower()


def mailbox_of(email: str) -> str:
    """The same for all addresses that reach one mailbox, so that +tags cannot get round a limit."""
    name, _, domain = email.rpartition("@")
    name = name.partition("+")[0]
    if domain in ("gmail.com", "googlemail.com"):
        name, domain = name.replace(".", ""), "gmail.com"
    return f"{name}@{domain}"


Email = Annotated[str, StringConstraints(max_length=320), AfterValidator(clean_email)]
