"""Rosters and check-ins."""

from flask import g, request
from pydantic import BaseModel, ConfigDict, Field

from blueprints.api.bodies import CheckInBody
from blueprints.api.endpoint import endpoint
from services.catalogue import dates
from services.classes import door, rosters


class RosterSeat(BaseModel):
    model_config = ConfigDict(validate_by_name=True)

    name: str | None
    order: str
    pass_code: str | None = Field(alias="pass")
    admitted: bool


class Roster(BaseModel):
    arrived: int
    seats: list[RosterSeat]


class CheckIn(BaseModel):
    result: door.Result


@endpoint("GET", "/dates/<ref>/roster")
def get_roster(ref: str) -> Roster:
    """A row for every paid seat."""
    parties = rosters.parties(dates.get(ref))
    seats = [
        RosterSeat(
            name=row.line.attendee,
            order=row.order.public_id,
            pass_code=row.line.pass_code,
            admitted=bool(row.arrival),
        )
        for party in parties
        for row in party.rows
    ]
    return Roster(arrived=sum(party.arrived for party in parties), seats=seats)


@endpoint("POST", "/checkins")
def check_in(body: CheckInBody) -> CheckIn:
    """Admit a pass. A repeated Idempotency-Key header is the same scan."""
    scan_id = request.headers.get("Idempotency-Key")
    return CheckIn(result=door.check_in(body.date, body.pass_code, g.actor, scan_id).result)
