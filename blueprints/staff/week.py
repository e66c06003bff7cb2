"""The week's calendar."""

from flask import Blueprint

blueprint = Blueprint("week", __name__)
