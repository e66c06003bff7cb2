"""What staff can do to credits. Each takes the lock of the order that issued them."""

from datetime import date, datetime, time, timedelta

from gateways import clock
from models import Balance
from models.database import db
from rules.actors import Actor
from rules.errors import Invalid, NotFound, invalid
from rules.wording import count
from services.catalogue import catalogue
from services.grants import balances

_FURTHEST_AHEAD = timedelta(days=3653)


def get(balance_id: int) -> Balance:
    if (pack := db.session.get(Balance, balance_id)) is None or pack.currency:
        raise NotFound("There are no such credits.")
    return pack


def adjust(pack: Balance, change: int, reason: str, actor: Actor) -> None:
    """Add credits or take some off. Added ones were never paid for, so no refund counts them."""
    number = count(abs(change), "credit")
    with balances.changing_by_hand(
        pack, actor, f"Added {number}" if change > 0 else f"Took {number} off"
    ) as order:
        if not pack.grant.is_valid:
            raise Invalid("These credits have been refunded, so only their last day can change.")
        if not balances.adjust(order, pack, change, f"{actor.name}: {reason}"):
            raise Invalid(f"You can take at most {count(pack.balance, 'credit')} off.")


def set_last_day(pack: Balance, day: date, reason: str, actor: Actor) -> None:
    """They then last to the end of that day in the shop's time zone, even if they had expired."""
    shop = catalogue.current()
    if not timedelta() <= day - shop.day_of(clock.now()) <= _FURTHEST_AHEAD:
        raise invalid("day", "Choose a day from today up to ten years ahead.")
    end = datetime.combine(day + timedelta(days=1), time(), shop.timezone)
    with balances.changing_by_hand(
        pack, actor, f"Made credits last until {shop.until(end)}"
    ) as order:
        if (before := pack.grant.valid_until) == end:
            raise invalid("day", "That is their last day already.")
        pack.grant.valid_until = end
        moved = f"from {shop.until(before) if before else 'never'} to {shop.until(end)}"
        balances.adjust(order, pack, 0, f"{actor.name}, {moved}: {reason}")
