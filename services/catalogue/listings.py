"""The dates that the public sees, for one class or teacher or for all."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import ClassDate, ProductRow
from models.database import db
from rules.catalogue import Catalogue
from rules.text import name_key
from services.catalogue import dates

# A feed keeps the recent past, or a class would vanish from a calendar as it began.
_RECENT, _MOST_RECENT, _MOST_TO_COME = timedelta(days=30), 100, 500


class Listing:
    def __init__(self, shop: Catalogue, slug: str = "", teacher: str = "") -> None:
        """A class or a teacher that the shop does not have matches nothing."""
        self.classes = [each for each in shop.on_sale if each.kind.has_dates]
        self._is_public = sa.and_(
            ProductRow.slug.in_([each.slug for each in self.classes]),
            ClassDate.unlisted == sa.false(),
        )
        self.product = next((each for each in self.classes if each.slug == slug), None)
        self.teacher = ""  # as the shop spells it
        self._wanted: list[sa.ColumnElement[bool]] = [self._is_public]
        if slug:
            self._wanted.append(ProductRow.slug == slug if self.product else sa.false())
        if teacher:
            known = self._spellings(ClassDate.starts_at > clock.now() - _RECENT)
            theirs = [each for each in known if name_key(each) == name_key(teacher)]
            self.teacher = theirs[0] if theirs else ""
            self._wanted.append(dates.TEACHER.in_(theirs))

    def teachers(self) -> list[str]:
        """Each teacher of a coming class, once however their name is spelt."""
        known = self._spellings(ClassDate.starts_at > clock.now(), ClassDate.cancelled_at.is_(None))
        by_key = {name_key(each): each for each in reversed([self.teacher, *known]) if each}
        return [by_key[key] for key in sorted(by_key)]

    def starts(self) -> list[datetime]:
        """When the dates that can still be booked start."""
        return dates.starts_of(*self._wanted, dates.can_be_booked(self.classes))

    def soonest(self, most: int) -> list[dates.Availability]:
        return dates.availability(*self._wanted, dates.can_be_booked(self.classes), most=most)

    def starting_at(self, starts: list[datetime]) -> list[dates.Availability]:
        """`starts` is a slice of `starts()`. Seats are counted only for those."""
        if not starts:
            return []
        return dates.upcoming(*self._wanted, ClassDate.starts_at.between(starts[0], starts[-1]))

    def for_a_feed(self) -> list[ClassDate]:
        """Recent and coming dates, including those that are cancelled or closed."""
        now, start = clock.now(), ClassDate.starts_at
        query = sa.select(ClassDate).join(ClassDate.product).where(*self._wanted)
        recent = query.where(start.between(now - _RECENT, now)).order_by(start.desc(), ClassDate.id)
        to_come = query.where(start > now).order_by(start, ClassDate.id)
        return [
            *reversed(db.session.scalars(recent.limit(_MOST_RECENT)).all()),
            *db.session.scalars(to_come.limit(_MOST_TO_COME)),
        ]

    def _spellings(self, *conditions: sa.ColumnElement[bool]) -> list[str]:
        """Every spelling of a teacher's name, the most used first."""
        query = sa.select(dates.TEACHER.label("spelling"), sa.func.count()).select_from(ClassDate)
        query = query.join(ClassDate.product).where(self._is_public, *conditions)
        uses = dict(db.session.execute(query.group_by("spelling")).all())
        return sorted(filter(None, uses), key=lambda name: (-uses[name], name))
