"""A logo at the size that an email or a PDF shows it."""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from PIL import Image

_LARGEST, _MARGIN = (480, 144), 12  # in pixels, of which two are shown as one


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
        image = _on_a_plate(image)
    image.save(saved := BytesIO(), "PNG", optimize=True)
    return Logo(saved.getvalue(), -(-image.width // 2), -(-image.height // 2))


def _on_a_plate(image: Image.Image) -> Image.Image:
    """A mail program's dark mode repaints any background, but leaves a picture's pixels alone."""
    plate = Image.new("RGB", (image.width + 2 * _MARGIN, image.height + 2 * _MARGIN), "white")
    plate.paste(image, (_MARGIN, _MARGIN), image)
    return plate
