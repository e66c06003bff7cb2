"""An add-on. It holds nothing of its own, so it is wherever its seat is."""

from rules.products import Kind
from services.grants.base import GrantKind


class AddOns(GrantKind):
    name = "add_on"
    sold_as = tuple(Kind)
    needs_term = "add_on"


ADD_ONS = AddOns()
