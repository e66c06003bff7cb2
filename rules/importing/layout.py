"""What one kind of file can say, and the answers that staff give about a file."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import BaseModel

from rules.passes import bare

if TYPE_CHECKING:
    from rules.importing.rows import Row

PEOPLE = {"name", "first_name", "last_name", "email"}
IGNORE = "ignore"  # the role of a column that is not needed
YES, NO = "yes", "no"
ANYWAY = "anyway"  # of a row that its values would leave out
MOST_IN_A_ROW = 1000

# Only words with one meaning belong in a list. Any other is asked about.
YES_WORDS = {"yes", "y", "true", "✓", "✔"}
NO_WORDS = {"no", "n", "false"}
BLANKS = {"", "-", "–", "—", "n/a", "na", "none", "null"}
# Headings of columns that change nothing, in any kind of file.
NOTES_AND_CONTACTS = (
    "Notes, Note, Comments, Comment, Remarks, Phone, Phone number, Telephone, Mobile, Address, "
    "Postcode, City, Country, Company"
)


class Answers(BaseModel):
    columns: dict[int, str] = {}  # each one's role, by its index
    values: dict[str, dict[str, str]] = {}  # by role, and then by value
    # By row number. Yes settles only the doubts about a row, so its status can still leave it out.
    rows: dict[int, str] = {}


@dataclass(frozen=True)
class Deciding:
    """A column whose values change what comes in, or a question that many rows share."""

    # A value's meaning, or None if it is not sure. It is also given the column's other values,
    # and the system that the file came from.
    sure: Callable[[str, Collection[str], str | None], str | None]
    # The meanings that are words, each with what it does.
    words: Mapping[str, str]
    counts: str = ""  # what a number counts, if a meaning can be one
    leaves_out: bool = False  # "no" keeps its row out
    # If it is not simply a column: the rows that it concerns, each with its value. They have their
    # meanings for the roles that the layout lists before this one.
    found_in: Callable[[Sequence["Row"]], Iterable[tuple["Row", str]]] | None = None
    # Why a value is asked about, if there is more to say than that it is not known.
    why_asked: Callable[[str], str] = lambda _: ""

    def can_mean(self, meaning: str) -> bool:
        return meaning in self.words or bool(self.counts and whole_number(meaning) == meaning)


@dataclass(frozen=True)
class Layout:
    # Each role that a column can have, with the headings that mean it, the most telling first.
    headings: Mapping[str, str]
    deciding: Mapping[str, Deciding]
    # The exports that are known, each with sets of headings that give it away.
    sources: Mapping[str, Sequence[set[str]]] = field(default_factory=dict)
    # The role that says how many, and the one that joins rows together.
    quantity: str = ""
    group: str = ""
    # Headings of columns that change nothing. Any other that has no role is asked about.
    harmless: str = ""
    ignores_constants: bool = True  # whether a column with one value throughout is harmless
    # Words that put a row in doubt wherever they stand in it.
    warnings: Collection[str] = ()
    # Each person has an email address, so totals and notes need not be told from people by their
    # shape.
    goes_by_email: bool = False

    def guess(self, cells: Sequence[str]) -> dict[str, int]:
        present = [bare(cell) for cell in cells]
        best = {
            role: next((name for name in known if name in present), None)
            for role, known in self._known.items()
        }
        return {role: present.index(name) for role, name in best.items() if name}

    def headings_in(self, cells: Sequence[str]) -> int:
        """How many are known, or 0 if the row is no header."""
        guess = self.guess(cells)
        return len(guess) if guess.keys() & PEOPLE and all("@" not in it for it in cells) else 0

    def is_harmless(self, heading: str) -> bool:
        return bare(heading) in map(bare, self.harmless.split(","))

    def source_of(self, headings: Sequence[str]) -> str | None:
        present = {bare(heading) for heading in headings}
        found = (name for name, signs in self.sources.items() if any(it <= present for it in signs))
        return next(found, None)

    @cached_property
    def _known(self) -> dict[str, list[str]]:
        return {role: [*map(bare, known.split(","))] for role, known in self.headings.items()}


def whole_number(text: str) -> str | None:
    # Not "1.000", which is one to some and a thousand to others.
    found = re.fullmatch(r"\+?(\d{1,9})([.,]00?)?(e\+00)?", text, re.IGNORECASE)
    return str(int(found[1])) if found and int(found[1]) <= MOST_IN_A_ROW else None
