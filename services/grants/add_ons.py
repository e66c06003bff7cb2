"""An add-on. It reserves nothing of its own, and follows its seat or copy."""

from rules.products import Kind
from services.grants.base import GrantKind


class AddOns(GrantKind):
    name = "add_on"
    sold_as = tuple(Kind)
    needs_term = "add_on"


ADD_ONS = AddOns()
