"""Count the visitors who see a price. A page view only notes it in memory."""

import hmac
from collections import defaultdict
from datetime import date, timedelta

import sqlalchemy as sa
from flask import current_app

from gateways import clock
from models import Visits
from models.database import db, rows_changed, transaction, upsert
from rules import headcount
from rules.catalogue import Catalogue
from services.context import context

# A day's marks are kept this long, since a process that lost the database may still bring more.
_MARKS_KEPT = timedelta(days=1)


def count(shop: Catalogue, country: str | None, who: str) -> None:
    """`who` tells visitors apart. Only 16 bits of its digest are kept, and they change daily."""
    day = shop.day_of(clock.now())
    key = current_app.config["SECRET_KEY"].encode()
    digest = hmac.digest(key, f"visit {day} {who}".encode(errors="replace"), "sha256")
    discounted = shop.is_discounted(shop.region_for(country))
    mark = int.from_bytes(digest) % headcount.MARKS
    context().unsaved_visits.add((day, country or "", discounted, mark))


def save() -> None:
    """Saving a mark twice changes nothing, so one is forgotten only once it is saved."""
    if not (taken := context().unsaved_visits.copy()):
        return
    marks: dict[tuple[date, str, bool], list[int]] = defaultdict(list)
    for day, country, discounted, mark in taken:
        marks[day, country, discounted].append(mark)
    keys, columns = sorted(marks), (Visits.day, Visits.country, Visits.discounted)
    blank = [
        {"day": day, "country": country, "discounted": discounted, "visitors": 0}
        for day, country, discounted in keys
    ]
    theirs = sa.select(Visits).where(sa.tuple_(*columns).in_(keys)).order_by(*columns)
    with transaction():
        db.session.connection().execute(upsert(Visits).on_conflict_do_nothing(), blank)
        for row in db.session.scalars(theirs.with_for_update()).all():
            row.marks = headcount.with_marks(row.marks, marks[row.day, row.country, row.discounted])
            row.visitors = max(row.visitors, headcount.visitors_in(row.marks))
    context().unsaved_visits.difference_update(taken)


def forget_marks() -> None:
    over = sa.and_(Visits.day < clock.now().date() - _MARKS_KEPT, Visits.marks.is_not(None))
    with transaction():
        rows_changed(sa.update(Visits).where(over).values(marks=None))
