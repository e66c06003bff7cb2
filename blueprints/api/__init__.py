"""The JSON API, for the seller's own programs. Importing each module registers its endpoints."""

from blueprints.api import (
    catalogue,
    codes,
    door,
    licences,
    memberships,
    openapi,
    orders,
    reports,
    studio,
)
from blueprints.api.endpoint import blueprint
from blueprints.guards import csrf

__all__ = [
    "blueprint",
    "catalogue",
    "codes",
    "door",
    "licences",
    "memberships",
    "openapi",
    "orders",
    "reports",
    "studio",
]

csrf.exempt(blueprint)  # a browser never sends an API key by itself
