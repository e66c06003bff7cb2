"""Rosters and check-ins."""

from datetime import timedelta

from flask import g, request
from pydantic import BaseModel, ConfigDict, Field

from blueprints.api.bodies import CheckInBody
from blueprints.api.endpoint import endpoint
from gateways import clock
from rules.errors import Invalid
from services.catalogue import dates
from services.classes import door, rosters

_EARLIEST, _FAST_CLOCK = timedelta(days=365), timedelta(minutes=5)


class RosterSeat(BaseModel):
    model_config = ConfigDict(validate_by_name=True)

    name: str | None
    order: str
    pass_code: str | None = Field(alias="pass")
    admitted: bool
    by_count: bool = Field(
        description="It stands for one of its party who came in by count, who may be another."
    )


class Roster(BaseModel):
    arrived: int
    seats: list[RosterSeat]


class CheckIn(BaseModel):
    result: door.Result


@endpoint("GET", "/dates/<ref>/roster")
def get_roster(ref: str) -> Roster:
    """A row for every paid seat."""
    parties = rosters.parties(dates.get(ref))
    seats = [seat for party in parties for seat in _seats_of(party)]
    return Roster(arrived=sum(party.arrived for party in parties), seats=seats)


@endpoint("POST", "/checkins")
def check_in(body: CheckInBody) -> CheckIn:
    """Admit a pass. A repeated Idempotency-Key header is the same scan."""
    scan_id, now = request.headers.get("Idempotency-Key"), clock.now()
    if body.at and not now - _EARLIEST < body.at < now + _FAST_CLOCK:
        raise Invalid("at: must not be in the future, or more than a year ago.")
    at = body.at and min(body.at, now)
    return CheckIn(result=door.check_in(body.date, body.pass_code, g.actor, scan_id, at).result)


def _seats_of(party: rosters.Party) -> list[RosterSeat]:
    """Guests who came in by count are given seats, so that the admitted seats add up."""
    unnamed = [row.seat for row in party.rows if not row.arrival]
    counted = set(unnamed[: len(party.came.counted)])
    return [
        RosterSeat(
            name=row.line.attendee,
            order=row.order.public_id,
            pass_code=row.line.pass_code,
            admitted=bool(row.arrival) or row.seat in counted,
            by_count=row.seat in counted,
        )
        for row in party.rows
    ]
