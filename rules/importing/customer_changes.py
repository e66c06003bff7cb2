"""Compare what a file says that people hold with what was imported for them before."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import date

from rules.importing.customers import Entry, Held, Holding, days_valid
from rules.wording import count


@dataclass(frozen=True, eq=False)
class EarlierOrder:
    public_id: str
    digest: str
    email: str  # as it is now. That of someone who was erased is empty.
    holdings: list[Holding] = field(default_factory=list)  # in the numbers that they came with

    @property
    def label(self) -> str:
        return f"{self.email} (order {self.public_id})"


@dataclass
class Person:
    """Someone who is new, or who gets something new."""

    email: str
    digest: str
    turn: int  # how many imports have given them something before
    is_new: bool
    name: str = ""
    holdings: list[Holding] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    earlier: EarlierOrder
    text: str


@dataclass
class Comparison:
    people: list[Person] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    new_in_row: dict[int, list[Holding]] = field(default_factory=dict)


def digest_of(email: str) -> str:
    """An order keeps this, so that it is recognised even after its email is changed or erased."""
    return hashlib.sha256(email.encode()).hexdigest()[:32]


def compare(
    entries: Sequence[Entry],
    earlier: Sequence[EarlierOrder],
    customers: Collection[str],
    today: date,
    currency: str,
) -> Comparison:
    """Also marks the rows that were imported before, and doubts those that may have been."""
    pairing, found = _Pairing(entries, earlier), Comparison()
    turns, people = Counter(order.digest for order in earlier), dict[str, Person]()
    for entry in entries:
        row, digest = entry.row, digest_of(entry.email)
        if not (email := pairing.email_now(entry.email)):
            row.came_before, row.doubts, row.notes = True, [], []
            continue
        found.changed += (
            Change(
                order,
                f"row {row.number} has {now.described(currency)}, and it came in as "
                f"{before.described(currency)}",
            )
            for order, before, now in pairing.differing[entry]
        )
        new = _worth_adding(entry, pairing, today)
        if email in customers and not new:
            if pairing.has_earlier(entry) and not pairing.unpaired[entry]:
                row.came_before, row.notes = True, []
                row.doubts = [] if entry.holdings else row.doubts
        elif row.comes_in:
            person = Person(email, digest, turns[digest], email not in customers)
            person = people.setdefault(digest, person)
            person.name = person.name or row.name
            person.holdings += new
            found.new_in_row[row.number] = new
    found.people = list(people.values())
    return found


def _worth_adding(entry: Entry, pairing: "_Pairing", today: date) -> list[Holding]:
    row, new = entry.row, []
    for holding in pairing.unpaired[entry]:
        if holding.has_expired(today):
            row.notes.append("its credits have expired, and are left out")
            continue
        new.append(holding)
        if holding.what is Held.CREDITS and holding.choice:
            if holding.last_day is None:
                days = count(days_valid(holding.choice), "day")
                row.notes.append(f"it has no expiry, so its credits last {days} from the import")
            if order := pairing.with_as_many(entry, holding):
                row.doubts.append(f"order {order.public_id} may already have these credits")
    return new


def _is_same_thing(now: Holding, before: Holding) -> bool:
    """Whether both are of one product, in any of its variants."""
    return (now.what, now.key.partition("/")[0]) == (before.what, before.key.partition("/")[0])


def _ends_alike(now: Holding, before: Holding) -> bool:
    return now.last_day in (None, before.last_day)


def _is_unchanged(now: Holding, before: Holding) -> bool:
    return (now.key, now.number) == (before.key, before.number) and _ends_alike(now, before)


_Fits = Callable[[Holding, Holding], bool]
# The closest first, so that the order of the rows makes no difference.
_LIKENESSES: tuple[_Fits, ...] = (
    lambda now, before: now == before,
    _is_unchanged,
    lambda now, before: now.last_day == before.last_day,
    lambda now, before: now.number == before.number,
    lambda *_: True,
)


class _Pairing:
    """Each holding is paired at most once, so two of a kind stay two."""

    def __init__(self, entries: Sequence[Entry], earlier: Sequence[EarlierOrder]) -> None:
        self._by_digest: dict[str, list[EarlierOrder]] = defaultdict(list)
        self._by_email: dict[str, list[EarlierOrder]] = defaultdict(list)
        for order in earlier:
            self._by_digest[order.digest].append(order)
            self._by_email[order.email].append(order)
        self._left = {order: list(order.holdings) for order in earlier}
        self._orders = {entry: self._orders_of(entry.email) for entry in entries}
        self.unpaired = {entry: list(entry.holdings) for entry in entries}
        self.differing: dict[Entry, list[tuple[EarlierOrder, Holding, Holding]]] = defaultdict(list)
        known = [entry for entry in entries if self._orders[entry]]
        for fits in _LIKENESSES:
            for entry in known:
                self.unpaired[entry] = [
                    now for now in self.unpaired[entry] if not self._pair(entry, now, fits)
                ]

    def email_now(self, email: str) -> str:
        """The address as the shop has it now. It may have been corrected, merged or erased."""
        orders = self._by_digest.get(digest_of(email))
        return orders[-1].email if orders else email

    def has_earlier(self, entry: Entry) -> bool:
        return bool(self._orders[entry])

    def with_as_many(self, entry: Entry, now: Holding) -> EarlierOrder | None:
        """An earlier order with as many credits for another pack, which no row matches."""
        for order in self._orders[entry]:
            if any((it.what, it.number) == (now.what, now.number) for it in self._left[order]):
                return order
        return None

    def _orders_of(self, email: str) -> list[EarlierOrder]:
        own = self._by_digest.get(digest_of(email), [])
        return [*own, *(it for it in self._by_email.get(email, []) if it not in own)]

    def _pair(self, entry: Entry, now: Holding, fits: _Fits) -> bool:
        for order in self._orders[entry]:
            for before in self._left[order]:
                if _is_same_thing(now, before) and fits(now, before):
                    self._left[order].remove(before)
                    if not _is_unchanged(now, before):
                        self.differing[entry].append((order, before, now))
                    return True
        return False
