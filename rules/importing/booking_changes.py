"""Compare a file's bookings with those imported before: what is new, has changed, and has gone."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rules.importing.bookings import Booking
from rules.importing.layout import NO
from rules.text import folded
from rules.wording import count


@dataclass(eq=False)
class Earlier:
    """An imported order, as it is now."""

    public_id: str
    digest: str
    number: str
    name: str
    email: str
    is_erased: bool
    arrived: int
    names: list[str | None] = field(default_factory=list)  # of each seat that it came with
    still_seated: int = 0

    @property
    def label(self) -> str:
        return f"{self.name or self.email or 'Someone'} (order {self.public_id})"


@dataclass(frozen=True)
class Change:
    earlier: Earlier
    text: str


@dataclass
class Comparison:
    new: list[Booking] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    gone: list[Change] = field(default_factory=list)
    unchanged: int = 0


_Key = Callable[[Booking | Earlier], Hashable]  # a key that is false matches nothing


def _person(each: Booking | Earlier) -> Hashable:
    return (each.name or each.email) and (folded(each.name), each.email)


_RESEMBLANCES: tuple[_Key, ...] = (
    _person,
    lambda each: each.number,
    lambda each: folded(each.name),
    lambda each: each.email,
    lambda each: not each.email,  # with no email address, a corrected name leaves nothing to match
)


def compare(
    bookings: Sequence[Booking], left_out: Sequence[Booking], earlier: Sequence[Earlier]
) -> Comparison:
    """Also marks the rows that were imported before, and doubts those that may have been."""
    pairing, found = _Pairing(earlier), Comparison()
    same = pairing.pair_the_same(bookings, left_out)
    for booking, before in same.items():
        _note_changes(found, booking, before)
    found.new = [each for each in bookings if each not in same]

    dropped = pairing.pair(left_out, _person)
    unanswered = [each for each in found.new if not all(row.answer for row in each.rows)]
    alike = pairing.pair(unanswered, *_RESEMBLANCES)
    shrunk = [before for now, before in same.items() if len(now.places) < len(before.names)]
    _doubt(unanswered, alike, earlier, shrunk)

    # Staff skip a row to say that it is not new, so it may be an earlier booking that has changed.
    skipped = [each for each in left_out if each not in dropped and each.rows[0].answer == NO]
    for booking, before in (dropped | pairing.pair(skipped, *_RESEMBLANCES)).items():
        row = booking.rows[0]
        if row.answer == NO and any(_differences(booking, before)):
            _note_changes(found, booking, before)
        elif before.still_seated:
            found.gone.append(Change(before, f"row {row.number} is left out, as {row.why_out}"))
    found.gone += [Change(each, "no row has it") for each in pairing.left if each.still_seated]
    return found


def _doubt(
    new: Sequence[Booking],
    alike: Mapping[Booking, Earlier],
    earlier: Sequence[Earlier],
    shrunk: Sequence[Earlier],
) -> None:
    by_name = {folded(name): each for each in earlier for name in each.names if name}
    # A guest who is now given a row of their own has their host's address, or none.
    hosts = {address: each for each in shrunk for address in (each.email, "")}
    for booking in new:
        for row in booking.rows:
            if before := alike.get(booking):
                row.doubts.append(f"it may be the booking of {before.label}, changed")
            elif before := by_name.get(folded(row.name)) or hosts.get(booking.email):
                row.doubts.append(f"they may have a seat already, with {before.label}")


class _Pairing:
    """Pairs bookings with earlier orders, each at most once, so that two of one name stay two."""

    def __init__(self, earlier: Iterable[Earlier]) -> None:
        self.left = dict.fromkeys(earlier)

    def pair_the_same(
        self, bookings: Sequence[Booking], left_out: Sequence[Booking]
    ) -> dict[Booking, Earlier]:
        pairs: dict[Booking, Earlier] = {}
        self._add(pairs, bookings, lambda each: (each.number, _person(each)))
        people = {_person(each) for each in (*bookings, *left_out)} if self.left else set()

        def is_theirs(now: Booking, before: Earlier) -> bool:
            # A family shares an address, and numbers may only count the rows.
            is_renamed = bool(now.number) and _person(before) not in people
            return before.is_erased or folded(now.name) == folded(before.name) or is_renamed

        self._add(pairs, bookings, lambda each: each.digest, is_theirs)
        # Under two numbers, one person may well have booked twice.
        self._add(pairs, bookings, _person, lambda now, before: not (now.number and before.number))
        return pairs

    def pair(self, bookings: Sequence[Booking], *keys: _Key) -> dict[Booking, Earlier]:
        pairs: dict[Booking, Earlier] = {}
        for key in keys:
            self._add(pairs, bookings, key)
        return pairs

    def _add(
        self,
        pairs: dict[Booking, Earlier],
        bookings: Sequence[Booking],
        key: _Key,
        fits: Callable[[Booking, Earlier], bool] = lambda *_: True,
    ) -> None:
        waiting: dict[Hashable, deque[Earlier]] = defaultdict(deque)
        for each in self.left:
            waiting[key(each)].append(each)
        for booking in (each for each in bookings if self.left and each not in pairs):
            if (wanted := key(booking)) and waiting[wanted] and fits(booking, waiting[wanted][0]):
                pairs[booking] = waiting[wanted].popleft()
                del self.left[pairs[booking]]


def _note_changes(found: Comparison, booking: Booking, before: Earlier) -> None:
    # Importing it again would change nothing, so there is nothing to ask.
    doubts = {doubt for row in booking.rows if not row.answer for doubt in row.doubts}
    for row in booking.rows:
        row.came_before, row.doubts = True, []
    said = [] if before.is_erased else [*_differences(booking, before), *sorted(doubts)]
    if said:
        found.changed.append(Change(before, f"in row {booking.rows[0].number}, {'; '.join(said)}"))
    else:
        found.unchanged += 1


def _differences(now: Booking, before: Earlier) -> Iterable[str]:
    if len(now.places) != len(before.names):
        yield f"it has {count(len(now.places), 'seat')}, and came in with {len(before.names)}"
    seated = {folded(name) for name in (before.name, *before.names) if name}
    if names := [each.name for each in now.places if each.name and folded(each.name) not in seated]:
        yield f"it names {', '.join(names)}"
    if now.email != before.email:
        yield f"its address is {now.email or 'missing'}"
    if now.number and before.number and now.number != before.number:
        yield f"its number is {now.reference or now.number}"
    if len(now.arrivals) > before.arrived:
        yield f"it has {count(len(now.arrivals), 'arrival')}, and the door has {before.arrived}"
