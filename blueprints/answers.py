"""How a form is answered, and how one that is sent twice acts only once.

Each page has a random `once` value, which its forms send back. When a view ends in `done`, the form
is remembered by that value and by what was typed. A second copy is then only redirected to the same
place.
"""

import hashlib
import os
import secrets
from contextlib import suppress

from flask import Flask, flash, g, redirect, request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.datastructures import FileStorage
from werkzeug.wrappers import Response

from blueprints.errors import is_from_a_program
from rules.language import gettext
from services import submissions
from services.context import accounts

# These can differ between copies of one form.
_NOT_TYPED = ("csrf_token", "seen", "agreed")


def install(app: Flask) -> None:
    app.before_request(_redirect_a_second_copy)
    app.teardown_request(_drop_unless_done)
    app.add_template_global(once)


def done(message: str, url: str, *, sends_mail: bool = False) -> Response:
    flash(message, "done")
    if sends_mail:
        warn_unless_mail_works()
    if key := g.pop("submission", None):
        with suppress(SQLAlchemyError):  # the work is committed, so the answer must still say so
            submissions.finish(key, url)
    return redirect(url, 303)


def not_done(message: str, url: str) -> Response:
    flash(message, "problem")
    return redirect(url, 303)


def warn_unless_mail_works() -> None:
    if not accounts().smtp_url:
        flash(
            gettext("The shop has no mail server yet, so that email waits until it has one."),
            "problem",
        )


def once() -> str:
    """The page's random value.

    A form that is shown again, with a problem or a question, keeps it.
    """
    return str(g.setdefault("once", request.form.get("once") or secrets.token_hex(12)))


def submission_key() -> str:
    """The same for every copy of this form.

    An order stores it too, so that a copy cannot sell twice even after a crash.
    """
    typed = sorted(each for each in request.form.items(multi=True) if each[0] not in _NOT_TYPED)
    files = [(file.filename, _size_of(file)) for _, file in request.files.items(multi=True)]
    return _digest(once(), request.full_path, typed, files)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _size_of(file: FileStorage) -> int:
    size = file.stream.seek(0, os.SEEK_END)
    file.stream.seek(0)
    return size


def _redirect_a_second_copy() -> Response | None:
    # Reading a form uses up the body, and curl labels JSON as a form unless it is told otherwise.
    is_form = request.method == "POST" and not (request.routing_exception or is_from_a_program())
    if not (is_form and request.form.get("once")):
        return None
    key, form = submission_key(), _digest(once(), request.path)
    if led_to := submissions.begin(key, form):
        return done(
            gettext("That was done when you first sent it, and has not been done again."), led_to
        )
    g.submission = key
    return None


def _drop_unless_done(_error: BaseException | None) -> None:
    if key := g.pop("submission", None):
        with suppress(SQLAlchemyError):
            submissions.drop(key)
