"""The one-time link with which a new shop gets its owner."""

from datetime import timedelta

from models import StaffMember
from models.access import Role
from rules.actors import staff_actor
from rules.errors import NotFound
from services import tokens
from services.context import absolute_url
from services.staff import team

_PURPOSE = "first owner"
_LINK_LASTS = timedelta(days=7)


def link() -> str | None:
    """None once the shop has an owner, which also ends every link that was printed."""
    if team.has_owner():
        return None
    return absolute_url(f"/setup/{tokens.make(_PURPOSE, '', _LINK_LASTS)}")


def require_good(token: str) -> None:
    if tokens.read(_PURPOSE, token) is None:
        raise NotFound(
            "This link is not whole, or is more than a week old. Run `holdfirst setup-link` on "
            "the server for a new one."
        )


def claim(token: str, email: str, name: str, password: str) -> StaffMember:
    require_good(token)
    return team.add(
        email, Role.OWNER, staff_actor(email), name=name or None, password=password, is_first=True
    )
