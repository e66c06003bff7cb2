"""Access with a licence key, which the seller's software activates on a number of devices."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from gateways import clock
from models import Activation, Grant, Line, Membership, Order, ProductRow
from models.database import db, rows_changed
from models.timeline import TimelineKind
from rules.actors import BUYER, Actor
from rules.codes import random_code, regrouped
from rules.errors import NotFound, TooManyDevices
from rules.language import gettext, ngettext
from rules.wording import count
from services import timeline
from services.catalogue import catalogue
from services.customers import purchases
from services.grants.access import Access
from services.locks import lock

_GROUPS = (5, 5, 5, 5, 5)


class Licences(Access):
    name = "licence"
    needs_term = "activations"
    code_name = "licence key"

    def new_code(self) -> str:
        return random_code(*_GROUPS)

    def describe(self, grant: Grant) -> str | None:
        title = grant.line.title(catalogue.current())
        most = grant.line.terms["activations"]
        said = ngettext(
            "Your licence key for %(name)s, for up to %(num)d device, is:",
            "Your licence key for %(name)s, for up to %(num)d devices, is:",
            most,
            name=title,
        )
        return f"{said}\n{grant.code}" if grant.is_valid else None

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        used = sa.select(sa.func.count()).where(Activation.grant_id == Grant.id).correlate(Grant)
        allowed = sa.select(Line.terms["activations"].as_integer()).where(Line.id == Grant.line_id)
        return {
            "has a licence with no key": Grant.code.is_(None),
            "has a licence on too many devices": used.scalar_subquery()
            > allowed.correlate(Grant).scalar_subquery(),
        }


def find(key: str, product: str) -> Grant | None:
    """The licence with this key for this product, if it works now."""
    query = sa.select(Grant).join(Grant.line).join(Line.product).where(ProductRow.slug == product)
    found = db.session.scalar(
        query.where(Grant.code == regrouped(key, *_GROUPS), Grant.kind == LICENCES.name)
    )
    return found if found and works(found) else None


def works(key: Grant) -> bool:
    """A member keeps one key across periods. It works while the membership gives its product."""
    membership = key.line.order.membership
    return key.line.product.slug in purchases.given_by(membership) if membership else key.is_valid


def of_membership(membership: Membership) -> Sequence[Grant]:
    theirs = sa.select(Grant).join(Grant.line).join(Line.order)
    theirs = theirs.where(Order.membership_id == membership.id, Grant.kind == LICENCES.name)
    return db.session.scalars(theirs.order_by(Grant.id)).all()


def of_line(order: Order, line_id: int) -> Grant:
    for line in order.lines:
        is_that_licence = line.id == line_id and line.gives == LICENCES.name
        if is_that_licence and line.grants and works(line.grants[0]):
            return line.grants[0]
    raise NotFound(gettext("This order has no such licence."))


def devices(grant: Grant) -> Sequence[Activation]:
    query = sa.select(Activation).filter_by(grant_id=grant.id)
    return db.session.scalars(query.order_by(Activation.id)).all()


def activate(grant: Grant, device: str) -> None:
    """Nothing happens if the device is active already, or the licence has ended meanwhile."""
    with lock(grant.line.order) as order:
        in_use = [each.device for each in devices(grant)]
        most = grant.line.terms["activations"]
        if device in in_use or not works(grant):
            return
        if len(in_use) >= most:
            raise TooManyDevices(
                f"This key is in use on {count(most, 'device')}, which is its limit. Its buyer "
                "can free one on their order's page."
            )
        db.session.add(Activation(grant_id=grant.id, device=device, at=clock.now()))
        timeline.record(order, TimelineKind.DEVICE, BUYER, "activated")


def free(grant: Grant, device: str, actor: Actor) -> None:
    with lock(grant.line.order) as order:
        if rows_changed(sa.delete(Activation).filter_by(grant_id=grant.id, device=device)):
            timeline.record(order, TimelineKind.DEVICE, actor, "freed")


LICENCES = Licences()
