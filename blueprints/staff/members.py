"""Members, and what staff can do to a membership."""

from flask import Blueprint

blueprint = Blueprint("members", __name__, url_prefix="/members")
