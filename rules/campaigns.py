"""The tags on a link that say which campaign brought a buyer."""

from typing import Annotated, TypedDict

from pydantic import AfterValidator

from rules.text import one_line

TAG_LENGTH = 100


class Tags(TypedDict):
    utm_source: str | None
    utm_campaign: str | None


def tidy(tag: str | None) -> str | None:
    """A long one is cut short and not refused, since no sale should fail over it."""
    return one_line(tag or "")[:TAG_LENGTH].rstrip() or None


def is_tag(parameter: str) -> bool:
    """Whether a query parameter is a campaign's tag, even one that orders do not keep."""
    return parameter.startswith("utm_")


Tag = Annotated[str | None, AfterValidator(tidy)]
