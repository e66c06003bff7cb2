"""Order the products, and group them."""

from flask import Blueprint

blueprint = Blueprint("arrangement", __name__)
