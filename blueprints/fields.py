"""The fields of our forms. Each reads what people really type, and shows it back as they did."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from wtforms import Field, RadioField, SelectField, SelectMultipleField, ValidationError, widgets
from wtforms.form import BaseForm

from rules import numbers
from rules.billing import clean_address, clean_vat_number
from rules.emails import clean_email
from rules.errors import invalid
from rules.language import gettext, lazy_gettext
from rules.money import LARGEST_AMOUNT, to_major, to_minor
from rules.text import NAME_LENGTH, one_line
from rules.years import YEARS

REQUIRED = lazy_gettext("This is required.")
NOT_A_DAY = "Give a day as year-month-day, such as 2030-03-26."
_LONGEST_EMAIL = 320
_LOCAL_MOMENT = "%Y-%m-%dT%H:%M"  # as a browser's date-and-time input has it


class TypedField(Field):
    """A field that has its default when left blank.

    A subclass's `read` parses the text, or raises ValueError with a sentence for the user.
    """

    widget: Any = widgets.TextInput()
    attributes: Mapping[str, str] = {}
    blank: Any = None
    data: Any

    def __init__(self, label: str, *, required: bool = False, **more: Any) -> None:
        more["render_kw"] = {**self.attributes, "required": required, **more.get("render_kw", {})}
        super().__init__(label, **{"default": self.blank} | more)
        self._required = required

    def process_formdata(self, valuelist: list[Any]) -> None:
        self.data = self.default
        if text := "".join(valuelist[:1]).strip():
            self.data = self.read(text)
        elif self._required:
            raise ValueError(str(REQUIRED))

    def read(self, text: str) -> Any:
        return text

    def show(self) -> str:
        return "" if self.data is None else str(self.data)

    def _value(self) -> str:
        return str(self.raw_data[0]) if self.raw_data else self.show()


class Text(TypedField):
    attributes: Mapping[str, str] = {"dir": "auto"}
    blank: Any = ""

    def __init__(self, label: str, *, longest: int | None = NAME_LENGTH, **more: Any) -> None:
        super().__init__(label, **more)
        self._longest = longest

    def read(self, text: str) -> str:
        return self._within_length(one_line(text))

    def _within_length(self, text: str) -> str:
        if self._longest and len(text) > self._longest:
            raise ValueError(gettext("Use at most %(most)d characters.", most=self._longest))
        return text


class Paragraphs(Text):
    widget: Any = widgets.TextArea()

    def read(self, text: str) -> str:
        return self._within_length(text.replace("\r\n", "\n"))


class Lines(TypedField):
    widget = widgets.TextArea()
    attributes: Mapping[str, str] = {"dir": "auto"}
    blank: Any = ()

    def read(self, text: str) -> list[str]:
        return [line.strip() for line in text.splitlines() if line.strip()]

    def show(self) -> str:
        return "\n".join(self.data)


class CommaList(TypedField):
    blank: Any = ()

    def read(self, text: str) -> list[str]:
        return re.findall(r"[^\s,;]+", text)

    def show(self) -> str:
        return ", ".join(self.data)


class Email(TypedField):
    widget = widgets.EmailInput()
    blank: Any = ""

    def read(self, text: str) -> str:
        if len(text) > _LONGEST_EMAIL:
            raise ValueError(gettext("That is too long for an email address."))
        return clean_email(text)


class PostalAddress(Paragraphs):
    def read(self, text: str) -> str:
        return clean_address(text)


class VatNumber(Text):
    def read(self, text: str) -> str:
        return clean_vat_number(text)


class Day(TypedField):
    """For staff, so its message is not translated."""

    widget = widgets.DateInput()

    def read(self, text: str) -> date:
        try:
            return date.fromisoformat(text)
        except ValueError:
            raise ValueError(NOT_A_DAY) from None


class Whole(TypedField):
    attributes: Mapping[str, str] = {"inputmode": "numeric"}

    def __init__(
        self, label: str, between: tuple[int, int] | None = None, unit: str = "", **more: Any
    ) -> None:
        super().__init__(label, **more)
        self._between, self._unit = between, unit

    def read(self, text: str) -> int:
        number = numbers.read_whole(text, self._unit)
        if self._between and not self._between[0] <= number <= self._between[1]:
            least, most = (f"{each:,}" for each in self._between)
            raise ValueError(
                gettext("Give a number from %(least)s to %(most)s.", least=least, most=most)
            )
        return number


class Rate(TypedField):
    attributes: Mapping[str, str] = {"inputmode": "decimal"}

    def read(self, text: str) -> Any:
        return numbers.read_rate(text)

    def show(self) -> str:
        """Drops the last 0 of 1.170, which `read` would find ambiguous."""
        text = f"{self.data:f}" if isinstance(self.data, Decimal) else super().show()
        return re.sub(r"(\.\d\d)0$", r"\1", text)


class Percentage(Rate):
    def read(self, text: str) -> Any:
        return super().read(text.removesuffix("%"))


class Amount(Rate):
    """In major units. If it has no `currency`, it takes that of its form's currency field."""

    def __init__(self, label: str, currency: str = "", **more: Any) -> None:
        super().__init__(label, **more)
        self.currency = currency

    def show(self) -> str:
        has_cents = isinstance(self.data, Decimal) and self.data % 1
        return f"{self.data:.2f}" if has_cents else super().show()

    def read(self, text: str) -> Any:
        return text  # `pre_validate` parses it, once the form's currency is known

    def pre_validate(self, form: BaseForm) -> None:
        if isinstance(self.data, str):
            try:
                self.data = numbers.read_amount(self.data, self.currency or form["currency"].data)
            except ValueError as error:
                raise ValidationError(str(error)) from None


def in_minor_units(field: Amount, currency: str) -> int:
    if field.data > to_major(LARGEST_AMOUNT, currency):
        raise invalid(field.name, "That is more than one payment can be.")
    if field.data < 0:
        raise invalid(field.name, "Give an amount of 0 or more.")
    try:
        return to_minor(field.data, currency)
    except ValueError as error:
        raise invalid(field.name, str(error)) from None


def as_moment(field: TypedField, zone: ZoneInfo) -> datetime | None:
    if not field.data:
        return None
    try:
        moment = datetime.strptime(field.data, _LOCAL_MOMENT).replace(tzinfo=zone)
    except ValueError:
        moment = None
    if not (moment and moment.year in YEARS):
        raise invalid(field.name, "Give a date with a time, such as 2030-03-09T10:00.")
    return moment.astimezone(UTC)


def as_typed(moment: datetime | None, zone: ZoneInfo) -> str | None:
    """The reverse of `as_moment`."""
    return moment.astimezone(zone).strftime(_LOCAL_MOMENT) if moment else None


def as_choices(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in sorted(values)}


class Choice(SelectField):
    def pre_validate(self, form: BaseForm) -> None:
        try:
            super().pre_validate(form)
        except ValidationError:
            raise ValidationError(gettext("Choose one of these.")) from None


class Radios(Choice, RadioField):
    pass


class Ticks(SelectMultipleField):
    option_widget = widgets.CheckboxInput()
