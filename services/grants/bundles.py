"""A bundle. Each part is a line of its own, with a share of the price and its own grant."""

from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models import Grant, Line
from models.states import GrantState
from rules.products import Kind
from services.grants.base import GrantKind


class Bundles(GrantKind):
    name = "bundle"
    sold_as = (Kind.BUNDLE,)

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        part, its_grant = aliased(Line), aliased(Grant)
        valid_part = sa.select(part.id).join(its_grant, its_grant.line_id == part.id)
        valid_part = valid_part.where(part.parent_id == Grant.line_id)
        has_one = valid_part.where(its_grant.state == GrantState.VALID).correlate(Grant).exists()
        return {
            "has a bundle with no valid part": sa.and_(Grant.state == GrantState.VALID, ~has_one)
        }


BUNDLES = Bundles()
