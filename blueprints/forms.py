"""The base of our forms, which show problems beside their fields and consequences beforehand."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from flask import render_template, request
from flask_wtf import FlaskForm
from wtforms import PasswordField

from blueprints import fields
from blueprints.errors import STATUSES
from rules.errors import FieldsInvalid, Invalid, ShopError, invalid
from rules.language import gettext, lazy_gettext
from rules.wording import as_sentence


class _NotAgreed(Exception):
    pass


class Form(FlaskForm):  # type: ignore[misc]
    class Meta:
        csrf = False  # every POST is checked before it reaches a form

    consequences: Sequence[str] = ()
    agree_with = ""
    _status: int | None = None

    def __init__(self, *, edits: object = None, sent: bool = True, **more: Any) -> None:
        """`edits` is the saved value that the form changes, by which a stale page is detected.

        `sent` is false if the request belongs to another form on the same page.
        """
        super().__init__(**more if sent else {"formdata": None} | more)
        self._edits, self._sent = edits, sent

    @classmethod
    def extended(cls, more_fields: Mapping[str, object]) -> type[Self]:
        """A subclass with more fields, for those that depend on the shop's data."""
        return type(cls.__name__, (cls,), dict(more_fields))

    def is_submitted(self) -> bool:
        return self._sent and request.method == "POST"

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Catch a service's refusal, or a question from `ask_first`, for `page` to show."""
        try:
            yield
        except _NotAgreed:
            pass
        except FieldsInvalid as error:
            for place, problem in error.problems:
                self.add_problem(place, problem)
        except ShopError as error:
            self.form_errors.append(str(error))
            self._status = STATUSES[error.name]

    def add_problem(self, place: str, problem: str) -> None:
        sentence = as_sentence(str(fields.REQUIRED if problem == "is required" else problem))
        if field := next((each for each in self if each.name == place), None):
            field.errors = [*field.errors, sentence]
        else:
            self.form_errors.append(sentence)

    def ask_first(self, consequences: Sequence[str], button: str) -> None:
        """Stop to show the consequences, unless there are none or these have been agreed to."""
        if "agreed" in request.form and not consequences:
            raise Invalid(
                gettext("Something has changed since that question, so nothing is done yet.")
            )
        if consequences and request.form.get("agreed") != version_of(list(consequences)):
            self.consequences, self.agree_with = list(consequences), button
            raise _NotAgreed

    @property
    def seen(self) -> str | None:
        """The version of what it edits, as it was when the page was first opened."""
        if self._edits is None:
            return None
        return request.form.get("seen") or version_of(self._edits)

    def refuse_if_stale(self, wanted: object) -> None:
        """A page left open must not undo a later edit."""
        if request.form.get("seen") != version_of(self._edits) and wanted != self._edits:
            raise Invalid(
                "This has been changed since you opened the page, so nothing is saved. Open it "
                "again from the menu, and make your change there."
            )

    def require_valid(self) -> None:
        """For a form that is a button in a list, and has no page to show a problem on."""
        if not self.validate():
            raise Invalid(next(field.errors[0] for field in self if field.errors))

    def page(self, template: str, **values: Any) -> tuple[str, int]:
        status = self._status or (422 if self.errors else 200)
        return render_template(template, form=self, **values), status


class NameForm(Form):
    name = fields.Text(lazy_gettext("Name"))


class EmailForm(Form):
    email = fields.Email(lazy_gettext("Email"), required=True)


class ProofForm(Form):
    """Asks staff for their password again, before a change that could hand over the shop."""

    proof = PasswordField("Your password")


class MoveForm(Form):
    date = fields.Radios(lazy_gettext("Move to"))

    def chosen(self) -> str:
        """The date's ref. The move itself checks whether that date still has room."""
        if not self.date.data:
            raise invalid("date", gettext("Choose the date to move to."))
        return str(self.date.data)


def is_posted() -> bool:
    return request.method == "POST"


def version_of(saved: object) -> str:
    return hashlib.sha256(repr(saved).encode()).hexdigest()[:16]
