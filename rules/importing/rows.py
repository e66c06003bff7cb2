"""A row of a file, and what is known and asked about it."""

import re
from dataclasses import dataclass, field

from rules.importing.layout import ANYWAY, BLANKS, NO


@dataclass
class Row:
    number: int
    cells: list[str]
    fields: dict[str, str]  # by role
    answer: str | None
    # What its deciding values mean, by role. One that is not settled is None.
    meanings: dict[str, str | None] = field(default_factory=dict)
    waits_for_value: bool = False
    # Why it may not be imported. Staff can overrule each of these but a fault.
    left_out: str = ""
    doubts: list[str] = field(default_factory=list)
    fault: str = ""
    notes: list[str] = field(default_factory=list)
    came_before: bool = False

    @property
    def name(self) -> str:
        first = self.fields.get("name") or self.fields.get("first_name", "")
        last = self.fields.get("last_name", "")
        # Beside a surname, a name may be just the first one.
        is_whole = not last or (self.fields.get("name") and _words(last) <= _words(first))
        return first if is_whole else f"{first} {last}".strip()

    @property
    def email(self) -> str:
        return self.text_of("email")

    def text_of(self, role: str) -> str:
        text = self.fields.get(role, "")
        return "" if text.casefold() in BLANKS else text

    @property
    def is_out(self) -> bool:
        return self.answer == NO or (bool(self.left_out) and self.answer != ANYWAY)

    @property
    def why_out(self) -> str:
        return self.left_out or "you said so"

    @property
    def question(self) -> str:
        if self.is_out:
            return ""
        return self.fault or ("" if self.answer else "; ".join(self.doubts))

    @property
    def comes_in(self) -> bool | None:
        """None while it is undecided."""
        if self.is_out:
            return False
        return None if self.question or self.waits_for_value else True


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.casefold()))
