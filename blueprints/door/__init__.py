"""Check-in on a phone."""

from flask import Blueprint

from blueprints.door import pages, phone, walk_ins
from blueprints.staff import access
from models.access import Role

blueprint = Blueprint("door", __name__, url_prefix="/door")
access.guard(blueprint, Role.DOOR)
for _part in (pages, phone, walk_ins):
    blueprint.register_blueprint(_part.blueprint)
