"""Rosters and check-ins."""

from typing import Any

from flask import Blueprint, g, request

from blueprints.api.bodies import CheckInBody, read
from services import dates, door, rosters

blueprint = Blueprint("door", __name__)


@blueprint.get("/dates/<ref>/roster")
def roster(ref: str) -> dict[str, Any]:
    parties = rosters.parties(dates.get(ref))
    return {
        "arrived": sum(party.arrived for party in parties),
        "seats": [
            {
                "name": row.line.attendee,
                "order": row.order.public_id,
                "pass": row.line.pass_code,
                "admitted": bool(row.arrival),
            }
            for party in parties
            for row in party.rows
        ],
    }


@blueprint.post("/checkins")
def check_in() -> dict[str, Any]:
    body = read(CheckInBody)
    scan_id = request.headers.get("Idempotency-Key")
    return {"result": door.check_in(dates.get(body.date), body.pass_code, g.who, scan_id).result}
