"""How the shop looks and what it says of itself, as plain values."""

from dataclasses import dataclass
from enum import StrEnum


class TypeStyle(StrEnum):
    WARM = "warm"
    CLASSIC = "classic"
    MODERN = "modern"
    ROUNDED = "rounded"
    SYSTEM = "system"


class DownloadConsent(StrEnum):
    """Who is asked to agree that a download begins at once."""

    EU = "eu"
    EVERYONE = "everyone"
    NOBODY = "nobody"


@dataclass(frozen=True)
class Picture:
    """The size is that of its larger copy."""

    name: str  # random, so a new picture has a new URL
    width: int
    height: int
    description: str = ""  # for those who cannot see it


@dataclass(frozen=True)
class Sample:
    """A product's file that anyone may download."""

    name: str
    stored_as: str
    size: int


@dataclass(frozen=True)
class Brand:
    colour: str = ""  # such as #1f5f8b. Empty for ours.
    type_style: TypeStyle = TypeStyle.WARM
    headline: str = ""
    introduction: str = ""  # Markdown
    email: str = ""
    phone: str = ""
    postal_address: str = ""
    logo: Picture | None = None
    icon: Picture | None = None
    picture: Picture | None = None  # beside the introduction

    @property
    def postal_line(self) -> str:
        return ", ".join(filter(None, map(str.strip, self.postal_address.splitlines())))


@dataclass(frozen=True)
class Page:
    slug: str
    title: str
    body: str  # Markdown
    must_accept: bool = False
    published: bool = True
