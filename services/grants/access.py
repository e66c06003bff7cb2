"""Access to a digital product: its files, its link, and its entitlement in the seller's app."""

from models import Grant
from rules.products import Kind
from services.grants.base import GrantKind


class Access(GrantKind):
    name = "access"
    sold_as = (Kind.DIGITAL,)

    def after_erasure(self, grant: Grant) -> str | None:
        order = grant.line.order.public_id
        return (
            f"They lose the way to what they bought in order {order}."
            if grant.is_valid and not grant.line.is_included
            else None
        )


ACCESS = Access()
