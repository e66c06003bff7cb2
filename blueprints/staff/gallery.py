"""A product's pictures and its free sample."""

from flask import Blueprint

blueprint = Blueprint("gallery", __name__)
