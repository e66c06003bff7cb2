"""Signs and delivers events. Tests can hold them back, and then drop, repeat or reorder them."""

import hmac
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import requests

from sandbox.shapes import Json, new_id

Mode = Literal["send", "hold", "drop"]
Post = Callable[[bytes, dict[str, str]], int]

# Test mode retries three times, though over hours and not seconds.
_RETRY_GAPS = (1, 3, 9)
_TIMEOUT_SECONDS = 20


@dataclass(eq=False)
class Parcel:
    event: Json
    due: float
    tries: int = 0


def signature(payload: bytes, secret: str, timestamp: int) -> str:
    digest = hmac.new(secret.encode(), b"%d.%s" % (timestamp, payload), "sha256").hexdigest()
    return f"t={timestamp},v1={digest}"


def _subject_of(event: Json) -> object:
    return (event.get("related_object") or event["data"]["object"])["id"]


def post_to(url: str) -> Post:
    def post(payload: bytes, headers: dict[str, str]) -> int:
        try:
            return requests.post(
                url, payload, headers=headers, timeout=_TIMEOUT_SECONDS
            ).status_code
        except requests.RequestException:
            return 0

    return post


class Courier:
    def __init__(self, secret: str, post: Post | None) -> None:
        self.secret, self.live_secret, self.post = secret, secret, post
        self.deaf_modes: set[bool] = set()  # each `livemode` whose last endpoint was deleted
        self.mode: Mode = "send" if post else "hold"
        self.delay = 0.0
        self.copies = 1
        self.events: list[Json] = []
        self._queue: list[Parcel] = []
        self._on_the_road: set[Parcel] = set()
        self._changed = threading.Condition()

    def accept(self, event: Json) -> None:
        with self._changed:
            self.events.append(event)
            is_dropped = self.mode == "drop" or event["livemode"] in self.deaf_modes
            for _ in range(0 if is_dropped else self.copies):
                self._queue.append(Parcel(event, time.monotonic() + self.delay))
            self._changed.notify_all()

    def take_held(self) -> list[Json]:
        """Empty the queue, oldest first. Whatever the caller does not then deliver is dropped."""
        with self._changed:
            held, self._queue = self._queue, []
        return [parcel.event for parcel in held]

    def deliver(self, event: Json, *, under_new_id: bool = False) -> int:
        """The endpoint's status, or 0 if it did not answer."""
        payload = json.dumps(
            event | {"id": new_id("evt")} if under_new_id else event, indent=2
        ).encode()
        secret = self.live_secret if event["livemode"] else self.secret
        # Real time, whatever the account's clock says: that is what the SDK checks its age against.
        signed = signature(payload, secret, int(time.time()))
        headers = {"Stripe-Signature": signed, "Content-Type": "application/json"}
        return self.post(payload, headers) if self.post else 0

    def send_next(self, patience: float) -> None:
        with self._changed:
            parcel = self._changed.wait_for(self._next_due, patience)
            if parcel is None:
                return
            self._queue.remove(parcel)
            self._on_the_road.add(parcel)
        delivered = 200 <= self.deliver(parcel.event) < 300
        with self._changed:
            self._on_the_road.remove(parcel)
            if not delivered and parcel.tries < len(_RETRY_GAPS):
                retry_at = time.monotonic() + _RETRY_GAPS[parcel.tries]
                self._queue.append(Parcel(parcel.event, retry_at, parcel.tries + 1))
            self._changed.notify_all()

    def wait_for_completion(self, session_id: str, patience: float) -> None:
        """Checkout waits for the answer to `checkout.session.completed` before it redirects."""

        def answered() -> bool:
            unanswered = (p for p in (*self._queue, *self._on_the_road) if not p.tries)
            return all(_subject_of(parcel.event) != session_id for parcel in unanswered)

        with self._changed:
            if self.mode == "send":
                self._changed.wait_for(answered, patience)

    def _next_due(self) -> Parcel | None:
        due = (parcel for parcel in self._queue if parcel.due <= time.monotonic())
        return next(due, None) if self.mode == "send" else None
