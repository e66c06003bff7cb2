"""The end of a history: let the shop finish its work, then check its books against Stripe's."""

from collections import Counter
from dataclasses import dataclass, field

from sandbox import disputes
from tests.support.world import DAY, HOUR, MINUTE

# Nothing but an event tells the shop what someone did to a finished sale at Stripe.
_ONLY_BY_EVENT = ("refund.", "charge.refunded", "charge.dispute.")
_UNFINISHED = """
    SELECT 1 FROM orders WHERE next_check_at IS NOT NULL
    UNION SELECT 1 FROM attempts WHERE next_check_at IS NOT NULL
    UNION SELECT 1 FROM jobs WHERE state <> 'done'
"""


@dataclass
class Record:
    """What a history did that bears on how it may end."""

    # Orders paid with a good card while they were held.
    paid_in_time: set = field(default_factory=set)
    crashes: int = 0
    # Anything that may bring such a payment to nothing.
    faults: int = 0
    # Changes made in Stripe's dashboard, and disputes.
    meddled: int = 0


def go_quiet(world):
    courier = world.stripe.courier
    for seconds in (MINUTE, 3 * HOUR, *[3 * DAY] * 6):
        world.wait(seconds)
        last_words = {
            event["data"]["object"]["id"]: event
            for event in courier.events
            if event["type"].startswith(_ONLY_BY_EVENT)
        }
        for event in last_words.values():
            courier.deliver(event)
        if not world.sql(_UNFINISHED):
            return
    raise AssertionError("the shop never went quiet")


def end_the_disputes(world):
    """The shop wins those still open, so what they held up must now go out."""
    undecided = [
        each for each in world.stripe.account.all("dispute") if each["status"] == "needs_response"
    ]
    for dispute in undecided:
        disputes.move(world.stripe.account, dispute, "won")
    if undecided:
        go_quiet(world)


def check_the_books(world, record):
    assert world.audit(stripe=True) == []
    states = dict(world.sql("SELECT public_id, state FROM orders"))
    assert set(states.values()) <= {"paid", "refunded", "cancelled"}
    if not record.faults:
        never_paid = world.sql("SELECT public_id FROM orders WHERE paid_at IS NULL")
        assert record.paid_in_time.isdisjoint(order for (order,) in never_paid)
    if not world.concerns():
        _check_takings(world, record)
    _check_mail(world, record, states)


def _check_takings(world, record):
    """Stripe holds the price of what is still valid, and of what became credit."""
    # Money kept for a credit can still go back from Stripe's dashboard, or be lost in a dispute.
    if record.meddled and world.sql("SELECT 1 FROM lines WHERE credited > 0"):
        return
    kept = "CASE WHEN voided_at IS NULL THEN amount - refunded ELSE credited END"
    sales = world.sql(f"SELECT {kept} FROM lines WHERE granted_at IS NOT NULL")
    assert world.stripe.takings() == sum(amount for (amount,) in sales)


def _check_mail(world, record, states):
    """SMTP has no transactions: a crash after sending repeats that message, under its id."""
    subjects = {message["Message-ID"]: message["Subject"] for message in world.mail.messages}
    assert len(world.mail.messages) <= len(subjects) + record.crashes
    sent = Counter(subjects.values())
    for order, state in states.items():
        allowed = {"paid": [1], "refunded": [0, 1], "cancelled": [0]}[state]
        assert sent[f"Your order {order} is confirmed"] in allowed


def outcomes(world):
    """What the history reached, so that a long run shows which paths it took."""
    reached = Counter(end for (end,) in world.sql("SELECT coalesce(reason, state) FROM orders"))
    for name, rows in {
        "late payments kept": "orders WHERE paid_at > hold_until AND id IN "
        "(SELECT order_id FROM timeline WHERE what = 'lapsed')",
        "authorisations released": "payments WHERE state = 'released'",
        "payments sent back": "payments WHERE state = 'captured' AND returned_for IS NOT NULL",
        "disputes lost": "disputes WHERE was_lost",
        "refunds withheld": "timeline WHERE what = 'refund' AND detail LIKE '%withheld'",
        "waitlist offers": "waitlist WHERE order_id > 0",
        "credits spent": "credits WHERE state = 'spent'",
        "seats moved": "timeline WHERE what = 'moved'",
        "dates cancelled": "dates WHERE cancelled_at IS NOT NULL",
    }.items():
        reached[name] = len(world.sql(f"SELECT 1 FROM {rows}"))
    return reached
