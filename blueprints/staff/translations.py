"""Choose the languages, and translate the owner's own texts."""

from flask import Blueprint

blueprint = Blueprint("translations", __name__)
