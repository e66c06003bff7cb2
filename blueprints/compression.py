"""Send text compressed."""

import gzip

from flask import Blueprint, Response, request

from blueprints.capacity import IS_DOWNLOAD

blueprint = Blueprint("compression", __name__)

_TEXT = ("text/", "application/json", "image/svg+xml")
_WORTH_IT = 1000  # bytes
_LEVEL = 4  # a quick level, since nearly every answer is compressed each time


@blueprint.after_app_request
def _compress(response: Response) -> Response:
    is_text = (response.mimetype or "").startswith(_TEXT) and not request.environ.get(IS_DOWNLOAD)
    if (
        not is_text
        or (response.content_length or 0) < _WORTH_IT
        or response.status_code in (206, 304)
    ):
        return response
    response.vary.add("Accept-Encoding")
    if request.accept_encodings["gzip"] and not _could_probe_for_secrets():
        response.direct_passthrough = False
        response.set_data(gzip.compress(response.get_data(), _LEVEL))
        response.content_encoding = "gzip"
        if etag := response.get_etag()[0]:
            response.set_etag(etag, weak=True)
    return response


def _could_probe_for_secrets() -> bool:
    """Whether this could be a BREACH attack.

    Another site could have its guesses echoed beside a page's token, and tell a right one by the
    compressed size.
    """
    from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return from_elsewhere and bool(request.query_string or request.method == "POST")
