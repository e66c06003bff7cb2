"""Read a spreadsheet in a process of its own, whose memory and time the kernel limits."""

import json
import logging
import resource
import subprocess
import sys
import threading
from pathlib import Path

from rules.errors import Invalid
from rules.sheet_limits import Sheet

log = logging.getLogger(__name__)

_MEGABYTES, _CPU_SECONDS = 500, 20
_SECONDS = 60  # on a busy machine
_MOST_CHARACTERS = 40_000_000  # since the caller holds them too
_TOO_MUCH = (
    f"The file cannot be read within {_MEGABYTES} MB of memory and {_CPU_SECONDS} seconds. It may "
    "have very long cells, or a stray one far from the rest. Copy its rows into a new sheet."
)

_one_at_a_time = threading.Lock()


def read_sheets(content: bytes) -> dict[str, Sheet]:
    try:
        with _one_at_a_time:
            reader = subprocess.run(
                [sys.executable, "-m", __name__],
                cwd=Path(__file__).parents[1],
                input=content,
                capture_output=True,
                timeout=_SECONDS,
                check=True,
            )
    except subprocess.SubprocessError as error:
        log.warning("A spreadsheet was not read: %s", error)
        raise Invalid(_TOO_MUCH) from None
    if isinstance(answer := json.loads(reader.stdout), str):
        raise Invalid(answer)
    return {name: [(number, cells) for number, cells in rows] for name, rows in answer.items()}


def _read_under_limits() -> str:
    from rules import sheets  # only this process needs its libraries

    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEGABYTES * 1_000_000,) * 2)
    try:
        answer = json.dumps(sheets.read_sheets(sys.stdin.buffer.read()), ensure_ascii=False)
    except Invalid as error:
        return json.dumps(str(error))
    return answer if len(answer) <= _MOST_CHARACTERS else json.dumps(_TOO_MUCH)


if __name__ == "__main__":
    sys.stdout.buffer.write(_read_under_limits().encode())
