"""Customers and memberships."""

from flask import g
from pydantic import BaseModel

from blueprints.api.bodies import CustomerQuery, PersonQuery
from blueprints.api.endpoint import endpoint
from models import Membership as MembershipRow
from rules.errors import NotFound
from services.customers import customers, purchases
from services.grants import credits, member_seats, membership_state
from services.grants.public_membership import PublicMembership
from services.memberships import changes


class Customer(BaseModel):
    email: str
    name: str | None
    credits: int
    products: list[str]


class Membership(PublicMembership):
    url: str  # its member's own page


class Memberships(BaseModel):
    memberships: list[Membership]


@endpoint("GET", "/customers")
def get_customer(query: CustomerQuery) -> Customer:
    """One person, with how many credits they can use now, and what they have."""
    if (customer := customers.by_email(query.email)) is None:
        raise NotFound("No customer has that address.")
    in_packs = sum(each.balance for each in credits.of_customer(customer.email))
    return Customer(
        email=customer.email,
        name=customer.name,
        credits=in_packs + member_seats.usable_now(customer.email),
        products=purchases.entitlements(email=customer.email),
    )


@endpoint("GET", "/memberships")
def list_memberships(query: PersonQuery) -> Memberships:
    """One person's, newest first, with those that have ended."""
    query.require_one()
    found = (
        changes.with_reference(query.reference)
        if query.reference
        else membership_state.of_customer(query.email)
    )
    return Memberships(memberships=[_shown(each) for each in found])


@endpoint("POST", "/memberships/<membership_id>/cancel")
def cancel_membership(membership_id: str) -> Membership:
    """Stop its next charge. It keeps what is paid for."""
    changes.cancel(membership := changes.by_id(membership_id), g.actor)
    return _shown(membership)


@endpoint("POST", "/memberships/<membership_id>/resume")
def resume_membership(membership_id: str) -> Membership:
    """Undo a cancellation or a pause. Nothing is charged while paid time is left."""
    changes.resume(membership := changes.by_id(membership_id), g.actor)
    return _shown(membership)


def _shown(row: MembershipRow) -> Membership:
    return Membership(**dict(PublicMembership.of(row)), url=membership_state.url_of(row))
