"""A membership as the seller's app sees it, in the API and in events."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from gateways import clock
from models import Membership
from models.states import MembershipState
from services.customers import purchases


class PublicMembership(BaseModel):
    id: str
    product: str
    variant: str
    status: MembershipState
    paid_until: datetime
    live: bool
    reference: str | None
    products: list[str]  # that it gives now

    @classmethod
    def of(cls, membership: Membership) -> Self:
        return cls(
            id=membership.public_id,
            product=membership.product,
            variant=membership.variant,
            status=membership.status_at(clock.now()),
            paid_until=membership.paid_until,
            live=membership.live,
            reference=membership.reference,
            products=purchases.given_by(membership),
        )
