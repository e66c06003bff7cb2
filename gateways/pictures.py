"""Decode an uploaded picture, and make copies of it that hold nothing but its pixels."""

from dataclasses import dataclass
from io import BytesIO
from typing import IO

from PIL import Image, ImageOps

# SVG is left out, since it can carry a script.
_FORMATS = ("PNG", "JPEG", "WEBP")
MOST_MEGAPIXELS = 64


class NotAPicture(Exception):
    pass


class TooManyPixels(NotAPicture):
    pass


@dataclass(frozen=True)
class Copy:
    content: bytes
    suffix: str
    width: int
    height: int


def copies(content: IO[bytes], *longest_sides: int) -> list[Copy]:
    """As JPEG or, if it has transparent parts, as PNG. Every mail program and Typst show both."""
    try:
        with Image.open(content, formats=_FORMATS) as image:
            if image.width * image.height > MOST_MEGAPIXELS * 1_000_000:
                raise TooManyPixels
            image.thumbnail((max(longest_sides), max(longest_sides)))
            pixels = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise TooManyPixels from None
    except (OSError, SyntaxError, ValueError):
        raise NotAPicture from None
    return [_copy(pixels, side) for side in longest_sides]


def _copy(pixels: Image.Image, longest_side: int) -> Copy:
    is_opaque = pixels.getchannel("A").getextrema() == (255, 255)
    image = pixels.convert("RGB") if is_opaque else pixels.copy()
    image.thumbnail((longest_side, longest_side))
    image.info.clear()
    image.save(saved := BytesIO(), "JPEG" if is_opaque else "PNG", quality=85, optimize=True)
    return Copy(saved.getvalue(), ".jpg" if is_opaque else ".png", *image.size)
