"""A room or a teacher that is wanted by two dates at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache

from rules.text import name_key


class Need(StrEnum):
    VENUE = "venue"
    TEACHER = "teacher"


@dataclass(frozen=True)
class Slot:
    """A date, saved or not."""

    ref: str
    product: str
    starts_at: datetime
    ends_at: datetime
    venue: str
    teacher: str


@dataclass(frozen=True)
class Overlap:
    """A clash that staff allow: a venue may be a whole building, or a teacher mind two rooms."""

    need: Need
    name: str
    products: tuple[str, ...] = ()  # the two that may overlap, or none if any may

    @property
    def key(self) -> tuple[str, ...]:
        return self.need, name_key(self.name), *sorted(self.products)


@dataclass(frozen=True)
class Clash:
    need: Need
    name: str
    first: Slot
    second: Slot

    @property
    def refs(self) -> frozenset[str]:
        return frozenset({self.first.ref, self.second.ref})

    @property
    def overlap(self) -> Overlap:
        """The overlap that staff would have to allow for this to be no clash."""
        return Overlap(self.need, self.name, (self.first.product, self.second.product))


def is_online(venue: str) -> bool:
    return name_key(venue) == "online"


def by_name(slots: Iterable[Slot], allowed: Collection[Overlap]) -> list[Iterator[Clash]]:
    """The clashes of each venue and of each teacher, soonest first.

    Each is a lazy iterator, since fifty classes in one hall at the same hour make a thousand
    clashes.
    """
    keys, key_of = {each.key for each in allowed}, cache(name_key)
    wanting: dict[tuple[Need, str], list[Slot]] = defaultdict(list)
    for slot in sorted(slots, key=lambda slot: (slot.starts_at, slot.ref)):
        wanting[Need.VENUE, key_of(slot.venue)].append(slot)
        wanting[Need.TEACHER, key_of(slot.teacher)].append(slot)
    return [
        _clashes(need, name, theirs, keys)
        for (need, name), theirs in wanting.items()
        if name and (need, name) not in keys and not (need is Need.VENUE and is_online(name))
    ]


def _clashes(
    need: Need, key: str, slots: list[Slot], allowed: set[tuple[str, ...]]
) -> Iterator[Clash]:
    running: list[Slot] = []
    for slot in slots:
        running = [each for each in running if each.ends_at > slot.starts_at]
        for other in running:
            if (need, key, *sorted([other.product, slot.product])) not in allowed:
                yield Clash(need, getattr(other, need), other, slot)
        running.append(slot)
