"""Requests that carry a file: who may send how much, and where it waits until it is read."""

from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

from flask import Flask, current_app, request
from flask.typing import ResponseReturnValue
from flask_login import current_user

from blueprints import capacity
from rules.errors import NoRoom
from services import disk
from services.context import settings

_ROOM_FOR_THE_FORM = 100_000
_IN_MEMORY = 1_000_000
_LIMITS: dict[object, int] = {}

View = TypeVar("View")


def takes_upload(megabytes: int) -> Callable[[View], View]:
    def mark(view: View) -> View:
        _LIMITS[view] = megabytes * 1_000_000
        return view

    return mark


class _Arriving(SpooledTemporaryFile[bytes]):
    """An upload's temporary file. It has no name on disk, so it goes however the request ends."""

    def write(self, data: Any) -> int:
        if self.tell() > _IN_MEMORY:  # another upload may be taking the same room
            disk.require_room(len(data))
        return super().write(data)


def install(app: Flask) -> None:
    class Request(app.request_class):  # type: ignore[name-defined,misc]
        def _get_file_stream(self, *_: object, **__: object) -> IO[bytes]:
            return _Arriving(_IN_MEMORY, dir=str(settings().data_dir))

    app.request_class = Request
    app.before_request(_receive)


def _receive() -> ResponseReturnValue | None:
    limit = _LIMITS.get(current_app.view_functions.get(request.endpoint or ""))
    if not (limit and request.method == "POST"):
        return None
    if not current_user.is_authenticated:  # first, so that they are not told that it is too large
        return current_app.login_manager.unauthorized()  # type: ignore[attr-defined,no-any-return]
    request.max_content_length = limit + _ROOM_FOR_THE_FORM
    body = request.stream  # this raises if the body is too large
    with capacity.waiting_for_client():
        try:
            if (size := request.content_length or 0) > _IN_MEMORY:
                disk.require_room(2 * size)
            request.files  # noqa: B018
        except NoRoom:
            while body.read(_IN_MEMORY):  # a browser shows no answer until it has sent everything
                pass
            raise
    return None
