"""Forms whose problems are shown beside their fields, with what was typed kept."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from flask import g, render_template, request
from pydantic import BaseModel, ConfigDict, ValidationError

from blueprints.errors import STATUSES
from rules.emails import Email
from rules.errors import FieldsInvalid, Invalid, ShopError
from rules.problems import problems_in
from rules.text import Name


class Form(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)


class NameForm(Form):
    name: Name = ""


class EmailForm(Form):
    email: Email


Filled = TypeVar("Filled", bound=Form)


def is_posted() -> bool:
    return request.method == "POST"


def filled_in(*names: str) -> dict[str, Any]:
    """These fields, or all, without those left blank."""
    return {
        name: value
        for name in names or request.form
        if (value := request.form.get(name, "").strip())
    }


def read(model: type[Filled]) -> Filled:
    try:
        return model.model_validate(filled_in())
    except ValidationError as error:
        raise FieldsInvalid(problems_in(error)) from None


def version_of(saved: object) -> str:
    """An edit form carries this as `seen`."""
    return hashlib.sha256(repr(saved).encode()).hexdigest()[:16]


def refuse_if_stale(saved: object, wanted: object) -> None:
    """A page left open must not undo a later edit. A double click finds its own edit there."""
    if request.form.get("seen") != version_of(saved) and wanted != saved:
        raise Invalid(
            "This has been changed since you opened the page, so nothing is saved. Open it again "
            "from the menu, and make your change there."
        )


@contextmanager
def showing_problems(prefix: str = "") -> Iterator[None]:
    """A refusal ends the block, and `page` then shows it.

    `prefix` is what a place has before its field.
    """
    try:
        yield
    except FieldsInvalid as error:
        g.status, g.problems = 422, {}
        for place, problem in error.problems:
            field = place.removeprefix(prefix).partition("[")[0]
            sentence = (
                "This is required."
                if problem == "is required"
                else problem[0].upper() + problem[1:]
            )
            if field in request.form or field in request.files:
                g.problems.setdefault(field, sentence)
            else:
                # A place within the thing being edited would only be jargon.
                is_own = prefix and place.split(".")[:2] == prefix.split(".")[:2]
                said = sentence if is_own and problem != "is required" else f"{place}: {problem}"
                g.problems[""] = f"{g.problems.get('', '')} {said}".strip()
    except ShopError as error:
        g.status, g.problems = STATUSES[error.name], {"": str(error)}


def page(template: str, **values: Any) -> tuple[str, int]:
    return render_template(template, **values), g.get("status", 200)
