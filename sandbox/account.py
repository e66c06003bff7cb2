"""One Stripe account's books, its clock, and its switches."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import stripe

from sandbox import shapes
from sandbox.errors import ApiError
from sandbox.methods import METHODS
from sandbox.shapes import Json

_DEEPEST_EXPANSION = 4


@dataclass
class Switches:
    """The account's settings, and both sides of what Stripe leaves unsaid."""

    methods: list[str] = field(default_factory=lambda: list(METHODS))
    # As on many new accounts: a session has it unless it says otherwise.
    managed_payments: bool = True
    session_turns_paid_on_capture: bool = True
    approval_outlives_page: bool = False
    # A session none of whose allowed methods is on: refused, or made with the account's others.
    missing_method_is_refused: bool = True
    # Whether the rest of a payment can be refunded once a dispute of part of it is lost.
    partial_loss_allows_refunds: bool = False
    cancelled_card_stays_attached: bool = True
    # Whether a debit has its balance transaction while it is on its way, or only once it is in.
    debit_is_booked_at_once: bool = True
    automatic_payouts: bool = True
    tax_country: str = "GB"  # where Stripe Tax finds every buyer to be
    # Permissions that the key lacks, such as "payment_intent_write". Without read, it has no write.
    key_lacks: list[str] = field(default_factory=list)
    takes_live_keys: bool = False
    charges_enabled: bool = True
    thin_payloads: bool = False
    creations_per_second: int | None = None
    subscribed_events: list[str] | None = None  # None for all


class Account:
    """Its test mode, which keeps the clock and the switches for both modes."""

    live = False

    def __init__(self, on_event: Callable[[Json], None]) -> None:
        self.lock = threading.RLock()
        self.switches = Switches()
        self.objects: dict[str, Json] = {}
        # What Stripe knows of an object but does not show, by the object's id.
        self.hidden: defaultdict[str, Json] = defaultdict(dict)
        self.stopped_at: float | None = None
        self._ahead = 0.0
        self._timers: list[tuple[int, Callable[[], object]]] = []
        self._next_timer = float("inf")
        self.on_event = on_event

    def now(self) -> int:
        return int((self.stopped_at or time.time()) + self._ahead)

    def advance(self, seconds: float) -> None:
        with self.lock:
            self._ahead += seconds
            self.run_timers()

    def at(self, moment: int, action: Callable[[], object]) -> None:
        self._timers.append((moment, action))
        self._next_timer = min(self._next_timer, moment)

    def run_timers(self) -> None:
        with self.lock:
            while self._next_timer <= (now := self.now()):
                due = sorted(
                    (timer for timer in self._timers if timer[0] <= now), key=lambda timer: timer[0]
                )
                self._timers = [timer for timer in self._timers if timer[0] > now]
                self._next_timer = min((moment for moment, _ in self._timers), default=float("inf"))
                for _, action in due:
                    action()

    def add(self, kind: type[stripe.StripeObject], **values: object) -> Json:
        made = shapes.new(kind, self.now(), live=self.live, **values)
        self.objects[made["id"]] = made
        return made

    def get(self, kind: str, object_id: str) -> Json:
        found = self.objects.get(object_id)
        if found is None or found["object"] != kind:
            raise ApiError(f"No such {kind}: '{object_id}'", 404, code="resource_missing")
        return found

    def all(self, kind: str) -> list[Json]:
        """Oldest first."""
        with self.lock:
            return [found for found in self.objects.values() if found["object"] == kind]

    def expanded(self, found: Json, paths: Iterable[str]) -> Json:
        for path in paths:
            if path.count(".") >= _DEEPEST_EXPANSION:
                raise ApiError("An expansion goes at most four levels deep.")
            name, _, rest = path.partition(".")
            if name not in found:
                raise ApiError(f"This property cannot be expanded ({name}).")
            if value := found[name]:
                inner = self.objects[value] if isinstance(value, str) else value
                found = found | {name: self.expanded(inner, [rest] if rest else [])}
        return found

    def announce(self, event_type: str, subject: Json) -> None:
        if (wanted := self.switches.subscribed_events) is not None and event_type not in wanted:
            return
        if self.switches.thin_payloads:
            thin = {"id": shapes.new_id("evt"), "object": "v2.core.event", "livemode": self.live}
            related = {"id": subject["id"], "type": subject["object"]}
            self.on_event(thin | {"type": f"v1.{event_type}", "related_object": related})
            return
        snapshot = json.loads(json.dumps(subject))
        event = shapes.new(stripe.Event, self.now(), type=event_type, data={"object": snapshot})
        event |= {"api_version": stripe.api_version, "pending_webhooks": 1}
        event["livemode"] = self.live
        self.on_event(event | {"request": {"id": None, "idempotency_key": None}})


class LiveAccount(Account):
    """The same account's live mode. It has its own objects, balance and events."""

    live = True

    def __init__(self, test: Account) -> None:
        super().__init__(test.on_event)
        self._test, self.lock, self.switches = test, test.lock, test.switches

    def now(self) -> int:
        return self._test.now()

    def at(self, moment: int, action: Callable[[], object]) -> None:
        self._test.at(moment, action)
