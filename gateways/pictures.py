"""Decode an uploaded picture, and make copies of it that hold nothing but its pixels."""

import re
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import IO

from PIL import ExifTags, Image, ImageCms

# By format. A JPEG is decoded at a fraction of its size, so it takes less memory.
_MOST_MEGAPIXELS = {"JPEG": 64, "PNG": 25, "WEBP": 25}
_LONGEST_SIDE = 30_000
_TOO_LARGE = (
    "That picture is too large. A JPEG can have {JPEG} megapixels and a PNG or WebP {PNG}, "
    "with no side over {side:,} pixels. Save a smaller copy."
).format(side=_LONGEST_SIDE, **_MOST_MEGAPIXELS)
_DAMAGED = "That picture is damaged or cut short. Save or export it again."
# What to tell someone whose file cannot be opened, by a pattern of its first bytes.
_ADVICE = {
    rb"^(\x89PNG|\xff\xd8\xff|RIFF....WEBP)": _DAMAGED,
    rb"^....ftyp(hei|hev|mif1|msf1|avi)": (
        "That is a HEIC or AVIF picture. Export it from your photo app as a JPEG."
    ),
    rb"^GIF8": "That is a GIF. Save one frame of it as a PNG.",
    rb"<svg": "That is an SVG drawing, which could carry a script. Export it as a PNG.",
    rb"^%PDF": "That is a PDF. Export its page as a PNG or a JPEG.",
    rb"": "That is not a PNG, JPEG or WebP picture. Save it as one of those.",
}
# How to turn a picture upright, by its EXIF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FROM_BAD_BYTES = (OSError, SyntaxError, ValueError, EOFError, struct.error)

_one_at_a_time = threading.Lock()  # this bounds a process's memory


class NotAPicture(Exception):
    """Its text says what to do."""


@dataclass(frozen=True)
class Copy:
    content: bytes
    suffix: str
    width: int
    height: int


def copies(content: IO[bytes], *longest_sides: int) -> list[Copy]:
    """A copy at each size.

    It is a JPEG or, if it has transparent parts, a PNG. Every mail program and Typst can show both.
    """
    try:
        with _one_at_a_time, Image.open(content, formats=list(_MOST_MEGAPIXELS)) as image:
            pixels = _pixels_of(image, max(longest_sides))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise NotAPicture(_TOO_LARGE) from None
    except _FROM_BAD_BYTES:
        content.seek(0)
        start = content.read(2000)
        advice = (text for mark, text in _ADVICE.items() if re.search(mark, start, re.DOTALL))
        raise NotAPicture(next(advice)) from None
    return [_copy(pixels, side) for side in longest_sides]


def _pixels_of(image: Image.Image, longest_side: int) -> Image.Image:
    """Its first frame, upright and in sRGB."""
    # A phone's JPEG that has further pictures in it opens as MPO.
    most = _MOST_MEGAPIXELS.get(image.format or "", _MOST_MEGAPIXELS["JPEG"])
    if image.width * image.height > most * 1_000_000 or max(image.size) > _LONGEST_SIDE:
        raise NotAPicture(_TOO_LARGE)
    scale = min(1, longest_side / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image.draft(None, size)
    image.load()
    pixels = _resizable(image).resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    pixels = _in_srgb(pixels, image.info.get("icc_profile"))
    with suppress(*_FROM_BAD_BYTES):  # damaged EXIF data is no reason to refuse the picture
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            pixels = pixels.transpose(_TURNS[orientation])
    pixels.info.clear()
    return pixels


def _resizable(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits of grey, which converting would clip to white
        return image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        mode = "RGBA"
    else:
        mode = {"P": "RGB", "1": "L"}.get(image.mode, image.mode)
    return image if image.mode == mode else image.convert(mode)


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """The copies carry no profile, and browsers take that to mean sRGB."""
    result = image.convert("RGB")
    if profile:
        colours = result if image.mode == "RGBA" else image
        with suppress(ImageCms.PyCMSError):  # a browser ignores a profile that it cannot use, too
            srgb = ImageCms.createProfile("sRGB")
            result = (
                ImageCms.profileToProfile(colours, BytesIO(profile), srgb, outputMode="RGB")
                or result
            )
    if image.mode == "RGBA" and (alpha := image.getchannel("A")).getextrema() != (255, 255):
        result.putalpha(alpha)
    return result


def _copy(pixels: Image.Image, longest_side: int) -> Copy:
    image, saved = pixels.copy(), BytesIO()
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    if image.mode == "RGBA":
        image.save(saved, "PNG")
        return Copy(saved.getvalue(), ".png", *image.size)
    # Colour is kept at full resolution, or a cover's lettering would bleed.
    image.save(saved, "JPEG", quality=85, subsampling="4:4:4", optimize=True)
    return Copy(saved.getvalue(), ".jpg", *image.size)
