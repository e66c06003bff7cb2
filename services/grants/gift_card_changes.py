"""What staff can do to a gift card. Each takes the lock of the order that issued it."""

from dataclasses import replace

from models import Balance
from rules.actors import Actor
from rules.errors import Invalid
from rules.gifts import Gift
from rules.money import show
from services import jobs
from services.grants import balances, gift_cards


def adjust(card: Balance, change: int, reason: str, actor: Actor) -> None:
    amount = show(abs(change), card.currency or "")
    done = f"Added {amount} to a gift card" if change > 0 else f"Took {amount} off a gift card"
    with balances.changing_by_hand(card, actor, done) as order:
        if not balances.adjust(order, card, change, f"{actor.name}: {reason}"):
            raise Invalid(f"It has only {show(card.balance, card.currency or '')} to take.")


def void(card: Balance, reason: str, actor: Actor) -> None:
    with balances.changing_by_hand(card, actor, "Voided a gift card") as order:
        balances.void(order, card, f"{actor.name}: {reason}")


def send_now(card: Balance, email: str, actor: Actor) -> None:
    """Email it to this address. If that is a new one, the code is replaced first."""
    grant, line = card.grant, card.grant.line
    with balances.changing_by_hand(card, actor, "Asked for a gift card to be sent") as order:
        before = Gift.of(line.answers)
        line.answers = replace(before, email=email, day="").answers
        if before.email not in ("", email):
            grant.code = gift_cards.GIFT_CARDS.new_code()
        gift_cards.send(order, grant, occasion=jobs.this_minute())
