"""The log: one JSON object to a line, with no secrets, private links or email addresses."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime

# What the current request or task is about.
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
order_id: ContextVar[str | None] = ContextVar("order_id", default=None)

# Our own messages hold none of these, but a library's exception may.
_PRIVATE = re.compile(
    r"""[^\s"'<>(),=\[\]]{1,64}@[\w.-]+
    | \b(?:[sr]k_(?:test|live)|whsec|hf|cs_(?:test|live))_[\w+/=-]+
    | (?<=DETAIL:\ ).*
    | /(?:orders|pay|passes|buy|codes|gift-cards|password|sign-in|confirm|stop|waitlist)/
      (?!<) (?![\w/]+\.(?:py|html)) [^\s"']+
    | (?<=\?)\w+=[^\s"']+""",
    re.VERBOSE,
)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "from": record.name,
            "message": _PRIVATE.sub("[hidden]", super().format(record)),
            "request": request_id.get(),
            "order": order_id.get(),
            **getattr(record, "facts", {}),
        }
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def start(*, requests: bool = True) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("holdfirst").setLevel(logging.INFO if requests else logging.WARNING)
    # The development server would log each URL whole, with its token.
    logging.getLogger("werkzeug").handlers = []
