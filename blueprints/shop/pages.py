"""The owner's own pages, such as the terms."""

from flask import Blueprint

blueprint = Blueprint("pages", __name__)
