"""The style sheet and the icon that follow the brand."""

from flask import Blueprint

blueprint = Blueprint("brand", __name__)
