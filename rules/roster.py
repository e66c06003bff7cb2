"""Lay one booking's arrivals onto its seats."""

from collections.abc import Sequence
from typing import Protocol, TypeVar


class HasSeat(Protocol):
    @property
    def seat_id(self) -> int | None: ...


Arrived = TypeVar("Arrived", bound=HasSeat)


def lay(
    seat_ids: Sequence[int], arrivals: Sequence[Arrived]
) -> tuple[dict[int, Arrived], list[Arrived]]:
    """Each seat's arrival, and the arrivals left over. Together they are always all of them.

    One that names a seat has it. One that names none takes the first seat that is free. One whose
    seat is no longer valid is left over, so that it keeps nobody else out.
    """
    seated = {each.seat_id: each for each in arrivals if each.seat_id and each.seat_id in seat_ids}
    free = [seat_id for seat_id in seat_ids if seat_id not in seated]
    left_over = []
    for arrival in arrivals:
        if arrival.seat_id is None and free:
            seated[free.pop(0)] = arrival
        elif arrival.seat_id not in seat_ids:
            left_over.append(arrival)
    return seated, left_over
