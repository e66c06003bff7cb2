"""The JSON calls that the door's script makes. Each is safe to repeat."""

from datetime import timedelta
from typing import Annotated, TypeVar

from flask import Blueprint, Response, jsonify, request
from pydantic import BaseModel, Field, ValidationError

from blueprints import forms
from blueprints.layout import shop
from blueprints.staff.access import actor
from gateways import clock
from models import Order
from models.arrivals import BY_PHONE
from rules.errors import NotFound
from rules.problems import as_invalid
from rules.text import Name
from services.catalogue import dates
from services.classes import door, door_list, offline_scans, rosters
from services.classes.door import Answer, Entry
from services.classes.door_list import Json, milliseconds
from services.orders import details, orders

blueprint = Blueprint("phone", __name__, url_prefix="/<ref>")

_Id = Annotated[str, Field(pattern="^[A-Za-z0-9_-]+$", max_length=64)]
_Body = TypeVar("_Body", bound=BaseModel)
_LONGEST_WAIT = 365 * 24 * 60 * 60 * 1000  # milliseconds


class Scan(BaseModel):
    id: _Id
    code: str = Field(max_length=2000)


class Tap(BaseModel):
    id: _Id
    party: _Id
    seats: list[int | None] = Field(min_length=1, max_length=1000)

    @property
    def entries(self) -> list[Entry]:
        return [Entry(_scan_id(self.id, n), seat) for n, seat in enumerate(self.seats)]


class EarlierTap(Tap):
    # How long ago, in milliseconds. Unlike a time, this is right even if the phone's clock is not.
    age: int


class Undo(BaseModel):
    party: _Id
    undoes: str = Field(max_length=100)
    age: int


class Waiting(BaseModel):
    actions: list[EarlierTap | Undo] = Field(max_length=50)


class Search(BaseModel):
    text: str = Field(max_length=2000)


class NewName(BaseModel):
    party: _Id
    seat: int
    name: Name


@blueprint.get("/list")
def whole_list(ref: str) -> Response:
    """Each phone asks every few seconds, so an unchanged list gets a 304."""
    version = forms.version_of(rosters.version(ref))
    is_unchanged = request.if_none_match.contains_weak(version)
    response = Response(status=304) if is_unchanged else jsonify(door_list.of(dates.get(ref)))
    response.set_etag(version, weak=True)
    response.headers["Shop-Time"] = milliseconds(clock.now())
    return response


@blueprint.post("/search")  # a POST, to keep pass codes out of proxies' logs
def search(ref: str) -> Json:
    """For email addresses and codes, which the phone does not keep. It searches names itself."""
    text = _read(Search).text
    found = (party for party in rosters.parties(dates.get(ref)) if party.matches(text))
    return {"found": [party.order.public_id for party in found]}


@blueprint.post("/scan")
def scan(ref: str) -> Json:
    sent = _read(Scan)
    return _answered(ref, door.check_in(ref, sent.code, actor(), _scan_id(sent.id, 0)))


@blueprint.post("/admit")
def admit(ref: str) -> Json:
    tap = _read(Tap)
    return _answered(ref, door.admit(dates.get(ref), orders.by_id(tap.party), tap.entries, actor()))


@blueprint.post("/sync")
def sync(ref: str) -> Json:
    """Record what the phone did with no signal.

    No well-formed action is refused, since that would block those behind it.
    """
    changed: dict[Order, None] = {}
    for action in _read(Waiting).actions:
        at = clock.now() - timedelta(milliseconds=min(max(0, action.age), _LONGEST_WAIT))
        try:
            date, order = dates.get(ref), orders.by_id(action.party)
        except NotFound:
            if isinstance(action, Tap):
                offline_scans.note_stray(ref, action.party, action.entries, actor(), at)
            continue
        if isinstance(action, Tap):
            offline_scans.record(date, order, action.entries, actor(), at)
        else:
            door.undo(date, order, action.undoes, actor(), at)
        changed[order] = None
    return {"parties": door_list.parties_of(dates.get(ref), changed) if changed else []}


@blueprint.post("/name")
def rename(ref: str) -> Json:
    sent, date = _read(NewName), dates.get(ref)
    order = door.booking_on(date, sent.party)
    rows = (row for row in rosters.whole_party(date.id, order).rows if row.seat.id == sent.seat)
    if not (row := next(rows, None)):
        raise NotFound("That seat is no longer valid.")
    details.rename(row.line, sent.name, actor())
    return {"parties": door_list.parties_of(date, [order])}


def _scan_id(action: str, number: int) -> str:
    return f"{BY_PHONE}{action}-{number}"


def _answered(ref: str, answer: Answer) -> Json:
    arrival, right = answer.arrival, answer.right_date
    return {
        "answer": {
            "result": answer.result,
            "name": answer.name,
            "seat": answer.seat_id,
            "arrival": arrival
            and {"at": arrival.at and milliseconds(arrival.at), "by": arrival.by},
            "rightDate": right and f"{right.product.name}, {shop().when(right.starts_at)}",
        },
        "parties": door_list.parties_of(dates.get(ref), filter(None, [answer.order])),
    }


def _read(model: type[_Body]) -> _Body:
    try:
        return model.model_validate_json(request.get_data())
    except ValidationError as error:
        raise as_invalid(error) from None
