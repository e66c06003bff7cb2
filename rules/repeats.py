"""Dates that repeat weekly, at the same time on the shop's own clocks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from rules.catalogue_file import DATE_DETAILS, WEEKDAYS, DateEntry, RepeatEntry


def ref_of(slug: str, starts: datetime, *, with_time: bool) -> str:
    return f"{slug}-{starts:%Y-%m-%d}" + (f"-{starts:%H%M}" if with_time else "")


def expand(slug: str, repeats: Sequence[RepeatEntry]) -> list[tuple[int, DateEntry]]:
    """Each date, with the index of the repeat that made it. Its time has no zone yet."""
    found = [
        (index, repeat, datetime.combine(day, repeat.time))
        for index, repeat in enumerate(repeats)
        for day in _days(repeat)
        if day not in repeat.skip
    ]
    on_day = Counter(starts.date() for _, _, starts in found)
    return [
        (
            index,
            DateEntry.model_construct(
                ref=ref_of(slug, starts, with_time=on_day[starts.date()] > 1),
                starts=starts,
                **repeat.model_dump(include={"capacity", *DATE_DETAILS}, exclude_unset=True),
            ),
        )
        for index, repeat, starts in found
    ]


def skipped(repeat: RepeatEntry) -> list[datetime]:
    return [datetime.combine(day, repeat.time) for day in _days(repeat) if day in repeat.skip]


def _days(repeat: RepeatEntry) -> Iterable[date]:
    every_day = (
        repeat.first + timedelta(days=n) for n in range((repeat.until - repeat.first).days + 1)
    )
    return (day for day in every_day if WEEKDAYS[day.weekday()] in repeat.weekdays)
