"""A variant's own limit: on each date or, with no dates, on all that are ever sold."""

from collections import Counter
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from models import ClassDate, Line, Membership, Order, Seat
from models.database import db, lock_name
from models.lines import LINE_IS_VALID
from models.states import IN_CHECKOUT, SeatState
from rules.errors import SoldOut
from rules.language import gettext, ngettext
from rules.products import Variant
from services.catalogue import catalogue
from services.locks import LockedOrder

# A variant's id, with its date if it has one.
Wanted = Counter[tuple[int, ClassDate | None]]


class OverLimit(SoldOut):
    pass


def require_within_limits(order: LockedOrder, lines: Iterable[Line]) -> None:
    """Check new or moved lines, once they are written and their dates are locked.

    If this raises, the caller must roll back.
    """
    if order.membership_id:  # a renewal keeps the place that its member has
        return
    limited = {(line.variant_id, line.date) for line in lines if _limited(line.variant_id)}
    for variant_id in sorted(variant_id for variant_id, date in limited if date is None):
        lock_name(f"variant {variant_id}")
    for problem in shortages(Counter(dict.fromkeys(limited, 0))):
        raise OverLimit(problem)


def dates_without_room(released: Iterable[Seat]) -> set[int]:
    """The dates on which these seats would pass their variant's limit. Needs the dates' locks."""
    wanted = Counter((seat.line.variant_id, seat.date) for seat in released)
    return {
        date.id for (each, date), n in wanted.items() if any(shortages(Counter({(each, date): n})))
    }


def shortages(more: Wanted, excluding: Order | None = None) -> Iterator[str]:
    """A sentence for each variant that has no room for so many more."""
    for (variant_id, date), number in more.items():
        if (variant := _limited(variant_id)) is None:
            continue
        if (left := (variant.limit or 0) - _taken(variant_id, date, excluding)) < number:
            yield _shortage(variant.name, left, date)


def _shortage(name: str, left: int, date: ClassDate | None) -> str:
    if date is None and left <= 0:
        return gettext("%(name)s is sold out.", name=name)
    if date is None:
        return ngettext(
            "%(name)s has only %(num)d left.", "%(name)s has only %(num)d left.", left, name=name
        )
    when = catalogue.current().when(date.starts_at)
    if left <= 0:
        return gettext("%(name)s is sold out on %(when)s.", name=name, when=when)
    return ngettext(
        "%(name)s has only %(num)d left on %(when)s.",
        "%(name)s has only %(num)d left on %(when)s.",
        left,
        name=name,
        when=when,
    )


def is_sold_out(
    variant: Variant, date: ClassDate | None = None, excluding: Order | None = None
) -> bool:
    return any(shortages(Counter({(variant.row_id or 0, date): 1}), excluding))


def sold_out_for_good() -> frozenset[int | None]:
    """The ids of such variants. Those of a class are not among them, as each date has its own."""
    undated = (product for product in catalogue.current().on_sale if not product.kind.has_dates)
    variants = (variant for product in undated for variant in product.variants)
    return frozenset(variant.row_id for variant in variants if is_sold_out(variant))


def _limited(variant_id: int) -> Variant | None:
    variant = catalogue.current().variant(variant_id)
    return variant if variant and variant.limit is not None else None


def _taken(variant_id: int, date: ClassDate | None, excluding: Order | None) -> int:
    lines = sa.select(sa.func.count()).select_from(Line).where(Line.variant_id == variant_id)
    if date:
        lines = lines.join(Line.seats).where(
            Seat.date_id == date.id, Seat.state != SeatState.RELEASED
        )
    else:
        # A membership has its place until it ends, and counts by the last period that was paid.
        is_member = Order.membership.has(
            sa.and_(Membership.ended_at.is_(None), Membership.paid_until == Order.period_ends_at)
        )
        is_sold = sa.and_(
            Order.membership_id.is_(None), sa.or_(Order.state.in_(IN_CHECKOUT), LINE_IS_VALID)
        )
        lines = lines.join(Line.order).where(sa.or_(is_sold, sa.and_(is_member, LINE_IS_VALID)))
    return db.session.scalars(
        lines.where(Line.order_id != (excluding.id if excluding else 0))
    ).one()
