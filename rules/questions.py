"""What a class asks of each seat."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# As in a catalogue file: the text of an optional question, or a table with the fields below.
QuestionEntry = str | dict[str, Any]


@dataclass(frozen=True)
class Question:
    text: str
    required: bool = False
    choices: Sequence[str] = ()

    @property
    def entry(self) -> QuestionEntry:
        if not (self.required or self.choices):
            return self.text
        return {"text": self.text, "required": self.required, "choices": list(self.choices)}

    def takes(self, answer: str) -> bool:
        return not (answer and self.choices) or answer in self.choices


def questions_of(entries: Iterable[QuestionEntry]) -> list[Question]:
    return [Question(each) if isinstance(each, str) else Question(**each) for each in entries]


def unanswered(asked: Iterable[Question], answers: Mapping[str, str]) -> list[str]:
    return [each.text for each in asked if each.required and not answers.get(each.text)]
