"""Who did something."""

from dataclasses import dataclass
from enum import StrEnum


class ActorKind(StrEnum):
    BUYER = "buyer"
    STAFF = "staff"
    KEY = "key"
    WEBHOOK = "webhook"
    SWEEP = "sweep"
    WORKER = "worker"


@dataclass(frozen=True)
class Actor:
    kind: ActorKind
    name: str  # as the timeline shows it

    @property
    def is_buyer(self) -> bool:
        return self.kind is ActorKind.BUYER

    @property
    def acts_for_the_shop(self) -> bool:
        return self.kind in (ActorKind.STAFF, ActorKind.KEY)


def staff_actor(name: str) -> Actor:
    return Actor(ActorKind.STAFF, name)


def key_actor(name: str) -> Actor:
    return Actor(ActorKind.KEY, f"API key {name}")


BUYER = Actor(ActorKind.BUYER, "buyer")
WEBHOOK = Actor(ActorKind.WEBHOOK, "webhook")
SWEEP = Actor(ActorKind.SWEEP, "sweep")
WORKER = Actor(ActorKind.WORKER, "worker")
COMMAND_LINE = staff_actor("command line")
