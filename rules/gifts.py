"""Whom a gift card is for. It is kept as its line's name and answers, and is erased with them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from rules.emails import clean_email
from rules.language import gettext

LONGEST_MESSAGE = 500
_FURTHEST_AHEAD = timedelta(days=366)


@dataclass(frozen=True)
class Gift:
    email: str = ""  # if empty, the buyer hands the card over
    message: str = ""
    day: str = ""  # as year-month-day; if empty, it is sent at once

    @classmethod
    def of(cls, answers: Mapping[str, str]) -> Self:
        return cls(**{name: answers.get(name, "") for name in cls.__dataclass_fields__})

    @property
    def answers(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value}

    def problem(self, today: date) -> str | None:
        if len(self.message) > LONGEST_MESSAGE:
            return gettext(
                "The message can have at most %(most)d characters.", most=LONGEST_MESSAGE
            )
        if not self.email:
            return (
                gettext("To have it sent on that day, give their email address.")
                if self.day
                else None
            )
        try:
            clean_email(self.email)
        except ValueError as error:
            return str(error)
        try:
            ahead = date.fromisoformat(self.day) - today if self.day else timedelta()
        except ValueError:
            return gettext("Give the day as year-month-day, such as 2030-12-24.")
        # The buyer's today may be the shop's yesterday.
        if not -timedelta(1) <= ahead <= _FURTHEST_AHEAD:
            return gettext("Choose a day from today up to a year ahead.")
        return None
