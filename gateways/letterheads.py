"""A logo at the size that an email or a PDF shows it."""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from math import ceil
from pathlib import Path

from PIL import Image

_LARGEST, _MARGIN = (480, 144), 12  # in pixels, at twice the size that is shown


@dataclass(frozen=True)
class Logo:
    png: bytes
    width: int  # as it is shown
    height: int


@lru_cache(maxsize=4)
def read(file: Path | BytesIO) -> Logo:
    """Raises OSError if the file is missing or damaged."""
    with Image.open(file, formats=("PNG", "JPEG")) as source:
        image = source.convert("RGBA")
    image.thumbnail(_LARGEST)
    if image.getchannel("A").getextrema() != (255, 255):
        image = _on_white(image)
    image.save(saved := BytesIO(), "PNG", optimize=True)
    return Logo(saved.getvalue(), ceil(image.width / 2), ceil(image.height / 2))


def _on_white(image: Image.Image) -> Image.Image:
    """A mail program's dark mode repaints the background, which would hide a dark logo."""
    plate = Image.new("RGB", (image.width + 2 * _MARGIN, image.height + 2 * _MARGIN), "white")
    plate.paste(image, (_MARGIN, _MARGIN), image)
    return plate
