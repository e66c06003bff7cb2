"""Whom an invoice is made out to."""

from dataclasses import dataclass
from typing import Self

from rules.language import gettext
from rules.text import one_line

LONGEST_ADDRESS, _MOST_LINES = 300, 8
LONGEST_VAT_NUMBER = 40


def clean_address(text: str) -> str:
    lines = [line for line in map(one_line, text.splitlines()) if line]
    if len(address := "\n".join(lines)) > LONGEST_ADDRESS or len(lines) > _MOST_LINES:
        raise ValueError(
            gettext(
                "Use at most %(lines)d lines and %(characters)d characters.",
                lines=_MOST_LINES,
                characters=LONGEST_ADDRESS,
            )
        )
    return address


def clean_vat_number(text: str) -> str:
    """Checks its form and its check digits, but not whether it is registered."""
    if not text.strip():
        return ""
    if len(text) > LONGEST_VAT_NUMBER:
        raise ValueError(gettext("That is too long for a VAT number."))
    from stdnum import vatin
    from stdnum.exceptions import InvalidChecksum, ValidationError

    try:
        return str(vatin.validate("".join(text.split()).upper()))
    except InvalidChecksum:
        raise ValueError(gettext("That VAT number has a wrong digit. Please check it.")) from None
    except ValidationError:
        raise ValueError(
            gettext("Give a VAT number with its country's two letters first, such as DE136695976.")
        ) from None


@dataclass(frozen=True)
class Billing:
    company: str = ""
    address: str = ""
    vat_number: str = ""

    def if_given(self) -> Self | None:
        return self if any(vars(self).values()) else None


@dataclass(frozen=True)
class Addressee:
    """Whom a receipt or an invoice is addressed to."""

    name: str = ""
    email: str = ""
    company: str = ""
    address: str = ""
    vat_number: str = ""

    @property
    def wants_an_invoice(self) -> bool:
        return bool(self.company or self.address or self.vat_number)

    @property
    def text(self) -> str:
        vat = self.vat_number and gettext("VAT number %(number)s", number=self.vat_number)
        return "\n".join(filter(None, [self.company, self.name, self.address, vat, self.email]))

    def erased(self) -> Self:
        """Without personal details.

        A business's stay, since the law has sellers keep such invoices.
        """
        is_business = self.company or self.vat_number
        return type(self)(
            "", "", self.company, self.address if is_business else "", self.vat_number
        )
