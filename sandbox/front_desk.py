"""What every API request passes through: its key, idempotency, rate limits and planted faults."""

import json
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from sandbox.account import Account
from sandbox.errors import ApiError, BadParameter, injected
from sandbox.shapes import Json

_KEY_LASTS = 24 * 3600
_LONGEST_KEY = 255


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: str
    key: str | None
    live: bool
    at: float = field(default_factory=time.monotonic, compare=False)


@dataclass(frozen=True)
class Answer:
    status: int
    body: str
    replayed: bool = False


@dataclass
class Fault:
    """Applies to the next `times` requests whose "METHOD /path" matches the pattern `on`."""

    on: str
    status: int | None = None  # answer with this error
    lose: bool = False  # or hang up with no answer
    delay: float = 0  # seconds
    when: Literal["before", "after"] = "before"  # the work is done
    times: int = 1


class _Locked(ApiError):
    pass


class AnswerLost(Exception):
    pass


@dataclass
class _Remembered:
    call: Call
    until: int
    answer: Answer | None = None  # None while the first request is still running


class FrontDesk:
    def __init__(self, account: Account) -> None:
        self.faults: list[Fault] = []
        self.calls: list[Call] = []
        self._account = account
        self._keys: dict[tuple[bool, str | None], _Remembered] = {}
        self._creations: deque[float] = deque()
        self._changing: set[str] = set()
        self._lock = threading.Lock()

    def handle(self, call: Call, work: Callable[[], Json]) -> Answer:
        with self._lock:
            fault = self._next_fault(call)
        if fault.when == "before" and fault.lose:
            time.sleep(fault.delay)
            raise AnswerLost
        try:
            if fault.status and fault.status < 500:
                raise injected(fault.status)
            answer = self._replay(call) or self._run(call, work, fault)
        except ApiError as error:
            answer = _refusal(error)
        if fault.when == "after":
            time.sleep(fault.delay)
        if fault.lose:
            raise AnswerLost
        return answer

    def forget_keys(self) -> None:
        with self._lock:
            self._keys = {key: it for key, it in self._keys.items() if it.answer is None}

    def _next_fault(self, call: Call) -> Fault:
        for fault in self.faults:
            if fault.times and re.search(fault.on, f"{call.method} {call.path}"):
                fault.times -= 1
                return fault
        return Fault(on="")

    def _replay(self, call: Call) -> Answer | None:
        with self._lock:
            self._limit_rate(call)
            if call.key is None or call.method != "POST":
                return None
            if len(call.key) > _LONGEST_KEY:
                raise ApiError("An idempotency key has at most 255 characters.")
            first = self._keys.get((call.live, call.key))
            if first is None or first.until < self._account.now():
                self._keys[call.live, call.key] = _Remembered(
                    call, self._account.now() + _KEY_LASTS
                )
                return None
        if first.call != call:
            raise ApiError(
                "This key was first used with other parameters.", kind="idempotency_error"
            )
        if first.answer is None:
            raise injected(409)
        return Answer(first.answer.status, first.answer.body, replayed=True)

    def _run(self, call: Call, work: Callable[[], Json], fault: Fault) -> Answer:
        try:
            with self._holding_its_object(call, fault), self._account.lock:
                self._account.run_timers()
                skipped = fault.status and fault.when == "before"
                answer = Answer(200, "" if skipped else json.dumps(work()))
        except (BadParameter, _Locked):
            self._keys.pop((call.live, call.key), None)
            raise
        except ApiError as error:
            answer = _refusal(error)
        if fault.status:
            answer = _refusal(injected(fault.status))
        if call.key and call.method == "POST":
            self._keys[call.live, call.key].answer = answer  # a 500 too
        return answer

    @contextmanager
    def _holding_its_object(self, call: Call, fault: Fault) -> Iterator[None]:
        """While a request changes an object, any other on that object is refused, even a read."""
        subject = next(iter(re.findall(r"\b(?:pi|cs)_\w+", call.path)), None)
        with self._lock:
            if subject in self._changing:
                raise _Locked("Another request holds this object.", 429, code="lock_timeout")
            mine = {subject} if subject and call.method == "POST" else set()
            self._changing |= mine
        try:
            time.sleep(fault.delay if fault.when == "before" else 0)
            yield
        finally:
            with self._lock:
                self._changing -= mine

    def _limit_rate(self, call: Call) -> None:
        most = self._account.switches.creations_per_second
        if most is None or (call.method, call.path) != ("POST", "/v1/checkout/sessions"):
            return
        while self._creations and self._creations[0] < time.monotonic() - 1:
            self._creations.popleft()
        if len(self._creations) >= most:
            raise ApiError("Too many requests.", 429, code="rate_limit")
        self._creations.append(time.monotonic())


def _refusal(error: ApiError) -> Answer:
    return Answer(error.status, json.dumps(error.body))
