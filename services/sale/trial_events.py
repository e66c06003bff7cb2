"""The events of a trial sale. The running shop notes them, and `doctor --sale` looks."""

from gateways import clock
from models.pulses import mark
from rules.stripe_facts import Event
from services import pulses
from services.shop import catalogue

EXPECTED = (
    "checkout.session.expired",
    "payment_intent.amount_capturable_updated",
    "payment_intent.canceled",
    "payment_intent.succeeded",
    "refund.created",
    "charge.refunded",
)


def label() -> str:
    """In the metadata of all that a trial makes, where a sale has its order's id."""
    return f"trial-{catalogue.shop_id()}"


def note(event: Event) -> None:
    if event.type in EXPECTED and (event.order or event.our_refund or "").startswith(label()):
        mark(_pulse(event.type), clock.now())


def missing() -> list[str]:
    heard = pulses.last()
    return [event_type for event_type in EXPECTED if _pulse(event_type) not in heard]


def forget() -> None:
    pulses.forget(*map(_pulse, EXPECTED))


def _pulse(event_type: str) -> str:
    return f"trial {event_type}"
