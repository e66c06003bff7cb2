"""Note the events of a trial sale as they arrive, for `doctor --sale` to check."""

from gateways import clock
from models.last_seen import mark
from rules.stripe_facts import Event
from services import last_seen
from services.catalogue import catalogue

EXPECTED = (
    "checkout.session.expired",
    "payment_intent.amount_capturable_updated",
    "payment_intent.canceled",
    "payment_intent.succeeded",
    "refund.created",
    "charge.refunded",
)


def label() -> str:
    """What a trial puts in Stripe's metadata, in the place of an order's id."""
    return f"trial-{catalogue.shop_id()}"


def note(event: Event) -> None:
    if event.type in EXPECTED and (event.order or event.our_refund or "").startswith(label()):
        mark(_name_of(event.type), clock.now())


def missing() -> list[str]:
    heard = last_seen.times()
    return [event_type for event_type in EXPECTED if _name_of(event_type) not in heard]


def forget() -> None:
    last_seen.forget(*map(_name_of, EXPECTED))


def _name_of(event_type: str) -> str:
    return f"trial {event_type}"
