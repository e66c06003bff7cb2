"""The sitemap and robots.txt."""

from flask import Blueprint

blueprint = Blueprint("search_engines", __name__)
