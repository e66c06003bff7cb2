"""Find venues and teachers that are booked twice, and keep the overlaps that staff allow."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, ProductRow, Shop
from models.database import db, transaction
from rules.actors import Actor
from rules.catalogue import Catalogue
from rules.clashes import Clash, Overlap, Slot, by_name
from rules.products import Product
from rules.wording import count
from services import timeline
from services.catalogue import catalogue

_MOST_TOLD = 3


def slot_of(product: Product, ref: str, start: datetime, venue: str, teacher: str) -> Slot:
    """`venue` and `teacher` are the date's own, and empty for its product's."""
    end = start + timedelta(minutes=product.minutes or 0)
    return Slot(ref, product.slug, start, end, venue or product.venue, teacher or product.teacher)


def between(start: datetime, end: datetime) -> list[Clash]:
    found = chain(*by_name(_saved(start, end), allowed()))
    return sorted(found, key=lambda clash: clash.second.starts_at)


def first_of_each_name() -> list[Clash]:
    firsts = (next(each, None) for each in by_name(_saved(clock.now()), allowed()))
    return sorted(filter(None, firsts), key=lambda clash: clash.second.starts_at)


def caused_by(changed: Sequence[Slot]) -> list[Clash]:
    """The clashes that saving these dates would add, leaving out those that exist already."""
    if not (changed := [slot for slot in changed if slot.ends_at > clock.now()]):
        return []
    refs, meant = {slot.ref for slot in changed}, allowed()
    saved = _saved(min(it.starts_at for it in changed), max(it.ends_at for it in changed))

    def theirs(slots: list[Slot]) -> Iterator[Clash]:
        return (clash for clash in chain(*by_name(slots, meant)) if clash.refs & refs)

    known = {(clash.overlap.key, clash.refs) for clash in theirs(saved)}
    after = theirs([*(slot for slot in saved if slot.ref not in refs), *changed])
    new = (clash for clash in after if (clash.overlap.key, clash.refs) not in known)
    return sorted(new, key=lambda clash: clash.second.starts_at)


def as_warnings(found: Sequence[Clash]) -> list[str]:
    """The sentences to show before saving."""
    shop, untold = catalogue.current(), len(found) - _MOST_TOLD
    told = [in_words(shop, clash, "would be") for clash in found[:_MOST_TOLD]]
    return (
        [*told, f"That leaves out {count(untold, 'more clash', 'more clashes')}."]
        if untold > 0
        else told
    )


def in_words(shop: Catalogue, clash: Clash, verb: str = "is") -> str:
    first, second = (shop.products[slot.product].name for slot in (clash.first, clash.second))
    return (
        f"{clash.name} {verb} booked twice: {second} starts on "
        f"{shop.when(clash.second.starts_at)}, and {first} runs until "
        f"{shop.time(clash.first.ends_at)}."
    )


def allowed() -> list[Overlap]:
    return db.session.scalars(sa.select(Shop.allowed_overlaps)).one()


def set_allowed(overlap: Overlap, is_allowed: bool, actor: Actor) -> None:
    with transaction():
        shop = db.session.scalars(sa.select(Shop).with_for_update()).one()
        others = [each for each in shop.allowed_overlaps if each.key != overlap.key]
        if is_allowed != (others != shop.allowed_overlaps):
            shop.allowed_overlaps = [*others, overlap] if is_allowed else others
            verb = "Allowed" if is_allowed else "Stopped allowing"
            timeline.note(actor, f"{verb} classes to overlap for {overlap.name}")


def _saved(start: datetime, end: datetime | None = None) -> list[Slot]:
    """The dates that run at some time between the two, and are neither cancelled nor over."""
    products, start = catalogue.current().products, max(start, clock.now())
    longest = max((each.minutes or 0 for each in products.values()), default=0)
    query = sa.select(
        ProductRow.slug, ClassDate.ref, ClassDate.starts_at, ClassDate.venue, ClassDate.teacher
    ).where(
        ClassDate.product_id == ProductRow.id,
        ProductRow.slug.in_([slug for slug, each in products.items() if each.kind.has_dates]),
        ClassDate.cancelled_at.is_(None),
        ClassDate.starts_at > start - timedelta(minutes=longest),
        ClassDate.starts_at < end if end else sa.true(),
    )
    rows = db.session.connection().execute(query)
    slots = (slot_of(products[slug], ref, at, where, who) for slug, ref, at, where, who in rows)
    return [slot for slot in slots if slot.ends_at > start]
