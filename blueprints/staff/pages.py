"""Write the shop's own pages."""

from flask import Blueprint

blueprint = Blueprint("pages", __name__)
