"""Edit the brand, beside a preview."""

from flask import Blueprint

blueprint = Blueprint("brand", __name__)
