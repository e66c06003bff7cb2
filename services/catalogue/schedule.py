"""Write a catalogue change's dates. It runs in that change's transaction."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, Order, ProductRow, Seat, Upload, WaitlistEntry
from models.database import db
from models.jobs import JobKind
from models.states import WaitlistState
from rules.catalogue import Catalogue
from rules.catalogue_change import Change, DateChange
from rules.errors import FieldsInvalid
from rules.products import Product
from rules.wording import count
from services import jobs
from services.catalogue import dates

Problems = Iterator[tuple[str, str]]


def write(
    change: Change, products: Mapping[str, ProductRow], before: Mapping[str, Product]
) -> None:
    edited = {
        slug: old
        for slug, old in before.items()
        if _in_calendars(old) != _in_calendars(products[slug])
    }
    slugs = {date.product for date in change.dates} | {slug for _, slug, _ in change.skipped}
    slugs |= edited.keys()
    touched = sa.or_(
        ClassDate.ref.in_([date.ref for date in change.dates]),
        ClassDate.product.has(ProductRow.slug.in_(slugs)),
    )
    locked = (
        sa.select(ClassDate)
        .where(touched)
        .order_by(ClassDate.id)
        .with_for_update(of=ClassDate, key_share=True)
    )
    rows = list(db.session.scalars(locked))
    by_ref = {row.ref: row for row in rows}
    by_start = {(row.product.slug, row.starts_at): row for row in rows}
    # A repeat's ref gains its time when its day gains a second class. It is still the same date.
    pairs = [
        (
            date,
            (by_start.get((date.product, date.starts_at)) if date.repeated else None)
            or by_ref.get(date.ref),
        )
        for date in change.dates
    ]
    stated = {row for _, row in pairs}
    skipped = [
        (place, row)
        for place, slug, start in change.skipped
        if (row := by_start.get((slug, start))) and row not in stated and not row.cancelled_at
    ]
    booked = {row.product.slug for row in rows if row.taken}
    problems = [
        found
        for date, row in pairs
        for found in _clashes(date, row, products[date.product], booked, change.catalogue)
    ]
    problems += [
        (place, f"{row.ref} has bookings, so cancel it in the dashboard")
        for place, row in skipped
        if _is_used(row)
    ]
    if problems:
        raise FieldsInvalid(problems)
    for _, row in skipped:
        db.session.delete(row)
    moved = {row: row.starts_at for date, row in pairs if row and row.starts_at != date.starts_at}
    for date, found in pairs:
        new = ClassDate(ref=date.ref, product=products[date.product]) if found is None else found
        _update(new, date)
        if found is None:
            rows.append(new)
    for row in (row for row in by_ref.values() if row.product.slug in edited):
        _follow_its_product(row, edited[row.product.slug])
    _announce(moved)
    _even_out_courses(change, rows)
    for product in {row.product for row in rows}:
        gather_waitlist(product)


def gather_waitlist(product: ProductRow) -> None:
    """Needs a transaction. A course's waitlist is kept on its first date, whichever that now is."""
    if not (product.kind.is_booked_whole and (still_on := dates.of_product(product.slug))):
        return
    theirs = sa.select(WaitlistEntry).where(WaitlistEntry.date.has(product_id=product.id))
    entries = db.session.scalars(theirs.order_by(WaitlistEntry.id)).all()
    # Someone may be on two of its dates. The older place stays, unless they had left it.
    kept: dict[str, WaitlistEntry] = {}
    for entry in sorted(entries, key=lambda entry: entry.state is WaitlistState.LEFT):
        if kept.setdefault(entry.email, entry) is not entry:
            db.session.delete(entry)
    db.session.flush()
    for entry in kept.values():
        entry.date = still_on[0]


def _clashes(
    date: DateChange, row: ClassDate | None, product: ProductRow, booked: set[str], shop: Catalogue
) -> Problems:
    if row is None:
        if product.kind.is_booked_whole and product.slug in booked:
            yield (
                date.place,
                "a course that has bookings cannot gain a date; change one, or add a new course",
            )
    elif row.product is not product:
        yield f"{date.place}.ref", f"{date.ref} is already a date of {row.product.slug}"
    elif row.taken and date.starts_at != row.starts_at and date.starts_at < clock.now():
        yield (
            f"{date.place}.starts",
            f"{shop.when(row.starts_at)} has bookings, so it cannot move into the past",
        )
    elif date.capacity < row.taken:
        yield (
            f"{date.place}.capacity",
            f"{date.capacity} is under the {count(row.taken, 'seat')} taken on "
            f"{shop.when(row.starts_at)}",
        )


def _is_used(row: ClassDate) -> bool:
    return any(
        db.session.scalar(sa.select(sa.exists().where(model.date_id == row.id)))
        for model in (Seat, WaitlistEntry, Upload)
    )


def _update(row: ClassDate, date: DateChange) -> None:
    row.starts_at, row.capacity = date.starts_at, date.capacity
    was = row.venue, row.teacher
    for name, value in date.details.items():
        setattr(row, name, value)
    if row.id and (row.venue, row.teacher) != was:
        row.place_changes += 1
    db.session.add(row)


def _in_calendars(product: Product | ProductRow) -> tuple[object, ...]:
    return product.name, product.description, product.minutes, product.venue, product.teacher


def _follow_its_product(row: ClassDate, old: Product) -> None:
    """A date that has begun keeps the venue and the teacher that it had."""
    row.place_changes += 1
    if row.starts_at <= clock.now():
        if old.venue != row.product.venue:
            row.venue = row.venue or old.venue
        if old.teacher != row.product.teacher:
            row.teacher = row.teacher or old.teacher


def _announce(moved: Mapping[ClassDate, datetime]) -> None:
    """Tell buyers by a job, since touching an order here would lock it after its date.

    A course's dates have the same students, so one email covers all that have moved.
    """
    newest = db.session.scalar(sa.select(sa.func.max(Order.id))) or 0
    together = defaultdict(list)
    for row in sorted(moved, key=lambda row: (bool(row.cancelled_at), row.starts_at)):
        row.revision, row.reminded_at = row.revision + 1, None
        together[row.product if row.product.kind.is_booked_whole else row].append(row)
    for first, *others in together.values():
        details = {
            "was": moved[first].isoformat(),
            "revision": first.revision,
            "newest_order": newest,
            "others": [row.id for row in others],
        }
        occasion = f"{first.ref}:{first.revision}"
        jobs.enqueue(JobKind.ANNOUNCE_NEW_TIME, first.id, occasion=occasion, details=details)


def _even_out_courses(change: Change, rows: list[ClassDate]) -> None:
    """A course's dates are booked together, so give them all one capacity and one listing."""
    capacities = {date.product: date.capacity for date in change.dates}
    unlisted = {
        it.product: it.details["unlisted"] for it in change.dates if "unlisted" in it.details
    }
    for row in rows:
        if row.product.kind.is_booked_whole and row.product.slug in capacities:
            row.capacity = max(row.taken or 0, capacities[row.product.slug])
            row.unlisted = unlisted.get(row.product.slug, bool(row.unlisted))
