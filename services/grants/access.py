"""Access to a digital product: its files, its link, and its entitlement in the seller's app."""

from rules.catalogue import Kind
from services.grants.base import GrantKind


class Access(GrantKind):
    name = "access"
    sold_as = (Kind.DIGITAL,)


ACCESS = Access()
