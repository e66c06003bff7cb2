"""Keep the exchange rates fresh, and say when they are not."""

import logging
from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock, rates_feed
from models import Shop
from models.database import db, rows_changed, transaction
from rules.actors import WORKER, Actor
from rules.catalogue import Catalogue
from rules.errors import Invalid
from rules.exchange import BadFeed, Rates
from services import timeline
from services.catalogue import catalogue
from services.context import settings

log = logging.getLogger(__name__)

_AFTER_SUCCESS, _AFTER_FAILURE = timedelta(days=1), timedelta(hours=1)


def refresh_if_due() -> None:
    if not _claim():
        return
    try:
        feed = rates_feed.fetch(settings().rates_url)
        with catalogue.changing_the_shop() as (row, shop):
            if shop.follows_ecb:
                _use(shop.rates.after(feed, clock.now().date()), row, shop, WORKER)
                row.rates_problem, row.rates_due_at = None, clock.now() + _AFTER_SUCCESS
    except BadFeed as problem:
        log.warning("The exchange rates were not refreshed: %s", problem)
        with transaction():
            rows_changed(sa.update(Shop).values(rates_problem=str(problem)))


def _claim() -> bool:
    """One process asks the feed. If it fails or dies, another does in an hour."""
    now = clock.now()
    is_set_back = Shop.rates_due_at > now + 2 * _AFTER_SUCCESS  # the clock has been set back
    is_due = sa.or_(Shop.rates_due_at <= now, is_set_back)
    if not db.session.scalar(sa.select(Shop.id).where(is_due)):
        return False
    claim = sa.update(Shop).where(is_due).values(rates_due_at=now + _AFTER_FAILURE)
    with transaction():
        return bool(rows_changed(claim))


def accept_doubted(shown: str, actor: Actor) -> None:
    """`shown` is the text of `doubts` that staff saw."""
    with catalogue.changing_the_shop() as (row, shop):
        if not shown or doubts(shop) != shown:
            raise Invalid("The rates have changed since you opened the page, so nothing is done.")
        timeline.note(actor, "Accepted exchange rates that had jumped")
        _use(shop.rates.believing(_currencies_in_use(shop)), row, shop, actor)


def _use(rates: Rates, row: Shop, shop: Catalogue, actor: Actor) -> None:
    row.rates = rates
    for currency in sorted(shop.currencies_that_follow_ecb):
        if (old := shop.rates.in_use[currency]) != (new := rates.in_use[currency]):
            timeline.note(actor, f"Moved 1 {shop.currency} from {old} to {new} {currency}")


def doubts(shop: Catalogue) -> str:
    """Sentences about the rates that have jumped and are held back. Empty if there are none."""
    rates = shop.rates
    return " ".join(
        f"The feed takes 1 EUR from {rates.last_good[code].per_euro} to {new.per_euro} {code}."
        for code, new in sorted(rates.doubted.items())
        if code in _currencies_in_use(shop)
    )


def troubles(shop: Catalogue) -> Iterator[tuple[str, str]]:
    """Each problem with the rates, as a key that identifies it and a text for staff."""
    rates = shop.rates
    if not shop.follows_ecb:
        return
    if problem := db.session.scalar(sa.select(Shop.rates_problem)):
        text = (
            f"The European Central Bank's rates could not be refreshed. {problem} Prices keep the "
            f"rates of {rates.day}, and the shop tries again every hour."
        )
        yield "feed", text
    if doubted := doubts(shop):
        text = (
            f"{doubted} That is too far to believe, so prices keep the last good rate. If it is "
            "right, an owner can accept it under Catalogue."
        )
        yield "jump", text
    for code in sorted(_currencies_in_use(shop) - rates.doubted.keys()):
        if (day := rates.last_good[code].day) < rates.day:
            yield code, f"The feed no longer has a rate for {code}, so prices keep that of {day}."


def _currencies_in_use(shop: Catalogue) -> set[str]:
    followed = shop.currencies_that_follow_ecb
    return followed and {*followed, shop.currency}
