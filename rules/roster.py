"""Sort one booking's arrivals. The door's static/js/door/roster.js does the same offline."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Arrived = TypeVar("Arrived")


@dataclass
class Sorted(Generic[Arrived]):
    named: dict[int, Arrived] = field(default_factory=dict)  # by seat
    # "Two of this party", which says nothing of who they were.
    counted: list[Arrived] = field(default_factory=list)
    # Those who came in with no valid seat. They do not use up anyone else's.
    extra: list[Arrived] = field(default_factory=list)
    # Those let in on a pass that was already used, by a phone that had no signal.
    doubled: list[Arrived] = field(default_factory=list)


def sort(
    valid_seats: Collection[int], arrivals: Iterable[tuple[int | None, Arrived]]
) -> Sorted[Arrived]:
    """`arrivals` has pairs of a seat's id and an arrival, earliest first.

    Each arrival ends up in exactly one of the four groups.
    """
    found: Sorted[Arrived] = Sorted()
    unnamed, used = [], set()
    for seat_id, arrival in arrivals:
        if seat_id is None:
            unnamed.append(arrival)
        elif seat_id in used:
            found.doubled.append(arrival)
        elif seat_id in valid_seats:
            found.named[seat_id] = arrival
        else:
            found.extra.append(arrival)
        used.add(seat_id)
    room = len(valid_seats) - len(found.named)
    found.counted = unnamed[:room]
    found.extra += unnamed[room:]
    return found
